"""Every selector: ours, and those that installed packages offer."""

from functools import cache
from importlib import import_module
from importlib.metadata import entry_points

from headstart.base.registry import Registry
from headstart.representations.representation import REPRESENTATIONS
from headstart.selection.feature import parse_feature
from headstart.selection.selector import SELECTORS, Selector
from headstart.selection.similarity import Nearest

_BUILT_IN = ("default", "probe", "simple")


@cache
def selectors() -> Registry[Selector]:
    """Importing a module registers the selectors in it."""
    for module in _BUILT_IN:
        import_module(f"headstart.selection.{module}")
    for plugin in entry_points(group="headstart.selectors"):
        plugin.load()
    return SELECTORS


def find_selector(method: str | Selector, kernel_width: float | None = None) -> Selector:
    """By name, or a representation with options, as in `tf:renyi:centroid-domain`."""
    if not isinstance(method, str):
        return method
    if ":" in method and method.partition(":")[0] in REPRESENTATIONS:
        return Nearest(parse_feature(method, kernel_width))
    return selectors()[method]
