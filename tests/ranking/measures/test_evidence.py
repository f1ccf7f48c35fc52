import numpy as np
import pytest
from scipy.linalg import null_space
from scipy.optimize import minimize
from scipy.stats import multivariate_normal

from headstart.ranking.measures.evidence import GrowingEvidence, gaussian_evidence, linear_kernel


@pytest.mark.parametrize("width", [3, 40])
def test_evidence_is_the_best_gaussian_likelihood(width):
    rng = np.random.default_rng(0)
    features = rng.normal(size=(20, width)) * np.geomspace(1, 0.01, width)
    labels = features[:, :2] + rng.normal(size=(20, 2)) + 5
    kernel, basis = linear_kernel(features), null_space(np.ones((1, 20)))

    def loss(logs):
        covariance = np.exp(logs[0]) * basis.T @ kernel @ basis + np.exp(logs[1]) * np.eye(19)
        return -multivariate_normal(cov=covariance).logpdf(labels.T @ basis).mean() / 19

    assert gaussian_evidence(kernel, labels) == pytest.approx(-minimize(loss, [0, 0]).fun, abs=1e-3)


def test_the_kernel_ignores_scale_and_shift():
    features = np.random.default_rng(0).normal(size=(8, 3))
    np.testing.assert_allclose(linear_kernel(100 * features + 3), linear_kernel(features))


@pytest.mark.parametrize(("rows", "width"), [(2, 1), (12, 30), (60, 1), (60, 5), (60, 40)])
def test_added_features_count_as_their_kernel_would(rows, width):
    rng = np.random.default_rng(rows + width)
    kernel, features = linear_kernel(rng.normal(size=(rows, 8))), rng.normal(size=(rows, width))
    labels = features[:, :1] + rng.normal(size=(rows, 3))
    growing = GrowingEvidence(kernel, labels)
    for added in (features, 0 * features):
        expected = gaussian_evidence(kernel + added @ added.T, labels)
        assert growing.with_features(added) == pytest.approx(expected, abs=1e-9)
