"""The sources that the user rules out, by name or by licence."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from headstart.base.errors import HeadstartError, counted, listing, unknown
from headstart.data.dataset import Data
from headstart.display.progress import Messages
from headstart.pools.descriptions import describe
from headstart.pools.library import Library, Listing
from headstart.pools.licences import allows_commercial_use
from headstart.pools.published import Published, catalogue

_NAMED = 5


@dataclass(frozen=True)
class Exclusions:
    """A name rules out every source that has it; `LIBRARY/NAME`, only that library's."""

    names: tuple[str, ...] = ()
    commercial: bool = False

    @classmethod
    def of(cls, exclude: str | Sequence[str] | None, *, commercial: bool) -> Self:
        return cls((exclude,) if isinstance(exclude, str) else tuple(exclude or ()), commercial)

    def listings(self, library: Library) -> list[Listing]:
        """Those that remain."""
        return [
            entry
            for entry in self._not_named(library)
            if not self.commercial or allows_commercial_use(entry.credit.licence)
        ]

    def models_in(
        self, named: Sequence[Published], messages: Messages, *, built_in: bool
    ) -> tuple[list[Published], Self]:
        """Give the published models that remain, and the exclusions that are left for datasets."""
        if doubtful := [m.name for m in named if self.commercial and not m.commercial]:
            messages.warn(
                f"Left out {listing(doubtful, _NAMED)}, as it is not known that the model's "
                "licence and those of its training data allow commercial use."
            )
        given = {model.name for model in named}
        listed = [model for model in catalogue() if built_in and model.name not in given]
        kept = [
            model
            for model in (*named, *listed)
            if not {model.name, model.short_name} & set(self.names)
            and (model.commercial or not self.commercial)
        ]
        theirs = {name for m in (*named, *catalogue()) for name in (m.name, m.short_name)}
        return kept, replace(self, names=tuple(n for n in self.names if n not in theirs))

    def apply(
        self,
        raw: Sequence[Data],
        messages: Messages,
        libraries: Sequence[Library] = (),
        elsewhere: Sequence[Library] = (),
    ) -> list[Data]:
        """Checks them against the whole pool, and gives the datasets that remain, still unread.

        A name is no mistake if it is only `elsewhere`, in the library of another encoder.
        """
        if not (raw or libraries):
            return []
        self.require_known(raw, [*libraries, *elsewhere])
        named = [data for data in raw if data.name not in self.names]
        kept = [data for data in named if not self.commercial or _is_commercial(data, messages)]
        remaining = {str(data.name) for data in kept}
        unlicensed = [str(data.name) for data in named if data.name not in remaining]
        for library in libraries:
            own = {entry.name for entry in self.listings(library)}
            unlicensed += [e.name for e in self._not_named(library) if e.name not in own]
            remaining |= own
        if unlicensed:
            messages.warn(
                f"Left out {counted(len(unlicensed), 'source')} with no stated licence that is "
                f"known to allow commercial use: {listing(unlicensed, _NAMED)}."
            )
        if not remaining and (unlicensed or self.names):
            raise HeadstartError(
                "--commercial leaves no source. State your datasets' licences in a TOML pool, or "
                "give --pool others."
                if unlicensed
                else "--exclude leaves no source. Exclude fewer, or give --pool others."
            )
        return kept

    def _not_named(self, library: Library) -> list[Listing]:
        names = {name.removeprefix(f"{library.name}/") for name in self.names} | set(self.names)
        return [entry for entry in library.catalogue.sources if entry.name not in names]

    def require_known(self, raw: Sequence[Data], libraries: Sequence[Library]) -> None:
        held = [(library.name, e.name) for library in libraries for e in library.catalogue.sources]
        known = sorted({str(data.name) for data in raw} | {name for _, name in held})
        for name in self.names:
            if name not in known and name not in map("/".join, held):
                models = [model.short_name for model in catalogue()]
                raise unknown("source", name, [*known, *models], "--exclude")


def _is_commercial(data: Data, messages: Messages) -> bool:
    try:
        return allows_commercial_use(describe(data).licence or "")
    except HeadstartError as error:
        messages.warn(f"Cannot read the licence of {data.name}: {error}")
        return False
