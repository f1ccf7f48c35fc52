"""The default `search` of an earlier release, on the rows that few_label_search.py is given.

--release names a checkout of it, such as `git worktree add ../release 73b3fd4` makes.
"""

import json
import os
import subprocess
import sys
from functools import partial
from pathlib import Path

from few_label_targets import Draw, draws, measure_once, parser_for

FILE = "release.csv"


def command_for(draw: Draw, work: Path) -> list[str]:
    train, test = draw.written(work)
    options = ["--kind", draw.kind.name, "--seed", draw.seed, "--out", train.with_name("run")]
    search = ["search", train, "--test", test, *options, "--overwrite", "--quiet", "--json"]
    return [sys.executable, "-m", "headstart", *map(str, search)]


def environment_of(checkout: Path, cache: Path) -> dict[str, str]:
    return os.environ | {"PYTHONPATH": str(checkout / "src"), "HEADSTART_CACHE": str(cache)}


def searched(draw: Draw, checkout: Path, work: Path) -> dict[str, float]:
    command = [*command_for(draw, work / "release"), "--workers", "1"]
    environment = environment_of(checkout, work / "release" / "cache")
    found = json.loads(subprocess.check_output(command, env=environment))
    return {"release": found["test_score"]}


def main() -> None:
    parser = parser_for(__doc__, rows=[100])
    parser.add_argument("--release", type=Path, required=True)
    given = parser.parse_args()
    for draw in draws(given):
        search = partial(searched, draw, given.release.resolve(), given.work)
        measure_once(given.stored / FILE, draw.key, search)


if __name__ == "__main__":
    main()
