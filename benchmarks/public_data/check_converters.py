"""Run each converter on a git clone of its original, and show where the result misses its hash."""

import argparse
import gzip
import subprocess
from collections import Counter
from itertools import zip_longest
from pathlib import Path

from benchmarks.public_data import fetch_data
from benchmarks.public_data.fetch_data import DIFFERENT, FAILED, IDENTICAL
from benchmarks.public_data.reading import Entry, Originals
from headstart.base.errors import HeadstartError

BY_DRAW = "identical by a recorded draw"


def from_clone(source: Entry, clone: Path) -> Originals:
    """Read the pinned files as GitHub serves them: alone, or in an archive of the repository."""
    originals, commit = [], source["commit"]
    for file in source["files"]:
        if "path" in file:
            command = ["cat-file", "blob", f"{commit}:{file['path']}"]
        else:
            command = ["archive", "--format=zip", "-0", "--prefix=top/", commit, file["members"]]
        git = ["git", "-C", str(clone), "-c", "core.autocrlf=false", "-c", "core.eol=lf"]
        done = subprocess.run([*git, *command], capture_output=True, check=False)
        if done.returncode:
            raise HeadstartError(done.stderr.decode(errors="replace").strip())
        originals += fetch_data.unpacked(file, done.stdout)
    return originals


def first_difference(ours: Path, made: bytes) -> str:
    if not ours.name.endswith(".jsonl.gz") or not ours.is_file():
        return "its hash is not ours"
    pairs = zip_longest(gzip.decompress(ours.read_bytes()).splitlines(), made.splitlines())
    rows = (f"row {n} is {b}, not {a}" for n, (a, b) in enumerate(pairs, 1) if a != b)
    return next(rows, f"{ours} has the same rows, but neither has the table's hash")


def check(path: str, source: Entry, clones: Path, data: Path) -> tuple[str, str]:
    """The outcome, and a remark on it."""
    try:
        originals = from_clone(source, clones / source["repository"])
        made = fetch_data.convert(path, source, originals, data)
    except HeadstartError as error:
        return FAILED, str(error)
    if fetch_data.sha256(made) != source["sha256"]:
        return DIFFERENT, first_difference(data / path, made[0])
    if unrecorded := source.get("drawn") or source.get("matched"):
        return BY_DRAW, f"no rule says {unrecorded}"
    return IDENTICAL, f"at {source['commit'][:7]}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="only these sources, or folders of them")
    parser.add_argument("--clones", type=Path, required=True, help="a folder of OWNER/NAME")
    parser.add_argument("--data", type=Path, required=True, help="that of fetch_data.py")
    given, outcomes = parser.parse_args(), Counter[str]()
    for path, source in fetch_data.named_sources(given.names, parser).items():
        outcome, remark = check(path, source, given.clones, given.data)
        print(f"{fetch_data.name_of(path):40}{outcome}: {remark}")
        outcomes[outcome] += 1
    print("; ".join(f"{outcome}: {count}" for outcome, count in outcomes.items()))
    if outcomes[DIFFERENT] or outcomes[FAILED]:
        raise SystemExit(1)


if __name__ == "__main__":
    main()
