"""Rebuild the folders of the built-in grids from the data and the stored scores, without training.

`headstart evaluate built-in --rows FOLDER` then runs selectors that read rows, or the vectors of
rows that the package may not ship.
"""

import argparse
import tempfile
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path

import polars as pl

from benchmarks.papers import reproduce_thesis, reproduce_vu
from benchmarks.ranking import distilbert, library_grid, pools
from headstart.base.digests import digest
from headstart.base.errors import HeadstartError
from headstart.base.record import RECORD, RECORD_FILE, RunRecord
from headstart.display.progress import Messages
from headstart.models.encoding.spec import EncoderSettings
from headstart.models.presets import PRESETS, with_own_pooling
from headstart.pools.raw_pool import list_pool, list_targets
from headstart.research.grids.folder import CellId, GridFolder
from headstart.research.grids.planning import GridDesign, Planner
from headstart.research.grids.settings import find_setting

CREDITS = {
    **dict.fromkeys(
        ("mixed", "vu", "library"), "Many authors, listed in benchmarks/public_data/sources.toml"
    ),
    "huffpost": "Misra 2018; the subset of Bao et al. 2020",
    "crisis": "Olteanu, Vieweg and Castillo 2015",
    "amazon_fdu": "Blitzer et al. 2007; Liu, Qiu and Huang 2017",
    "trec_is": "McCreadie, Buntain and Soboroff 2019, 2020",
}
#: The only grids whose targets all state a permissive licence in sources.toml.
LICENCES = {"crisis": "MIT"}


@dataclass(frozen=True)
class MeasuredGrid:
    """`write_tasks` takes the data's folder and one to fill, and may give targets outside that."""

    stored: Path
    credit: str
    write_tasks: Callable[[Path, Path], list[Path] | None]
    model: str | None = None
    max_length: int | None = None
    source_rows: int | None = None
    target_rows: int | None = None
    test_rows: int | None = None
    preset: str = "default"


def measured_grids() -> dict[str, MeasuredGrid]:
    def vu_tasks(data: Path, out: Path) -> list[Path]:
        reproduce_vu.write_sources(data, out)
        return [reproduce_vu.locate(data, name) for name in reproduce_vu.TARGETS]

    def of_thesis(name: str, plan: reproduce_thesis.Collection) -> MeasuredGrid:
        stored = reproduce_thesis.stored_folder(name, plan)
        write = partial(reproduce_thesis.write_tasks, name, plan)
        return MeasuredGrid(stored, CREDITS[name], write, None, plan.max_length, preset=plan.preset)

    huffpost = reproduce_thesis.COLLECTIONS["huffpost"]
    writers, other = pools.POOLS, distilbert
    return {
        **{n: MeasuredGrid(pools.STORED / n, CREDITS[n], writers[n]) for n in writers},
        other.NAME: MeasuredGrid(
            pools.STORED / other.NAME, CREDITS[other.POOL], writers[other.POOL], other.MODEL
        ),
        "vu": MeasuredGrid(reproduce_vu.STORED, CREDITS["vu"], vu_tasks, **reproduce_vu.SIZES),
        "library": MeasuredGrid(library_grid.STORED, CREDITS["library"], library_grid.write_tasks),
        **{
            f"thesis-{name}": of_thesis(name, plan)
            for name, plan in reproduce_thesis.COLLECTIONS.items()
            if name in CREDITS
        },
        "thesis-huffpost-bert": of_thesis("huffpost", reproduce_thesis.at_preset(huffpost)),
    }


def restore(grid: MeasuredGrid, data: Path, out: Path) -> None:
    scores = {
        CellId(row["setting"], row["target"], row["source"], row["seed"]): row["score"]
        for row in pl.read_csv(grid.stored / "scores.csv").to_dicts()
    }
    preset = PRESETS[grid.preset]
    encoder = EncoderSettings(grid.model or preset.model, max_length=grid.max_length).spec
    design = GridDesign(
        encoder=encoder,
        recipe=with_own_pooling(preset.recipe, encoder.checkpoint),
        settings=[
            find_setting(name, grid.source_rows, preset.source_rows, grid.target_rows)
            for name in dict.fromkeys(place.setting for place in scores)
        ],
        seeds=sorted({place.seed for place in scores}),
        source_seeds=1,
        test_rows=grid.test_rows or preset.test_rows,
        data_seed=0,
    )
    folder = GridFolder(out)
    with tempfile.TemporaryDirectory() as scratch:
        tasks = Path(scratch) / "tasks"
        targets = grid.write_tasks(data, tasks) or tasks
        planner = Planner(Messages(quiet=True), folder, design)
        plan = planner.plan(list_pool(tasks), list_targets(targets))
    cells = [replace(cell, score=scores[cell.place]) for cell in plan.cells if cell.place in scores]
    if len(cells) < len(scores):
        raise HeadstartError(f"{data} gives other tasks than those of {grid.stored}.")
    folder.save_tasks(replace(plan.tasks, planned=list(scores)))
    for cell in cells:
        folder.save_cell(cell)
    settings = {**encoder.for_record(), "preset": grid.preset, "recipe": asdict(design.recipe)}
    RECORD.write(out / RECORD_FILE, RunRecord.now("grid", digest(settings), settings, {}))


def main() -> None:
    grids = measured_grids()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="that of fetch_data.py")
    parser.add_argument("--out", type=Path, default=Path("runs/rows"))
    parser.add_argument("--grid", action="append", choices=grids, help="only these")
    given = parser.parse_args()
    for name in given.grid or grids:
        try:
            restore(grids[name], given.data, given.out / name)
        except (HeadstartError, FileNotFoundError) as error:
            print(f"Skipped {name}: {error}")
        else:
            print(f"Wrote {given.out / name}")


if __name__ == "__main__":
    main()
