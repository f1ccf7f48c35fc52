"""The model half of each task kind: where its head reads the encoder, and its loss."""

import math
import warnings
from abc import ABC, abstractmethod

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from headstart.base.arrays import Array
from headstart.data.examples import Examples
from headstart.data.kinds import Answering, Classification, Kind, MultiLabel, Regression, Tagging
from headstart.models.encoding.batches import Batch
from headstart.models.encoding.encoder import Encoder
from headstart.models.encoding.windows import Windows

_WINDOWS_A_QUESTION = 2
_NEVER = -30.0  # the logit of a class that training never saw
_INVERSE_PENALTY = 10


class Objective(ABC):
    """As it stands, for a kind with one pooled vector an example."""

    def __init__(self, kind: Kind) -> None:
        self.kind = kind

    def windows(self, encoder: Encoder, rows: Examples, max_length: int | None = None) -> Windows:
        return Windows.whole(encoder.tokenize(rows, max_length))

    def training_windows(
        self, encoder: Encoder, rows: Examples, max_length: int | None = None
    ) -> tuple[Windows, Array]:
        """The windows to learn from, and the target at each of their readouts."""
        windows = self.windows(encoder, rows, max_length)
        return windows, self.kind.matrix(rows)[windows.unit]

    def vectors(self, states: Tensor, batch: Batch, windows: Windows, pooling: str) -> Tensor:
        """What the head reads at each readout of the batch."""
        return batch.pool(states, pooling)

    def token_vectors(self, states: Tensor) -> Tensor:
        """The same at every token of a padded batch, for a kind that reads words."""
        return states

    def graph_outputs(self, each: Tensor) -> tuple[Tensor, ...]:
        """Give `Kind.answers`, and the outputs, of `Kind.combine` over the first axis."""
        logits = each.log_softmax(dim=-1).logsumexp(dim=0) - math.log(len(each))
        return logits.exp(), logits

    @abstractmethod
    def losses(self, logits: Tensor, targets: Tensor, counts: Array) -> Tensor:
        """Negative log-likelihoods; `counts` cuts the readouts into windows."""

    def first_bias(self, targets: Array) -> Array:
        return np.zeros(self.kind.outputs)

    def fit_linear(self, vectors: Array, targets: Array, counts: Array) -> tuple[Array, Array]:
        """The weight and bias of a head on fixed vectors, with scikit-learn's penalty."""
        inputs, gold = (torch.as_tensor(a, dtype=torch.float32) for a in (vectors, targets))
        weight = torch.zeros(targets.shape[1], vectors.shape[1], requires_grad=True)
        bias = torch.zeros(targets.shape[1], requires_grad=True)
        optimizer = torch.optim.LBFGS([weight, bias], max_iter=200, line_search_fn="strong_wolfe")

        def objective() -> Tensor:
            optimizer.zero_grad()
            penalty = weight.square().sum() / (2 * _INVERSE_PENALTY)
            loss = self.losses(inputs @ weight.T + bias, gold, counts).sum() + penalty
            loss.backward()
            return loss.detach()

        optimizer.step(objective)
        return weight.detach().numpy(), bias.detach().numpy()


class OneClass(Objective):
    def losses(self, logits: Tensor, targets: Tensor, counts: Array) -> Tensor:
        return functional.cross_entropy(logits, targets, reduction="none")

    def fit_linear(self, vectors: Array, targets: Array, counts: Array) -> tuple[Array, Array]:
        from sklearn.linear_model import LogisticRegression

        classes = targets.argmax(axis=1)
        seen = np.unique(classes)
        weight = np.zeros((targets.shape[1], vectors.shape[1]))
        bias = np.full(targets.shape[1], _NEVER)
        bias[seen] = 0
        if len(seen) > 1:
            # Balanced, because macro-F1 counts every class alike.
            model = LogisticRegression(C=_INVERSE_PENALTY, class_weight="balanced", max_iter=1000)
            with warnings.catch_warnings():
                # Tiny classes make scikit-learn suspect regression, which reading ruled out.
                warnings.filterwarnings("ignore", "The number of unique classes")
                model.fit(vectors, classes)
            # With two classes scikit-learn keeps only the second one's logit.
            rows = seen[1:] if len(seen) == 2 else seen
            weight[rows], bias[rows] = model.coef_, model.intercept_
        return weight, bias


class OneNumber(Objective):
    kind: Regression

    def graph_outputs(self, each: Tensor) -> tuple[Tensor, ...]:
        values = each.mean(dim=0) * self.kind.deviation + self.kind.mean
        return values.clamp(*self.kind.bounds) if self.kind.bounds else values, each.mean(dim=0)

    def losses(self, logits: Tensor, targets: Tensor, counts: Array) -> Tensor:
        return functional.mse_loss(logits, targets, reduction="none")

    def fit_linear(self, vectors: Array, targets: Array, counts: Array) -> tuple[Array, Array]:
        from sklearn.linear_model import RidgeCV

        if len(vectors) < 2:
            return np.zeros((1, vectors.shape[1])), targets[0]
        model = RidgeCV(alphas=np.logspace(-2, 2, 9)).fit(vectors, targets[:, 0])
        return model.coef_[None, :], np.array([model.intercept_])


