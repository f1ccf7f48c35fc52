"""`sources`: what a library holds, and the built-in catalogue of published models."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

from headstart.base.errors import HeadstartError, counted, listing
from headstart.base.storage import plain
from headstart.display.document import Block, Cell, Table
from headstart.display.progress import Messages
from headstart.display.result import Result
from headstart.pools.descriptions import Credit
from headstart.pools.exclusions import Exclusions
from headstart.pools.finding import BUILT_IN, built_in_libraries, split_pool
from headstart.pools.library import Library, Listing
from headstart.pools.licences import allows_commercial_use
from headstart.pools.published import DATA_TERMS, Published

#: So few are also shown in full.
_DETAILED = 3
#: A word this short, such as `de` or `MIT`, begins too many others.
_SHORT_WORD = 3


@dataclass(frozen=True)
class ListedSource:
    """`commercial` says whether its licence is known to allow commercial use.

    A published model has `megabytes` and no rows. Its `area` is what it learnt, and its `kind` what
    its own head gives.
    """

    name: str
    library: str
    area: str | None
    kind: str
    classes: list[str]
    language: str | None
    rows: int
    licence: str
    commercial: bool
    authors: str
    origin: str
    encoders: list[str] = field(default_factory=list)
    megabytes: float | None = None
    revision: str | None = None

    @classmethod
    def of(cls, entry: Listing, library: str) -> Self:
        return cls(
            name=entry.name,
            library=library,
            area=entry.area,
            kind=entry.kind.name,
            classes=list(entry.kind.classes),
            language=entry.language,
            rows=entry.rows,
            commercial=allows_commercial_use(entry.credit.licence),
            **vars(entry.credit),
        )

    @classmethod
    def of_model(cls, model: Published) -> Self:
        return cls(
            name=model.name,
            library=BUILT_IN,
            area=model.learnt,
            kind=model.head.role,
            classes=list(model.head.labels),
            language="many" if model.multilingual else "en",
            rows=0,
            commercial=model.commercial,
            megabytes=model.megabytes,
            revision=model.revision,
            **vars(model.credit),
        )

    def cells(self) -> list[Cell]:
        classes = listing(self.classes, 2) or self.kind
        return [
            self.name,
            self.area or "-",
            classes,
            self.language or "-",
            self.licence,
            self.authors,
        ]

    def model_cells(self) -> list[Any]:
        size, licence = f"{self.megabytes:,.0f}", self.licence.removesuffix(DATA_TERMS)
        return [self.name, self.area, size, self.language, licence, "yes" * self.commercial]

    def details(self) -> str:
        credit = Credit(self.authors, self.origin, self.licence).sentence(self.name)
        classes = f"; its classes are {listing(self.classes, 200)}" * bool(self.classes)
        if self.megabytes:
            return f"{credit} A model of {self.megabytes:,.0f} MB that learnt {self.area}."
        return f"{credit} {counted(self.rows, 'row')} of {self.kind}{classes}."


@dataclass(frozen=True, repr=False)
class Sources(Result):
    """The sources that matched. `areas` are those of all that was searched.

    Example:
        >>> names = [source.name for source in listed.sources]
    """

    sources: list[ListedSource]
    areas: list[str]

    def __iter__(self) -> Iterator[ListedSource]:
        return iter(self.sources)

    def __len__(self) -> int:
        return len(self.sources)

    def to_json(self) -> Any:
        return plain(self)["sources"]

    def _blocks(self) -> list[Block]:
        if not self.sources:
            return ["No source matches." + f" Areas: {listing(self.areas, 60)}." * bool(self.areas)]
        header = ["source", "area", "classes", "language", "licence", "authors"]
        about = ["published model", "what it learnt", "MB", "language", "licence", "commercial"]
        tables = (
            Table("", header, [source.cells() for source in self if not source.megabytes]),
            Table("", about, [source.model_cells() for source in self if source.megabytes]),
        )
        return [
            *(table for table in tables if table.rows),
            *(source.details() for source in self if len(self) <= _DETAILED),
            f"{counted(len(self), 'source')}, {sum(source.commercial for source in self)} with a "
            "stated licence that allows commercial use.",
        ]


def sources(
    words: str | Sequence[str] = (),
    *,
    pool: Any = None,
    exclude: str | Sequence[str] = (),
    commercial: bool = False,
) -> Sources:
    """List the sources of a library, or those that match all the `words`.

    Args:
        words: Looked for in each source's name, area, kind, language, classes and credit. Those
            that match by name or area come first.
        pool: One library or several; by default the built-in one.
        exclude: As for `rank`, like `commercial`.

    Example:
        >>> listed = headstart.sources(["intent", "finance"])
    """
    parts, exclusions = split_pool(pool), Exclusions.of(exclude, commercial=commercial)
    if parts.raw:
        raise HeadstartError(
            f"{parts.raw[0].name} is a dataset, and sources lists libraries. Make one with "
            "`headstart index`, or look at the dataset with `headstart inspect`."
        )
    libraries = [*parts.libraries, *(built_in_libraries() if parts.built_in else [])]
    models, exclusions = exclusions.models_in([], Messages(quiet=True), built_in=parts.built_in)
    exclusions.require_known([], libraries)
    datasets = _listed(libraries, exclusions)
    held = [*datasets, *map(ListedSource.of_model, models)]
    patterns = list(map(_pattern, (words if isinstance(words, str) else " ".join(words)).split()))

    def matches(*fields: str | None) -> bool:
        text = " ".join(filter(None, fields)).casefold()
        return all(pattern.search(text) for pattern in patterns)

    found = [
        s
        for s in held
        if matches(s.name, s.area, s.kind, s.language, s.licence, s.authors, *s.classes)
    ]
    areas = {area.strip() for s in datasets if s.area for area in s.area.split(",")}
    return Sources(sorted(found, key=lambda s: not matches(s.name, s.area)), sorted(areas))


def _listed(libraries: Sequence[Library], exclusions: Exclusions) -> list[ListedSource]:
    """A built-in source is listed once, though the libraries of several encoders hold it."""
    found: dict[tuple[str, str], ListedSource] = {}
    for library in libraries:
        for entry in exclusions.listings(library):
            source = found.setdefault(
                (library.name, entry.name), ListedSource.of(entry, library.name)
            )
            source.encoders.append(library.catalogue.encoder)
    return [found[key] for key in sorted(found)]


def _pattern(word: str) -> re.Pattern[str]:
    """Only Latin letters bound a word, since other scripts may have no spaces."""
    end = "(?![a-z])" * (len(word) <= _SHORT_WORD)
    return re.compile(f"(?<![a-z]){re.escape(word.casefold())}{end}")
