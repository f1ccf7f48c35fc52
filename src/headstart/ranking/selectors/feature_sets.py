"""The thesis's sets of features."""

from collections.abc import Sequence

from headstart.base.errors import unknown
from headstart.profiles.tagging import LAYERS
from headstart.ranking.measures.information import STATISTICS
from headstart.ranking.representations.representation import REPRESENTATIONS
from headstart.ranking.selectors.feature import Feature, parse_feature

_KERNELS = {"upos": "laplacian", "xpos": "laplacian", "dep": "gaussian", "ner": "gaussian"}
_MEASURES = {
    **dict.fromkeys(("tf", "tfidf"), ("cosine", "renyi", *STATISTICS)),
    **{layer: ("bhattacharyya", "cmd", f"mmd-{_KERNELS[layer]}", *STATISTICS) for layer in LAYERS},
    "topics": ("wasserstein-1", *STATISTICS),
    "dce": ("distance", "first-bin", "entropy", "simpson", "mean", "wasserstein-1", "coverage"),
}
FULL, LIGHT = "full", "light"
SETS = {
    FULL: ("tf", "tfidf", *LAYERS, "topics", "contextual", "pwe", "dce"),
    LIGHT: ("tf", "tfidf", "topics", "contextual", "pwe", "semb"),
    "linguistic": LAYERS,
}


def feature_names(requested: str | Sequence[str]) -> list[str]:
    """Each is a set, a representation (for its usual features) or a single feature."""
    names: list[str] = []
    for entry in [requested] if isinstance(requested, str) else requested:
        if ":" in entry:
            names.append(entry)
        elif entry in SETS or entry in REPRESENTATIONS:
            for name in SETS.get(entry, (entry,)):
                names += [f"{name}:{measure}" for measure in _MEASURES.get(name, ("cosine",))]
        else:
            raise unknown("feature set", entry, dict.fromkeys([*SETS, *REPRESENTATIONS]))
    return list(dict.fromkeys(names))


def parse_features(requested: str | Sequence[str], kernel_width: float | None) -> list[Feature]:
    return [parse_feature(name, kernel_width) for name in feature_names(requested)]


def representation_of(feature_name: str) -> str:
    return feature_name.partition(":")[0]
