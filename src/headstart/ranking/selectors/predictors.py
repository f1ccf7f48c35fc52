"""What the default ranker knows about a pair. Each predictor is about 1 when it is notable."""

from collections.abc import Sequence

import numpy as np

from headstart.base.arrays import Array
from headstart.data.kinds import Kind
from headstart.profiles.probe import labelled_vectors, probe_outputs
from headstart.profiles.profile import Profile
from headstart.ranking.measures.evidence import gaussian_evidence, linear_kernel, standard_features
from headstart.ranking.measures.transferability import knn_accuracy
from headstart.ranking.selectors.feature import Nearest, parse_feature
from headstart.ranking.selectors.simple import ProbeEvidence, standardised

Predictors = dict[str, float]
ZERO_SHOT, ROWS, WORDS = "zero-shot", "rows", "words"
#: Labels on rows again, but under the linear head of a default search. Most datasets gain little
#: there; one whose labels are the target's also lends it a head, and may gain much.
LINEAR, LINEAR_SAME_LABELS = "linear head", "linear head, same labels"
#: Labels such as 0 and 1 are shared by chance. With 100 rows, chance seldom agrees this well.
_LEAST_AGREEMENT = 0.6
#: Gains stop growing with a source's size at the rows that are usually trained on.
_ENOUGH_ROWS = 2000
#: Scales that bring evidence, in nats a point, accuracies and correlations to about 1.
_PROBE_SCALE, _EVIDENCE_SCALE, _ACCURACY_SCALE, _CORRELATION_SCALE = 50, 20, 20, 3
#: A predictor far beyond those that were learnt from must not promise gains to match.
_MOST = 4
#: The least variance that counts, as a share of the pool's largest.
_LEAST_VARIANCE = 1e-3
#: Only rankers that earlier releases saved weigh these.
RETIRED = frozenset({"probe", "probe_level", "semb_if_same_labels"})
#: Begins the name of a predictor that is 1 for one source of the built-in library, and else absent.
RECORD = "record:"

#: Why a source is placed as it is: the words for a predictor above and below its usual value.
REASONS = {
    "probe": ("its labels help explain yours", "its labels say little about yours"),
    "spread": ("its labels vary across your texts", "its labels barely vary across your texts"),
    "semb": ("similar texts", "unlike texts"),
    "tfidf": ("shares your terms", "shares few terms"),
    "size": ("large", "small"),
    "same_class": ("same kind of task", "another kind of task"),
    "same_form": ("same form of input", "another form of input"),
    "same_labels": ("same labels", "other labels"),
    "one_class": ("one class against the rest", "all classes count"),
    "agreement": ("its labels agree with yours", "its labels disagree with yours"),
    "leaning": ("sure about your texts", "unsure about your texts"),
    "evidence": ("its adapter separates your labels", "its adapter blurs your labels"),
    RECORD: ("it beat its forecast on other targets", "it missed its forecast on other targets"),
}
#: Predictors that restate another on a different scale, or for one case.
SAME_REASON = {
    "alignment": "probe",
    "probe_level": "probe",
    "semb_level": "semb",
    "semb_if_same_labels": "semb",
    "neighbours": "evidence",
    "head_agreement": "agreement",
    "head_leaning": "leaning",
}


def setting_of(kind: Kind | None) -> str:
    if kind is None:
        return ZERO_SHOT
    return WORDS if kind.by_word else ROWS


def linear_setting(predictors: Predictors) -> str:
    return LINEAR_SAME_LABELS if predictors["agreement"] > _LEAST_AGREEMENT else LINEAR


