"""Every selector: ours, and those that installed packages offer."""

from copy import copy
from functools import cache
from importlib import import_module
from importlib.metadata import entry_points

from headstart.base.errors import require_one_of
from headstart.base.registry import Registry
from headstart.ranking.representations.representation import REPRESENTATIONS
from headstart.ranking.selectors.feature import Nearest, parse_feature
from headstart.ranking.selectors.selector import SELECTORS, Selector

_BUILT_IN = ("default", "label_aware", "simple", "task_embeddings")
# Importing a module registers its selectors. Ours come first, so no user's can take their names.
for _module in _BUILT_IN:
    import_module(f"headstart.ranking.selectors.{_module}")


@cache
def selectors() -> Registry[Selector]:
    for plugin in entry_points(group="headstart.selectors"):
        plugin.load()
    return SELECTORS


def find_selector(method: str | Selector, kernel_width: float | None = None) -> Selector:
    """By name, perhaps with options, as in `taskemb:frozen` or `tf:renyi:centroid-domain`."""
    if not isinstance(method, str):
        return method
    if ":" in method and method.partition(":")[0] in REPRESENTATIONS:
        return Nearest(parse_feature(method, kernel_width))
    name, _, tuning = method.partition(":")
    if method in selectors() or not selectors()[name].tunings:
        return selectors()[method]
    variant = copy(selectors()[name])
    require_one_of(f"option of {name}", tuning, variant.tunings)
    variant.name, variant.tuning = method, tuning
    return variant
