"""The one exception that users see, and the messages that several stages share."""

import difflib
from collections.abc import Iterable
from importlib.util import find_spec


class HeadstartError(Exception):
    """Something that the user can fix. The message gives the cause and the remedy.

    Example:
        >>> try:
        ...     headstart.load("nowhere")
        ... except headstart.HeadstartError as error:
        ...     remedy = str(error)
    """


def listing(names: Iterable[object], most: int = 30) -> str:
    """Join names for a message, cutting a long list short."""
    shown = [str(name) for name in names]
    more = f" and {len(shown) - most} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + more


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def unknown(what: str, name: str, known: Iterable[str], where: str = "") -> HeadstartError:
    """The error for a name that is not among `known`, with the nearest one suggested."""
    options = list(known)
    nearest = difflib.get_close_matches(name, options, n=1)
    hint = f" Did you mean '{nearest[0]}'?" if nearest else ""
    place = f" in {where}" if where else ""
    return HeadstartError(f"Unknown {what} '{name}'{place}.{hint} Choose from: {listing(options)}.")


def require_one_of(what: str, name: str, known: Iterable[str]) -> None:
    options = list(known)
    if name not in options:
        raise unknown(what, name, options)


def require_at_least(least: int, option: str, value: float | None) -> None:
    if value is not None and value < least:
        raise HeadstartError(f"{option} must be at least {least}, not {value}.")


def require_extra(module: str, extra: str) -> None:
    """Say how to install an optional dependency that is missing."""
    if find_spec(module) is None:
        raise HeadstartError(
            f"This needs {module}, which is not installed. "
            f'In your clone of Headstart, run: pip install ".[{extra}]"'
        )
