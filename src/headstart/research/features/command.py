"""`features`: the table of features for every pair of a grid."""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from headstart.base import output
from headstart.base.cost import Cost, Stopwatch
from headstart.base.errors import HeadstartError, counted, listing
from headstart.base.storage import write_atomically
from headstart.display.costs import RunCost
from headstart.display.document import Block
from headstart.display.exports import spreadsheet
from headstart.display.result import Result
from headstart.pools.source_samples import Sampling
from headstart.profiles.profile import Need
from headstart.profiles.profiler import DEFAULT_SAMPLE
from headstart.profiles.tagging import DEFAULT_PIPELINE
from headstart.ranking.selectors.feature import Comparison, Feature
from headstart.ranking.selectors.feature_sets import FULL, parse_features
from headstart.research.features.table import KEY_COLUMNS, FeatureTable
from headstart.research.study import Study, StudySettings, TargetWithSources, open_study
from headstart.runtime.hardware import Hardware


@dataclass(frozen=True, repr=False)
class Features(Result):
    """The features of each pair, as `rows` that suit a data frame.

    `topics` names the clusters that were found for each target.

    Example:
        >>> columns = list(table.rows[0])
    """

    features: list[str]
    rows: list[dict[str, Any]]
    topics: dict[str, list[str]]
    file: str | None
    cost: RunCost
    warnings: list[str]

    def _blocks(self) -> list[Block]:
        size = f"{counted(len(self.features), 'feature')} for {counted(len(self.rows), 'pair')}"
        where = f", written to {self.file}" if self.file else "; pass --out to save them"
        return [f"{size}{where}: {listing(self.features, most=100)}.", *self.cost.blocks()]


def features(
    grid: str | Path,
    *,
    out: str | Path | None = None,
    features: str | Sequence[str] = FULL,
    setting: str | None = None,
    overwrite: bool = False,
    sample: int = DEFAULT_SAMPLE,
    seed: int = 0,
    model: str | Path | None = None,
    pipeline: str = DEFAULT_PIPELINE,
    device: str = "auto",
    workers: int | None = None,
    quiet: bool = False,
) -> Features:
    """Compute one row of features for each measured pair, beside its score.

    Arguments not listed here are those of `evaluate`.

    Args:
        grid: The folder of a grid.
        out: A `.csv` or `.parquet` file to write.
        features: One or more of `full`, `light`, a representation, or a single feature.
        overwrite: Replace `out` if it exists.

    Example:
        >>> table = headstart.features("study", features="semb")
    """
    path = None if out is None else Path(out).expanduser()
    if path and path.suffix.lower() not in (".csv", ".parquet"):
        raise HeadstartError(f"Give --out a name that ends in .csv or .parquet, not {path.name}.")
    sampling, hardware = Sampling(rank_rows=sample, seed=seed), Hardware(device, workers)
    settings = StudySettings(setting, sampling, hardware, model, pipeline, quiet)
    with output.optional_file(path, overwrite=overwrite, inputs=[grid, model]) as built:
        with open_study(grid, settings) as study:
            requested = parse_features(features, study.kernel_width)
            table = describe(study, requested, study.with_sources(needs_of(requested)))
        rows = [
            dict(zip(KEY_COLUMNS, (source, target.name, study.setting, score), strict=True))
            | {name: values[target.name][source] for name, values in table.values.items()}
            for target in study.targets
            for source, score in target.by_source(target.scores).items()
        ]
        if built and built.suffix.lower() == ".csv":
            write_atomically(built, spreadsheet([rows[0], *(row.values() for row in rows)]))
        elif built:
            import polars as pl

            page = io.BytesIO()
            pl.DataFrame(rows).write_parquet(page)
            write_atomically(built, page.getvalue())
    file, cost = str(path) if path else None, study.scheduler.cost()
    return Features(list(table.values), rows, table.topics, file, cost, study.messages.warnings)


def needs_of(requested: Sequence[Feature]) -> frozenset[Need]:
    return frozenset().union(*(feature.representation.needs for feature in requested))


def describe(
    study: Study, requested: Sequence[Feature], profiled: Sequence[TargetWithSources]
) -> FeatureTable:
    table = FeatureTable()
    with (
        study.scheduler.ledger.stage("features"),
        study.messages.bar("Describing targets", len(profiled)) as advance,
    ):
        for target, tasks in zip(study.targets, profiled, strict=True):
            comparison = Comparison(tasks.target, tasks.sources, study.sampling.seed)
            stages, watch = table.stages.setdefault(target.name, {}), Stopwatch()
            for feature in requested:
                values = target.by_source(comparison.values(feature))
                table.values.setdefault(feature.name, {})[target.name] = values
                name, needs = feature.representation.name, feature.representation.needs
                spent = stages.setdefault(name, tasks.costs(needs))
                spent[name] = spent.get(name, Cost()) + watch.lap()
                if names := comparison.view(feature).names:
                    table.topics[target.name] = list(names)
            advance()
    return table
