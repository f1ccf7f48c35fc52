"""The sources of a pool that may mix libraries and raw data."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from headstart.base.errors import HeadstartError, listing
from headstart.data.overlap import Fingerprints
from headstart.data.task import Task
from headstart.display.progress import Messages
from headstart.models.encoding.checkpoint import (
    CLASSIFIER_MODEL,
    DEFAULT_MODEL,
    MULTILINGUAL_MODEL,
    full_name,
)
from headstart.models.encoding.spec import EncoderSettings
from headstart.models.presets import for_encoder
from headstart.models.recipe import Architecture, Recipe
from headstart.pools.exclusions import Exclusions
from headstart.pools.finding import built_in_libraries, split_pool
from headstart.pools.library import Library, StoredStart
from headstart.pools.library_sources import IndexedSource, library_sources
from headstart.pools.shared_start import SharedStart, together
from headstart.pools.source_samples import Sampling
from headstart.pools.sources import RawSource, Source, read_sources
from headstart.profiles.profile import Need, Profile
from headstart.profiles.profiler import Profiler


class Pool:
    """Its libraries are opened when it is made; raw data is read only for a target.

    `encoder` is the requested one unless the user `named` none, and a library has its own. With
    `adapters`, a built-in library serves only if it has a model of each single source.
    """

    def __init__(
        self,
        pool: Any,
        encoder: EncoderSettings,
        exclusions: Exclusions,
        messages: Messages,
        *,
        named: bool,
        adapters: bool,
    ) -> None:
        parts, self._messages = split_pool(pool), messages
        self.libraries, self._exclusions = parts.libraries, exclusions
        built_in = built_in_libraries() if parts.built_in else []
        serving = [lib for lib in built_in if lib.catalogue.has_adapters or not adapters]
        # Single adapters exist only for an English encoder, which other languages must ask for.
        giving_way = (CLASSIFIER_MODEL,) if pool is None else (CLASSIFIER_MODEL, MULTILINGUAL_MODEL)
        if self.libraries:
            encoder = self.libraries[0].encoder(encoder, named=named)
        elif serving and not (named or _by_name(serving, encoder)) and encoder.model in giving_way:
            encoder = replace(encoder, model=DEFAULT_MODEL)
        self.encoder = encoder
        own = _by_name(serving, encoder) or _by_weights(serving, encoder)
        # Where it is asked for by name, a later check refuses another encoder.
        self.libraries = [*self.libraries, *(own or ([] if pool is None else serving[:1]))]
        self._raw = exclusions.apply(parts.raw, messages, self.libraries, elsewhere=built_in)

    @property
    def is_empty(self) -> bool:
        return not (self.libraries or self._raw)

    def fitted(self, recipe: Recipe) -> Recipe:
        """With its adapters in the layers where the pool's have theirs."""
        if not self.libraries:
            return for_encoder(recipe, self.encoder.spec.checkpoint)
        if recipe.architecture == Architecture():
            return replace(recipe, architecture=self.libraries[0].catalogue.architecture)
        return recipe  # which no library serves

    def sources(
        self,
        task: Task,
        target: Profile,
        texts: Fingerprints,
        sampling: Sampling,
        *,
        adapters: bool,
    ) -> list[Source]:
        """`texts` are all the target's. With `adapters`, only sources that can have a model."""
        messages = self._messages
        sources: list[Source] = [*read_sources(self._raw, task, texts, sampling, messages)]
        for library in self.libraries:
            taken = {source.name for source in sources}
            sources += library_sources(
                messages, library, target, texts, taken, self._exclusions, adapters=adapters
            )
        if not sources:
            raise HeadstartError(
                " ".join(["The pool has no usable source.", *messages.warnings[-1:]])
                + " Give --pool labelled datasets other than the target."
            )
        return sources

    def shared_starts(self, sources: Sequence[Source]) -> list[SharedStart]:
        """Of each library, the largest that has not learnt from a source that was left out."""
        starts = []
        for library in self.libraries:
            indexed = (s for s in sources if isinstance(s, IndexedSource) and s.library is library)
            names = {s.listing.name: s.name for s in indexed}
            held = library.catalogue.starts
            start = next((start for start in held if set(start.sources) <= set(names)), None)
            if held and start is not held[0]:
                gone = [source for source in held[0].sources if source not in names]
                self._messages.warn(
                    f"Left out the shared start of {_name(held[0], library)}: it has learnt from "
                    f"{listing(gone, 5)}."
                    + (f" That of {len(start.sources)} sources takes its place." if start else "")
                )
            if start:
                learnt = tuple(map(names.__getitem__, start.sources))
                model = library.model(start, self.encoder.spec)
                starts.append(SharedStart(_name(start, library), learnt, model))
        return starts


def _name(start: StoredStart, library: Library) -> str:
    return f"{together(len(start.sources))} ({library.name})"


def _by_name(libraries: Sequence[Library], encoder: EncoderSettings) -> list[Library]:
    """Which needs no download."""
    return [lib for lib in libraries if lib.catalogue.encoder == full_name(encoder.model)]


def _by_weights(libraries: Sequence[Library], encoder: EncoderSettings) -> list[Library]:
    """For a copy of a library's encoder."""
    return [library for library in libraries if library.is_for(encoder)]


def profiles_of(
    profiler: Profiler, needs: frozenset[Need], target: Profile, sources: Sequence[Source]
) -> tuple[Profile, list[Profile]]:
    raw = [source for source in sources if isinstance(source, RawSource)]
    target, *drawn = profiler.complete([target, *(s.drawn_profile() for s in raw)], needs)
    found = {s.name: p.where(s.keep) for p, s in zip(drawn, raw, strict=True)}
    return target, [s.profile if isinstance(s, IndexedSource) else found[s.name] for s in sources]
