"""Every selector: ours, and those that installed packages offer."""

from functools import cache
from importlib import import_module
from importlib.metadata import entry_points

from headstart.base.registry import Registry
from headstart.selection.selector import SELECTORS, Selector

_BUILT_IN = ("default", "probe", "similarity", "simple")


@cache
def selectors() -> Registry[Selector]:
    """Importing a module registers the selectors in it."""
    for module in _BUILT_IN:
        import_module(f"headstart.selection.{module}")
    for plugin in entry_points(group="headstart.selectors"):
        plugin.load()
    return SELECTORS
