"""What the classes mean, in words that an encoder can read."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from headstart.base.errors import HeadstartError
from headstart.data.labels import class_key, classes_of

_COMMA = re.compile("[,，、،]")
_MEANINGLESS = re.compile(r"(label|class|category)?\W*(\d*|[a-z])", re.IGNORECASE)


def read_classes(classes: str | Path | Sequence[str] | Mapping[str, str]) -> dict[str, str]:
    """By name, with an empty description where there is none.

    A file has a class a line, with any description after a colon, a comma or a tab.
    """
    if isinstance(classes, Mapping):
        pairs = [(str(name), str(text)) for name, text in classes.items()]
    elif isinstance(classes, Path) or (isinstance(classes, str) and not _COMMA.search(classes)):
        pairs = _from_file(Path(classes).expanduser())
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


def _from_file(path: Path) -> list[tuple[str, str]]:
    if not path.is_file():
        raise HeadstartError(
            f'There is no file {path}. Give --classes a file, or names as in "billing,delivery".'
        )
    from charset_normalizer import from_path

    lines = str(from_path(path).best() or "").splitlines()
    cells = [[*re.split(r"[:,;\t：]", line, maxsplit=1), ""] for line in lines if line.strip()]
    pairs = [(name.strip('" '), text.strip('" ')) for name, text, *_ in cells]
    return pairs[1:] if pairs and pairs[0][1].casefold() == "description" else pairs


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
