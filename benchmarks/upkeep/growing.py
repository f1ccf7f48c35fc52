"""The time of a search on a file that has grown by a quarter, against that of the first search.

Both run in this process at `--effort low`, which tunes nothing, and the first has an empty cache.
Only start-up is left out: the imports, and loading the encoder. Run it on an idle machine.
"""

import os
import tempfile
import time
from pathlib import Path
from unittest.mock import patch

import headstart
from benchmarks.few_labels.targets import Draw, draws, parser_for
from headstart.data.examples import Examples
from headstart.display.document import Number, Table
from headstart.display.exports import as_markdown


def seconds_of(draw: Draw, rows: Examples, out: Path, pool: str | None) -> float:
    target = headstart.Data(draw.kind.columns(rows), kind=draw.kind.name)
    start = time.perf_counter()
    found = headstart.search(target, pool, out=out, effort="low", overwrite=True, quiet=True)
    loading = sum(own.spent.seconds for own in found.cost.stages if own.stage == "loading")
    return time.perf_counter() - start - loading


def measured(draw: Draw, pool: str | None) -> list[float]:
    grown = draw.train + draw.rest.take(range(len(draw.train) // 4))
    with tempfile.TemporaryDirectory() as work, patch.dict(os.environ, HEADSTART_CACHE=work):
        # The first of these pays for the imports.
        each = (draw.test.take(range(len(draw.train) // 4)), draw.train, grown)
        return [seconds_of(draw, rows, Path(work, "run"), pool) for rows in each][1:]


def main() -> None:
    parser = parser_for(__doc__, rows=[100])
    parser.add_argument("--pool", help="as for search")
    parser.set_defaults(targets=["check_worthiness", "media_bias", "reading_level"], seeds=[0])
    given, lines = parser.parse_args(), []
    for draw in draws(given):
        first, second = measured(draw, given.pool)
        lines.append([draw.target, *(Number(n, ".2f") for n in (first, second, second / first))])
    print(as_markdown([Table("Seconds", ["target", "first", "grown", "share"], lines)]))


if __name__ == "__main__":
    main()