def cheap_predictors(target: Profile, sources: Sequence[Profile], seed: int) -> list[Predictors]:
    """Standardised within the pool to order it, and as levels to say whether anything helps."""
    semb, tfidf = (
        Nearest(parse_feature(name)).score(target, sources, seed) for name in ("semb", "tfidf")
    )
    paired = target.examples.pairs is not None
    columns = {
        "semb": standardised(semb),
        "tfidf": standardised(tfidf),
        "size": np.log2(np.minimum([source.size for source in sources], _ENOUGH_ROWS) / 1000),
        "same_form": np.array([(s.examples.pairs is not None) == paired for s in sources]),
    }
    if (kind := target.kind) is None:
        vectors = target.vectors["semb"].astype(float)
        leanings = [_leaning(probe_outputs(source, vectors), source.kind) for source in sources]
        columns["one_class"] = np.array(
            [s.kind and s.kind.scored_output is not None for s in sources]
        )
        columns |= {"semb_level": 4 * (semb - 0.5), "leaning": standardised(np.array(leanings))}
    else:
        vectors, labels = labelled_vectors(target)
        variances, alignments, agreements, same = np.zeros((4, len(sources)))
        for row, source in enumerate(sources):
            outputs = probe_outputs(source, vectors)
            variances[row], alignments[row] = outputs.var(axis=0).sum(), _alignment(outputs, labels)
            ours, theirs = kind.shared_outputs(source.kind) if source.kind else ([], [])
            if ours:
                same[row], agreements[row] = 1, _agreement(outputs[:, theirs], labels[:, ours])
        # A probe varies over the target if its source is learnable and draws distinctions that
        # occur there. Without a floor, a constant one would leave all the others alike.
        floor = _LEAST_VARIANCE * variances.max() + 1e-12
        probe = ProbeEvidence().score(target, sources, seed)
        columns |= {
            "spread": standardised(np.log(np.maximum(variances, floor))),
            "alignment": standardised(alignments),
            "same_class": np.array([s.kind and s.kind.family == kind.family for s in sources]),
            "same_labels": same,
            "agreement": agreements,
            "probe": standardised(probe),
            "probe_level": _PROBE_SCALE * probe,
            "semb_if_same_labels": same * columns["semb"],
        }
    return [
        {name: _bounded(values[row]) for name, values in columns.items()}
        | record_of(source.signature.built_in_name if source.signature else None)
        for row, source in enumerate(sources)
    ]


def record_of(built_in_name: str | None) -> Predictors:
    """Give the predictor whose weight is what this source has gained beyond its forecasts."""
    return {RECORD + built_in_name: 1.0} if built_in_name else {}


def adapter_predictors(target: Profile, source: Profile) -> Predictors:
    """Levels only, since a search has the adapters of just a few sources."""
    applied = source.tuned().applied
    assert applied is not None
    probabilities = applied.kind.probabilities(applied.outputs)
    if target.kind is None or applied.points is None:
        return {"head_leaning": _bounded(8 * (_leaning(probabilities, applied.kind) - 0.5))}
    (untuned, labels), tuned = labelled_vectors(target), applied.points.vectors.astype(float)
    if applied.untuned is not None:
        untuned = applied.untuned.astype(float)
    before, after = (gaussian_evidence(linear_kernel(side), labels) for side in (untuned, tuned))
    outputs = probabilities if probabilities.shape == applied.outputs.shape else applied.outputs
    ours, theirs = target.kind.shared_outputs(applied.kind)
    agreement = _agreement(outputs[:, theirs], labels[:, ours]) if ours else 0.0
    classes = target.kind.bins(labels)
    nearer = knn_accuracy(tuned, classes) - knn_accuracy(untuned, classes)
    return {
        "evidence": _bounded(_EVIDENCE_SCALE * (after - before)),
        "neighbours": _bounded(_ACCURACY_SCALE * nearer),
        "head_agreement": agreement,
    }


def _bounded(value: float) -> float:
    return float(min(max(float(value), -_MOST), _MOST))


def _agreement(outputs: Array, labels: Array) -> float:
    """The correlation of a source's outputs, as they are, with the target's labels."""
    first, second = (matrix - matrix.mean(axis=0) for matrix in (outputs, labels))
    spread = np.linalg.norm(first) * np.linalg.norm(second)
    return float(_CORRELATION_SCALE * (first * second).sum() / spread) if spread > 1e-12 else 0.0


def _alignment(outputs: Array, labels: Array) -> float:
    """Linear CKA (Kornblith et al. 2019), which needs no correspondence between the columns."""
    first, second = standard_features(outputs), standard_features(labels)
    scale = np.linalg.norm(first.T @ first) * np.linalg.norm(second.T @ second)
    return float(((first.T @ second) ** 2).sum() / scale) if scale else 0.0


def _leaning(outputs: Array, kind: Kind | None) -> float:
    """Towards the class that is scored, where there is one; or else towards any one class."""
    assert kind is not None
    scored = kind.scored_output
    return float((outputs.max(axis=1) if scored is None else outputs[:, scored]).mean())
