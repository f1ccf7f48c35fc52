"""How well a kernel explains labels: the evidence of a Gaussian process."""

import numpy as np

from headstart.base.arrays import Array

_NOISE_RATIOS = np.logspace(-2, 3, 101)
#: An eigendecomposition takes about as long as this many products of its matrix with itself.
_DECOMPOSING = 4


def standard_features(features: Array) -> Array:
    """Centred, and scaled to a mean squared length of one."""
    centred = features - features.mean(axis=0, dtype=np.float64)
    variance = (centred**2).sum() / len(centred)
    return centred / np.sqrt(variance) if variance > 1e-12 else np.zeros_like(centred)


def linear_kernel(features: Array) -> Array:
    """The Gram matrix of centred features, scaled to a mean diagonal of one."""
    standard = standard_features(features)
    return standard @ standard.T


def gaussian_evidence(kernel: Array, labels: Array) -> float:
    """The log marginal likelihood per row and column of `labels` ~ N(mean, s (kernel + r I)).

    The scale s has a closed form, and the noise ratio r is the best of a fixed grid. The mean is
    projected out; merely centring would leave a direction of no variance and infinite evidence.
    """
    values, basis = _decomposed(kernel)
    return _diagonal_evidence(values, basis @ labels)


class GrowingEvidence:
    """The `gaussian_evidence` of one kernel plus that of any features, from one decomposition."""

    def __init__(self, kernel: Array, labels: Array) -> None:
        self._values, self._basis = _decomposed(kernel)
        self._labels = self._basis @ labels
        variances = np.maximum(self._values, 0) + _NOISE_RATIOS[:, None]
        self._weights, self._log_determinants = 1 / variances, np.log(variances).sum(axis=1)
        self._energies = self._weights @ (self._labels**2).sum(axis=1)

    def with_features(self, features: Array) -> float:
        """Both ways are exact, and it takes the one with less arithmetic."""
        added, labels = self._basis @ features, self._labels
        rows, width = added.shape
        if len(_NOISE_RATIOS) * width * (width + labels.shape[1]) > _DECOMPOSING * rows**2:
            values, vectors = np.linalg.eigh(np.diag(self._values) + added @ added.T)
            return _diagonal_evidence(values, vectors.T @ labels)
        # Woodbury's identity and the matrix determinant lemma, for every noise ratio at once.
        weighted = (self._weights[:, None] * added.T).reshape(-1, rows)
        products = (weighted @ np.hstack([added, labels])).reshape(len(_NOISE_RATIOS), width, -1)
        inner, projected = np.eye(width) + products[..., :width], products[..., width:]
        explained = (projected * np.linalg.solve(inner, projected)).sum(axis=(1, 2))
        log_determinants = self._log_determinants + np.linalg.slogdet(inner)[1]
        return _best((self._energies - explained) / labels.size, log_determinants / rows)


def _decomposed(kernel: Array) -> tuple[Array, Array]:
    """Its eigenvalues without the mean's direction, and their eigenvectors as rows."""
    from scipy.linalg import helmert

    contrasts = helmert(len(kernel))
    values, vectors = np.linalg.eigh(contrasts @ kernel @ contrasts.T)
    return values, vectors.T @ contrasts


def _diagonal_evidence(values: Array, labels: Array) -> float:
    variances = np.maximum(values, 0) + _NOISE_RATIOS[:, None]
    scales = ((labels**2).mean(axis=1) / variances).mean(axis=1)
    return _best(scales, np.log(variances).mean(axis=1))


def _best(scales: Array, log_variances: Array) -> float:
    """Each has one value a noise ratio."""
    log_scales = np.log(2 * np.pi * np.maximum(scales, 1e-30))
    return float(np.max(-0.5 * (log_scales + log_variances + 1)))
