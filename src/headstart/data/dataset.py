"""How a user points at a dataset and says how to read it."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import KW_ONLY, dataclass, fields, replace
from pathlib import Path
from typing import Any

from headstart.base.errors import HeadstartError, unknown
from headstart.data.hub_address import is_on_hub, split_options


@dataclass(frozen=True)
class Data:
    """A dataset with options for reading it. Where the defaults do, pass the dataset alone.

    Attributes:
        source: A file or folder, `hf://datasets/OWNER/NAME`, a pandas or Polars frame, a list of
            dicts, or a `datasets` object.
        text: The text column, by name or by position from 1; or several, as a list or `a,b,c`.
        text_pair: The second text column of a paired task.
        label: The label column, or columns of 1s and 0s as `a,b,c` for several classes a row.
        group: The column whose equal values mark rows to hold out together, or `none`.
        kind: `classification`, `regression`, `multilabel`, `tagging`, `qa`, or `unlabelled` to
            ignore any labels.
        positive: Score a two-class task by the F1 of this class instead of macro-F1.
        separator: The character between the columns of a text file, `tab`, `space` for
            the first space of each line, or `none`.
        encoding: The character encoding of a text file.
        header: Whether the first row names the columns.
        config: Which config of an `hf://` dataset to read.
        split: Which one split of an `hf://` dataset to read.
        max_rows: The most rows to read, labelled ones first; 0 for all, however many.
        finished: Whether every row of a labelling tool's export was finished, so that one with
            no class or span has none.
        name: What results call the dataset; by default its file name.
        authors: For a source, like `origin` and `licence`: whom and what its results credit.
        area: For `index`: what a source is about, such as `health`, for `sources` to find it by.
        language: For `index`: a source's ISO 639 code, such as `en`; by default it is detected.

    Example:
        >>> rows = [{"review": "Lovely", "stars": 5}, {"review": "Dull", "stars": 1}]
        >>> data = headstart.Data(rows, text="review", label="stars", kind="regression")
    """

    source: Any
    _: KW_ONLY
    text: str | Sequence[str] | None = None
    text_pair: str | None = None
    label: str | None = None
    group: str | None = None
    kind: str | None = None
    positive: str | None = None
    separator: str | None = None
    encoding: str | None = None
    header: bool | None = None
    config: str | None = None
    split: str | None = None
    max_rows: int | None = None
    finished: bool | None = None
    name: str | None = None
    authors: str | None = None
    origin: str | None = None
    licence: str | None = None
    area: str | None = None
    language: str | None = None

    def __post_init__(self) -> None:
        if isinstance(self.text, Iterable) and not isinstance(self.text, str):
            names = tuple(map(str, self.text))
            object.__setattr__(self, "text", names[0] if len(names) == 1 else names or None)


_OPTIONS = [field.name for field in fields(Data) if field.name != "source"]


def as_data(dataset: object) -> Data:
    """The options at the end of an `hf://` address fill those that were left open."""
    data = dataset if isinstance(dataset, Data) else Data(dataset)
    if not is_on_hub(data.source):
        return data
    address, options = split_options(data.source)
    return with_defaults(replace(data, source=address), checked_options(options, data.source))


def path_of(data: Data) -> Path | None:
    """Where the dataset lies, or None for one in memory or on the Hub."""
    local = isinstance(data.source, str | os.PathLike) and not is_on_hub(data.source)
    return Path(data.source).expanduser() if local else None


def with_defaults(data: Data, defaults: dict[str, Any]) -> Data:
    """Fill the options that the user left open."""
    return replace(data, **{k: v for k, v in defaults.items() if getattr(data, k) is None})


def checked_options(entry: dict[str, Any], origin: object) -> dict[str, Any]:
    """Reading options from a TOML table or an address, as `Data` takes them."""
    options = {key: _option(key, str(value), str(origin)) for key, value in entry.items()}
    return options | ({"text": entry["text"]} if isinstance(entry.get("text"), list) else {})


def _option(key: str, value: str, origin: str) -> str | int | bool:
    if key not in _OPTIONS:
        raise unknown("option", key, _OPTIONS, origin)
    if key in ("header", "finished"):
        if value.lower() not in ("true", "false", "1", "0"):
            raise HeadstartError(f"{key} in {origin} takes true or false, not '{value}'.")
        return value.lower() in ("true", "1")
    if key == "max_rows":
        if not value.isdecimal():
            raise HeadstartError(f"max_rows in {origin} takes a whole number, not '{value}'.")
        return int(value)
    return value
