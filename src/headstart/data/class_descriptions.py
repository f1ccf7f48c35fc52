"""What the classes mean, in words that an encoder can read."""

import csv
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from headstart.base.errors import HeadstartError, listing
from headstart.data import column_names
from headstart.data.formats.content import Content
from headstart.data.formats.files import is_unicode
from headstart.data.formats.header import TITLE_ROWS
from headstart.data.labels import class_key, classes_of
from headstart.data.table import column_key
from headstart.display.progress import Messages

_COMMA = re.compile("[,，、،]")
_MARK = re.compile(r"[:,;\t：]")
_NAMES = column_names.LABELS | {"name", "class_name", "label_name"}
_MEANINGLESS = re.compile(r"(label|class|category)?\W*(\d*|[a-z])", re.IGNORECASE)


def read_classes(
    classes: str | Path | Sequence[str] | Mapping[str, str],
    encoding: str | None = None,
    messages: Messages | None = None,
) -> dict[str, str]:
    """By name, with an empty description where there is none.

    A file has a class a line, with any description after a colon, a comma or a tab. It is
    in Unicode, or else in the target's `encoding`.
    """
    if isinstance(classes, Mapping):
        pairs = [(str(name), str(text)) for name, text in classes.items()]
    elif isinstance(classes, Path) or (isinstance(classes, str) and not _COMMA.search(classes)):
        pairs = _from_file(Path(classes).expanduser(), encoding, messages)
    elif isinstance(classes, str):
        # Beside the usual comma, that of another script is part of a name.
        names = classes.split(",") if "," in classes else _COMMA.split(classes)
        pairs = [(name, "") for name in names]
    else:
        pairs = [(str(name), "") for name in classes]
    found = {name.strip(): text.strip() for name, text in pairs if name.strip()}
    if len(classes_of(found)) < 2:
        raise HeadstartError('--classes takes two names or more, as in "billing,delivery".')
    return found


def _from_file(
    path: Path, encoding: str | None, messages: Messages | None
) -> list[tuple[str, str]]:
    if not path.is_file():
        raise HeadstartError(
            f'There is no file {path}. Give --classes a file, or names as in "billing,delivery".'
        )
    content = Content(path, str(path), encoding=None if is_unicode(path) else encoding)
    lines = [line for line in content.text().splitlines() if line.strip() and line[:3] != "```"]
    if messages:
        messages.warn_about(path.name, content.notes)
    return [(name.strip('" '), text.strip('" ')) for name, text, *_ in _cells(lines)]


def _cells(lines: list[str]) -> list[list[str]]:
    """Give each class's name and description first, minding a header and what stands above it."""
    for number, line in enumerate(lines[:TITLE_ROWS], start=1):
        keys = list(map(column_key, _MARK.split(line)))
        name = next((place for place, key in enumerate(keys) if key in _NAMES), None)
        if keys[1:] == ["description"] and (number == 1 or name == 0):
            lines = lines[number:]
            break
        if name is not None and "description" in keys:
            rows = csv.reader(lines[number:], delimiter=_MARK.findall(line)[0])
            padded = ([*row, *[""] * len(keys)] for row in rows)
            return [[row[name], row[keys.index("description")]] for row in padded]
        if number == 1 and keys in (["class"], ["classes"], ["label"], ["labels"]):
            return _cells(lines[1:])
    return [[*_MARK.split(line, maxsplit=1), ""] for line in lines]


def spelt_like(
    named: Mapping[str, str], classes: Sequence[str], messages: Messages
) -> dict[str, str]:
    """Take `add_to_list` for the labels' `AddToList`, and warn if the two may still be at odds."""

    def letters(name: str) -> str:
        return re.sub(r"(?<=[^\W\d_])[ _-]+(?=[^\W\d_])", "", class_key(name))

    known, given = set(map(class_key, classes)), set(map(class_key, named))
    unnamed = {letters(name): name for name in classes if class_key(name) not in given}
    spelt = {
        name if class_key(name) in known else unnamed.pop(letters(name), name): description
        for name, description in named.items()
    }
    if unnamed and (new := [name for name in spelt if class_key(name) not in known]):
        lacked = listing(unnamed.values(), 5)
        messages.warn(
            f"--classes adds {listing(new, 5)}, and lacks the labels' {lacked}. "
            "If those are the same classes, spell them alike."
        )
    return spelt


def descriptions_of(classes: Sequence[str], given: Mapping[str, str]) -> tuple[str, ...]:
    """One text a class; or none, where the names are mere codes such as 0, B or LABEL_2."""
    described = {class_key(name): text for name, text in given.items()}
    texts = []
    for name in classes:
        words = re.sub(r"(?<=[a-z])(?=[A-Z])|_+", " ", name).strip()
        parts = ("" if _MEANINGLESS.fullmatch(words) else words, described.get(class_key(name), ""))
        texts.append(": ".join(filter(None, parts)))
    if 2 * sum(map(bool, texts)) <= len(texts):
        return ()
    return tuple(text or name for text, name in zip(texts, classes, strict=True))
