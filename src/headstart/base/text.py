"""Keeping users' text harmless in a terminal and in a spreadsheet."""

import re

# Control and direction-changing characters, with which a label could rewrite the terminal, and
# those that UTF-8 or XML cannot hold.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")

# Spreadsheets skip leading spaces, and some take the full-width signs too. A name that already
# has apostrophes before the sign gets one more, or it would not read back as it was.
_FORMULA = re.compile(r"'*\s*[=+\-@＝＋－＠]")
# Signs alone, and a signed figure such as a price or a telephone number, can call nothing.
_HARMLESS = re.compile(r"\s*+([-+\s]+|@|[-+]([\d\s.,:%()/$€£¥-]+|[\d.]+[eE][-+]?\d+\s*))")


def inert(name: str) -> str:
    """Put an apostrophe before a text that a spreadsheet would run as a formula."""
    return "'" + name if _FORMULA.match(name) and not _HARMLESS.fullmatch(name) else name


def restored(cell: str) -> str:
    """Undo `inert`, and the guard that other programs put before any leading sign."""
    return cell.removeprefix("'") if _FORMULA.match(cell) else cell


def printable(cell: object) -> str:
    text = f"{cell:,}" if isinstance(cell, int) else str(cell)
    return _UNSAFE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def shortened(text: str, most: int) -> str:
    """On one line."""
    text = " ".join(text.split())
    return text if len(text) <= most else text[: most - 1] + "…"
