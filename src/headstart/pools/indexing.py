"""`index`: turn a pool into a library, or add its sources to one."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from headstart.base import output
from headstart.base.digests import digest
from headstart.base.energy import WORLD
from headstart.base.errors import HeadstartError, listing
from headstart.data.language import other_languages
from headstart.display.progress import Messages
from headstart.models.encoding.checkpoint import DEFAULT_MODEL
from headstart.models.encoding.spec import EncoderSettings
from headstart.models.presets import PRESETS, for_encoder
from headstart.models.training.trained import TrainingFailed
from headstart.pools.collapse import require_spread
from headstart.pools.exclusions import Exclusions
from headstart.pools.finding import refuse_libraries
from headstart.pools.index_result import Indexed, IndexResult
from headstart.pools.languages import for_languages, tell_of_languages
from headstart.pools.library import (
    CATALOGUE,
    CATALOGUE_FILE,
    Catalogue,
    Library,
    Listing,
    StoredAdapter,
    is_library,
)
from headstart.pools.raw_pool import list_pool
from headstart.pools.signatures import SIGNATURE_NEEDS, signature_arrays
from headstart.pools.source_samples import Sampling, SourceSamples, sample_source
from headstart.pools.sources import read_each
from headstart.pools.start_indexing import add_starts
from headstart.profiles.profile import Profile
from headstart.profiles.profiler import DEFAULT_SAMPLE, Profiler
from headstart.runtime.hardware import Hardware
from headstart.runtime.jobs import source_job
from headstart.runtime.scheduler import Scheduler

_PRESET = PRESETS["default"]


def index(
    pool: Any,
    *,
    out: str | Path,
    exclude: str | Sequence[str] = (),
    commercial: bool = False,
    adapters: bool = True,
    shared_start: bool | None = None,
    sample: int = DEFAULT_SAMPLE,
    source_rows: int | None = None,
    overwrite: bool = False,
    ray: str | None = None,
    model: str | Path | None = None,
    device: str = "auto",
    precision: str = "auto",
    max_length: int | None = None,
    workers: int | None = None,
    region: str = WORLD,
    quiet: bool = False,
) -> IndexResult:
    """Turn `pool` into a library, which holds no text and which `rank` and `search` take as a pool.

    Each source is saved as it is finished, and those already there are skipped. Arguments not
    listed here are those of `rank`.

    Args:
        out: The library's folder. If it holds one, the sources are added to it.
        adapters: Also train and keep each source's adapter.
        shared_start: Also train one adapter on all the classification sources; by default, with
            `adapters`.
        model: By default that of the library in `out`, or else as for `rank`.
        overwrite: Replace a source that the library holds under the same name, from other rows.
        ray: The address of a Ray cluster to encode and train on.

    Example:
        >>> library = headstart.index("examples/pool", out="shelf", adapters=False)
    """
    source_rows = _PRESET.source_rows if source_rows is None else source_rows
    sampling = Sampling(rank_rows=sample, train_rows=source_rows)
    refuse_libraries(pool, "index")
    hardware, messages = Hardware(device, workers, region, ray), Messages(quiet=quiet)
    out = Path(out).expanduser()
    encoder = EncoderSettings(model or DEFAULT_MODEL, precision, max_length)
    if is_library(out):
        encoder = Library.open(out).encoder(encoder, named=model is not None)
    listed = Exclusions.of(exclude, commercial=commercial).apply(list_pool(pool), messages)
    hardware.require_device()
    with output.claim(out), Scheduler(hardware, messages) as scheduler:
        if not is_library(out):
            output.require_empty(out, "library")
        if ray:
            _ = scheduler.executor  # a wrong address should not wait for the whole pool to be read
        read = partial(sample_source, store=scheduler.store, sampling=sampling)
        with scheduler.ledger.stage("reading"):
            sources = list(read_each(listed, "source", read, messages))
        if not sources:
            raise HeadstartError("The pool has no usable source. Give --pool labelled datasets.")
        languages = {source.name: other_languages(source.to_rank) for source in sources}
        if not (model or is_library(out)):
            encoder = for_languages(encoder, list(languages.values()))
        tell_of_languages(encoder.model, languages, messages)
        library = _library_in(out, encoder)
        missing = _not_yet_in(library, sources, adapters=adapters, overwrite=overwrite)
        _describe_anew(library, sources)
        if not is_library(library.folder):
            CATALOGUE.write(library.folder / CATALOGUE_FILE, library.catalogue)
        added = _add(scheduler, messages, encoder, library, missing, adapters=adapters)
        if adapters if shared_start is None else shared_start:
            add_starts(scheduler, messages, encoder.spec, Library.open(library.folder), sources)
        library = Library.open(library.folder)
        library.remove_unlisted()
        return IndexResult(
            folder=str(library.folder),
            model=library.catalogue.encoder,
            sources=[
                Indexed(
                    s.name, s.kind.name, s.rows, s.adapter.rows if s.adapter else None, s.credit
                )
                for s in library.catalogue.sources
            ],
            added=[source.name for source in missing if source.name in added],
            shared_start=start.sources if (start := library.catalogue.start) else [],
            bytes=library.size(),
            cost=scheduler.cost(),
            warnings=messages.warnings,
        )


def _described(listing: Listing, source: SourceSamples) -> Listing:
    """What is stated now takes the place of what was stated before."""
    stated = source.description
    return replace(
        listing,
        credit=stated.credit(listing.credit),
        area=stated.area or listing.area,
        language=stated.language
        or listing.language
        or next(iter(other_languages(source.to_rank)), "en"),
    )


def _describe_anew(library: Library, sources: list[SourceSamples]) -> None:
    held = {(listing.name, listing.data): listing for listing in library.catalogue.sources}
    known = [(held.get((s.name, _data_digest(s))), s) for s in sources]
    pairs = [(old, _described(old, s)) for old, s in known if old]
    if changed := [new for old, new in pairs if new != old]:
        library.add(*changed)


def _data_digest(source: SourceSamples) -> str:
    return digest(source.kind, [source.to_rank.digest, source.to_train.digest], source.size)


def _library_in(out: Path, encoder: EncoderSettings) -> Library:
    """The one that `out` holds, or an empty one that is not yet written."""
    if not is_library(out):
        found = encoder.spec.checkpoint
        architecture = for_encoder(_PRESET.recipe, found).architecture
        made_for = (found.name, found.revision, found.weights_digest())
        made = Catalogue(*made_for, architecture, [], encoder.spec.prompt)
        return Library(out.name, out, replace(made, embedding=found.sentences.fingerprint))
    library = Library.open(out)
    if not library.is_for(encoder):
        raise HeadstartError(
            f"{out} was made for {library.catalogue.encoder}. "
            "Give --model that encoder, or --out a new folder."
        )
    library.require_embeddings_of(encoder.spec.checkpoint)
    return library


def _not_yet_in(
    library: Library,
    sources: list[SourceSamples],
    *,
    adapters: bool,
    overwrite: bool,
) -> list[SourceSamples]:
    held = {source.name: source for source in library.catalogue.sources}
    known = [source for source in sources if source.name in held]
    changed = [source.name for source in known if held[source.name].data != _data_digest(source)]
    if changed and not overwrite:
        raise HeadstartError(
            f"{library.folder} holds {listing(changed)} from other rows or sample sizes. "
            "Pass --overwrite to replace that, or rename the new source."
        )
    done = {s.name for s in known if held[s.name].adapter or not adapters} - set(changed)
    return [source for source in sources if source.name not in done]


def _add(
    scheduler: Scheduler,
    messages: Messages,
    encoder: EncoderSettings,
    library: Library,
    sources: list[SourceSamples],
    *,
    adapters: bool,
) -> set[str]:
    """Gives the names of those that it could add."""
    profiler, on_ray = Profiler(scheduler, messages, encoder), bool(scheduler.hardware.ray)
    recipe = replace(_PRESET.recipe, architecture=library.catalogue.architecture)

    def trained(source: SourceSamples) -> StoredAdapter | None:
        rows = source.to_train
        kind = source.kind.refit(rows.labels, source.name)
        job = source_job(encoder.spec, recipe, rows, kind)
        try:
            model = scheduler.train(job)
            require_spread(scheduler, job, model)
        except TrainingFailed as failure:
            messages.warn(f"{source.name} has no adapter, as training failed: {failure}.")
            return None
        return StoredAdapter(library.store_model(model), kind, len(rows))

    def add(pair: tuple[SourceSamples, Profile]) -> str | None:
        source, profile = pair
        try:
            profile = profiler.on_a_worker(profile) if on_ray else profile
        except TrainingFailed as failure:
            messages.warn(f"Skipped the source {source.name}, as encoding failed: {failure}.")
            return None
        listing = Listing(
            name=source.name,
            credit=source.description.credit(),
            kind=source.kind,
            paired=profile.examples.pairs is not None,
            rows=profile.size,
            sampled=profile.sampled,
            data=_data_digest(source),
            adapter=trained(source) if adapters else None,
            signature=library.store(signature_arrays(profile, source.texts)),
        )
        library.add(_described(listing, source))
        return source.name

    # The longest first, so that workers finish together.
    sources = sorted(sources, key=lambda s: -sum(map(len, s.to_train.documents())))
    drawn = [Profile(s.name, s.to_rank, s.kind, s.size) for s in sources]
    profiles = drawn if on_ray else profiler.complete(drawn, SIGNATURE_NEEDS)
    return set(filter(None, scheduler.map("Indexing", add, zip(sources, profiles, strict=True))))