class SomeClasses(Objective):
    def graph_outputs(self, each: Tensor) -> tuple[Tensor, ...]:
        yes, no = ((-functional.softplus(sign * each)).logsumexp(dim=0) for sign in (-1, 1))
        return (yes - no).sigmoid(), yes - no

    def losses(self, logits: Tensor, targets: Tensor, counts: Array) -> Tensor:
        return functional.binary_cross_entropy_with_logits(logits, targets, reduction="none").sum(1)

    def first_bias(self, targets: Array) -> Array:
        """Each class's log-odds, which a few dozen steps would otherwise be spent on."""
        return np.log((targets.sum(axis=0) + 0.5) / ((1 - targets).sum(axis=0) + 0.5))


class WordTags(Objective):
    def windows(self, encoder: Encoder, rows: Examples, max_length: int | None = None) -> Windows:
        return encoder.slide(rows, self.kind.words, max_length)

    def vectors(self, states: Tensor, batch: Batch, windows: Windows, pooling: str) -> Tensor:
        return self._at(states, batch, windows, windows.position[windows.readouts(batch.rows)])

    def losses(self, logits: Tensor, targets: Tensor, counts: Array) -> Tensor:
        return functional.cross_entropy(logits, targets, reduction="none")

    @staticmethod
    def _at(states: Tensor, batch: Batch, windows: Windows, positions: Array | int) -> Tensor:
        firsts = np.repeat(np.cumsum(batch.lengths) - batch.lengths, windows.counts[batch.rows])
        readouts = torch.as_tensor(firsts + positions, device=states.device)
        return states.index_select(0, readouts).float()


class AnswerSpan(WordTags):
    """A window's first token stands for no answer, as in BERT.

    Its state is taken from each word's, so no answer has a logit of 0 in every window, and the
    logits of different windows can be compared.
    """

    def vectors(self, states: Tensor, batch: Batch, windows: Windows, pooling: str) -> Tensor:
        words = super().vectors(states, batch, windows, pooling)
        return words - self._at(states, batch, windows, 0)

    def token_vectors(self, states: Tensor) -> Tensor:
        return states - states[:, :1]

    def graph_outputs(self, each: Tensor) -> tuple[Tensor, ...]:
        return (each.mean(dim=0),)

    def training_windows(
        self, encoder: Encoder, rows: Examples, max_length: int | None = None
    ) -> tuple[Windows, Array]:
        """The answer's window and one without it: a whole paper would drown its answer."""
        windows, targets = super().training_windows(encoder, rows, max_length)
        starts, ends, central = (
            np.bincount(windows.window_of_readout, marks, len(windows))
            for marks in (*targets.T, targets[:, 0] * windows.best)
        )
        rng, chosen = np.random.default_rng(0), []
        for row_windows in np.split(
            np.arange(len(windows)), np.flatnonzero(np.diff(windows.row)) + 1
        ):
            merit = starts[row_windows] * (1 + 2 * ends[row_windows] + central[row_windows])
            holding = [row_windows[merit.argmax()]] if merit.any() else []
            touching = row_windows[starts[row_windows] + ends[row_windows] > 0]
            clear = np.setdiff1d(
                row_windows, np.arange(touching[0], touching[-1] + 1) if holding else []
            )
            chosen += [*holding, *rng.permutation(clear)][:_WINDOWS_A_QUESTION]
        kept = np.sort(np.array(chosen, dtype=int))
        windows, targets = windows.take(kept), targets[windows.readouts(kept)]
        # An answer too long for its window is taken to end with it.
        targets[(np.cumsum(windows.counts) - 1)[starts[kept] > ends[kept]], 1] = 1
        return windows, targets

    def losses(self, logits: Tensor, targets: Tensor, counts: Array) -> Tensor:
        """For each window, a softmax over its words and no answer, for the start and the end."""
        mask = torch.as_tensor(np.arange(counts.max()) < counts[:, None], device=logits.device)

        def padded(values: Tensor, fill: float) -> Tensor:
            blank = values.new_full((*mask.shape, 2), fill)
            return functional.pad(blank.masked_scatter(mask[..., None], values), (0, 0, 1, 0))

        gold = padded(logits * targets, 0).sum(dim=1)
        return (padded(logits, -torch.inf).logsumexp(dim=1) - gold).mean(dim=1)


_OBJECTIVES: dict[type[Kind], type[Objective]] = {
    Classification: OneClass,
    Regression: OneNumber,
    MultiLabel: SomeClasses,
    Tagging: WordTags,
    Answering: AnswerSpan,
}


def objective_for(kind: Kind) -> Objective:
    return _OBJECTIVES[type(kind)](kind)


def fit_linear_head(
    vectors: Array, targets: Array, kind: Kind, counts: Array
) -> tuple[Array, Array]:
    """A weight and a bias for raw vectors.

    The fit sees them centred and of unit mean length, so one penalty suits every encoder.
    """
    centre = vectors.mean(axis=0, dtype=np.float64)
    scale = max(float(np.linalg.norm(vectors - centre, axis=1).mean()), 1e-3)
    weight, bias = objective_for(kind).fit_linear((vectors - centre) / scale, targets, counts)
    return weight / scale, bias - weight @ centre / scale
