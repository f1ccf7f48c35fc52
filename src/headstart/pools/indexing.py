"""`index`: turn a pool into a library, or add its sources to one."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from headstart.base import output
from headstart.base.energy import WORLD
from headstart.base.errors import HeadstartError, counted
from headstart.data.language import other_languages
from headstart.display.costs import RunCost
from headstart.display.document import Block, Cell, Number, Table
from headstart.display.progress import Messages
from headstart.display.result import Result
from headstart.models.encoding.checkpoint import DEFAULT_MODEL
from headstart.models.encoding.spec import EncoderSettings
from headstart.models.presets import for_encoder
from headstart.pools.building import PRESET, Builder
from headstart.pools.descriptions import Credit
from headstart.pools.exclusions import Exclusions
from headstart.pools.finding import refuse_libraries
from headstart.pools.languages import for_languages, tell_of_languages
from headstart.pools.library import Catalogue, Library, is_library
from headstart.pools.raw_pool import list_pool
from headstart.pools.source_samples import Sampling, sample_source
from headstart.pools.sources import read_each
from headstart.profiles.profiler import DEFAULT_SAMPLE
from headstart.runtime.hardware import Hardware
from headstart.runtime.scheduler import Scheduler


@dataclass(frozen=True)
class Indexed:
    """`adapter_rows` counts those that its adapter was trained on, and is None without one."""

    source: str
    kind: str
    rows: int
    adapter_rows: int | None
    credit: Credit


@dataclass(frozen=True, repr=False)
class IndexResult(Result):
    """All that the library now holds; `added` names what this run put there.

    `shared_start` names the sources that one adapter has learnt from together.

    Example:
        >>> "news_topics" in library.added
        True
    """

    folder: str
    model: str
    sources: list[Indexed]
    added: list[str]
    shared_start: list[str]
    bytes: int
    cost: RunCost
    warnings: list[str]

    def _blocks(self) -> list[Block]:
        rows: list[list[Cell]] = [
            [s.source, s.kind, s.rows, Number(s.adapter_rows, ",d"), s.credit.licence]
            for s in self.sources
        ]
        return [
            f"The library in {self.folder} holds {counted(len(rows), 'source')} for {self.model}, "
            f"in {self.bytes / 1e6:,.1f} MB; this run added {len(self.added)}. Give it to --pool.",
            Table("", ["source", "kind", "rows", "adapter's rows", "licence"], rows),
            *self.cost.blocks(),
        ]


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
    source_rows = PRESET.source_rows if source_rows is None else source_rows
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
        builder = Builder(scheduler, encoder, library)
        added = builder.add_sources(sources, adapters=adapters, overwrite=overwrite)
        if adapters if shared_start is None else shared_start:
            builder.add_starts(sources)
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
            added=added,
            shared_start=start.sources if (start := library.catalogue.start) else [],
            bytes=library.size(),
            cost=scheduler.cost(),
            warnings=messages.warnings,
        )


def _library_in(out: Path, encoder: EncoderSettings) -> Library:
    """Open the one that `out` holds, or write an empty one."""
    if not is_library(out):
        found = encoder.spec.checkpoint
        architecture = for_encoder(PRESET.recipe, found).architecture
        made_for = (found.name, found.revision, found.weights_digest())
        made = Catalogue(*made_for, architecture, [], encoder.spec.prompt)
        library = Library(out.name, out, made)
        library.save(replace(made, embedding=found.sentences.fingerprint))
        return library
    library = Library.open(out)
    if not library.is_for(encoder):
        raise HeadstartError(
            f"{out} was made for {library.catalogue.encoder}. "
            "Give --model that encoder, or --out a new folder."
        )
    library.require_embeddings_of(encoder.spec.checkpoint)
    return library
