"""The default `search` of an earlier release, on the rows that few_labels/search.py is given.

--release names a checkout of it, such as `git worktree add ../release 73b3fd4` makes. With --timed,
it and today's search on the small encoder have the machine in turn, each with an empty cache.
"""

import json
import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import headstart
from benchmarks import machine
from benchmarks.few_labels.targets import Draw, draws, measure_once, parser_for

FILE, TIMES = "release.csv", "release_time.csv"


def command_for(draw: Draw, work: Path) -> list[str]:
    train, test = draw.written(work)
    options = ["--kind", draw.kind.name, "--seed", draw.seed, "--out", train.with_name("run")]
    search = ["search", train, "--test", test, *options, "--overwrite", "--quiet", "--json"]
    return [sys.executable, "-m", "headstart", *map(str, search)]


def environment_of(checkout: Path, work: Path) -> dict[str, str]:
    return os.environ | {
        "PYTHONPATH": str(checkout / "src"),
        "HEADSTART_CACHE": str(work / "cache"),
    }


def searched(draw: Draw, checkout: Path, work: Path) -> dict[str, float]:
    command = [*command_for(draw, work), "--workers", "1"]
    found = json.loads(subprocess.check_output(command, env=environment_of(checkout, work)))
    return {"release": found["test_score"]}


def timed(draw: Draw, checkout: Path, _: Path) -> dict[str, float]:
    found, today = {}, Path(headstart.__file__).parents[2]
    for name, own, more in (("release", checkout, []), ("search", today, ["--pool", "none"])):
        with tempfile.TemporaryDirectory() as scratch:
            command = [*command_for(draw, Path(scratch)), *more]
            run = machine.timed(command, environment_of(own, Path(scratch)))
        found |= {f"{name}_seconds": run.seconds, f"{name}_megabytes": run.peak_megabytes}
    return found


def main() -> None:
    parser = parser_for(__doc__, rows=[100])
    parser.add_argument("--release", type=Path, required=True)
    parser.add_argument("--timed", action="store_true", help="measure time and memory instead")
    given = parser.parse_args()
    file, measure = (TIMES, timed) if given.timed else (FILE, searched)
    for draw in draws(given):
        one = partial(measure, draw, given.release.resolve(), given.work / "release")
        measure_once(given.stored / file, draw.key, one)


if __name__ == "__main__":
    main()
