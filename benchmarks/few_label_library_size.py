"""The default `search` against the size of its library, beside few_label_search.py's stored rows.

The three libraries are nested: ten random sources of those for commercial use, all of those, and
the whole. With --data it searches (and resumes); without, it gives the stored table.
"""

import random
from functools import cache, partial
from pathlib import Path

import polars as pl
from few_label_search import written
from few_label_targets import KEY, Draw, draws, measure_once, paired_lead, parser_for

import headstart
from headstart.display.document import Number, Table
from headstart.display.exports import as_markdown
from headstart.models.presets import SHARED_ROWS, SHARED_SCHEDULE
from headstart.pools.finding import built_in_libraries
from headstart.pools.library import Catalogue

FEW_SOURCES = 10


def built_in(model: str) -> Catalogue:
    return next(lib.catalogue for lib in built_in_libraries() if lib.catalogue.encoder == model)


def few_sources(model: str) -> list[str]:
    return random.Random(0).sample(built_in(model).commercial_start.sources, FEW_SOURCES)


@cache
def small_library(data: Path, model: str, out: Path) -> Path:
    """Made as the built-in one is."""
    files = [next(data.glob(f"*/{name}.jsonl*")) for name in few_sources(model)]
    rows = dict.fromkeys(("sample", "source_rows"), SHARED_ROWS)
    options = {"adapters": False, "shared_start": True, "max_length": SHARED_SCHEDULE.max_length}
    headstart.index(files, out=out, model=model, quiet=True, **rows, **options)
    return out


def searched(draw: Draw, data: Path, model: str, work: Path) -> dict[str, float]:
    train, test = written(draw, work)
    options = {"out": train.with_name("run"), "seed": draw.seed, "overwrite": True, "quiet": True}
    search = partial(headstart.search, train, test=test, **options)
    return {
        "few": search(pool=small_library(data, model, work / "small_library")).test_score,
        "commercial": search(commercial=True).test_score,
    }


def table(runs: pl.DataFrame, made: Catalogue) -> Table:
    sizes = {
        "no_transfer": 0,
        "few": FEW_SOURCES,
        "commercial": len(made.commercial_start.sources),
        "search": len(made.sources),
    }
    lines = [
        [size, Number(100 * runs[name].mean(), ".1f"), *paired_lead(runs, "search", name)]
        for name, size in sizes.items()
    ]
    return Table(f"{len(runs)} runs", ["sources", "macro-F1", "the whole's lead", "±"], lines)


def main() -> None:
    given = parser_for(__doc__, rows=[100]).parse_args()
    path = given.stored / "library_size.csv"
    for draw in draws(given):
        measure_once(path, draw.key, partial(searched, draw, given.data, given.model, given.work))
    runs = pl.read_csv(path).join(pl.read_csv(given.stored / "search.csv"), on=KEY)
    print(as_markdown([table(runs, built_in(given.model))]))


if __name__ == "__main__":
    main()
