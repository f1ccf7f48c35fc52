"""Fetch and prepare the public data of data_sources.toml, and check it by hash.

A source that is already in the folder, with the right hash, is not fetched again.
"""

import argparse
import csv
import gzip
import hashlib
import http.client
import io
import json
import tomllib
from collections import Counter
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path, PurePosixPath
from urllib.parse import quote
from urllib.request import urlopen
from zipfile import BadZipFile, ZipFile

from data_converters import Entry, Originals, Record, records
from data_preparation import prepared, rows_of, without_texts_of
from fastexcel import FastExcelError

from headstart.base.errors import HeadstartError, require_one_of
from headstart.base.storage import write_atomically

TABLE = Path(__file__).with_name("data_sources.toml")
GITHUB = "https://github.com"
UNCHANGED = "unchanged"
CHECKED = {
    "whole": "checked against the original",
    "head": "checked against the first 300 lines of an original",
    "format": "only written from the format",
    "approximate": "only approximate",
}
IDENTICAL, DIFFERENT, FAILED, SKIPPED = "identical", "different", "failed", "skipped"
_PATIENCE = 60
_UNREADABLE = (
    *(LookupError, ValueError, TypeError, SyntaxError, OSError, EOFError, csv.Error),
    FastExcelError,
)


def read_sources() -> dict[str, Entry]:
    return tomllib.loads(TABLE.read_text(encoding="utf-8"))


def name_of(path: str) -> str:
    return path.partition(".")[0]


def outputs(path: str, source: Entry) -> list[str]:
    """A path without a suffix is a folder of the originals."""
    if PurePosixPath(path).suffix:
        return [path]
    return [f"{path}/{PurePosixPath(file['path']).name}" for file in source["files"]]


def sha256(contents: list[bytes]) -> str:
    return hashlib.sha256(b"".join(contents)).hexdigest()


def is_there(path: str, source: Entry, out: Path) -> bool:
    try:
        contents = [(out / name).read_bytes() for name in outputs(path, source)]
        contents = list(map(gzip.decompress, contents)) if path.endswith(".gz") else contents
    except (OSError, EOFError):
        return False
    return sha256(contents) == source["sha256"]


def read_url(url: str) -> bytes:
    try:
        with urlopen(url, timeout=_PATIENCE) as response:
            return response.read()
    except (OSError, ValueError, http.client.HTTPException) as error:
        raise HeadstartError(f"Cannot fetch {url}: {error}") from error


def members(file: Entry, content: bytes) -> Originals:
    """The archive of a repository holds it in a folder that is named after the commit."""
    try:
        with ZipFile(io.BytesIO(content)) as archive:
            paths = {n: n if "path" in file else n.partition("/")[2] for n in archive.namelist()}
            found = [
                ({**file, "path": path}, archive.read(name))
                for name, path in sorted(paths.items())
                if fnmatchcase(path, file["members"])
            ]
    except BadZipFile as error:
        raise HeadstartError(f"Cannot unpack {file['members']}: {error}") from error
    if not found:
        raise HeadstartError(f"The archive holds no {file['members']}.")
    return found


def download(source: Entry, origin: str) -> Originals:
    originals, read = [], cache(read_url)
    for file in source["files"]:
        commit = file.get("commit", "HEAD")
        place = f"raw/{commit}/{quote(file['path'])}" if "path" in file else f"archive/{commit}.zip"
        content = read(f"{origin}/{source['repository']}/{place}")
        originals += members(file, content) if "members" in file else [(file, content)]
    return originals


def converted_rows(path: str, source: Entry, originals: Originals) -> list[Record]:
    """For QA, SQuAD's articles."""
    group, found = path.partition("/")[0], records(source, originals)
    try:
        return list(found if group == "qa" else rows_of(source, group, found))
    except _UNREADABLE as error:
        raise HeadstartError(f"Its converter cannot read the original: {error!r}") from error


def convert(path: str, source: Entry, originals: Originals, out: Path) -> tuple[list[bytes], str]:
    """The content of each output, and what to say if that is not the expected one."""
    if source["converter"] == UNCHANGED:
        return [content for _, content in originals], "the original has changed"
    group, rows = path.partition("/")[0], converted_rows(path, source, originals)
    if group == "qa":
        squad = {"version": source.get("squad_version", "1.1"), "data": rows}
        return [json.dumps(squad).encode()], "its content differs"
    if "without" in source:
        rows = without_texts_of(gzip.decompress((out / source["without"]).read_bytes()), rows)
    content = prepared(source, group, rows)
    if not content:
        raise HeadstartError("Its converter found no rows in the original.")
    return [content], f"read {len(rows):,} rows, where {source['rows_read']:,} are expected"


def fetch(path: str, source: Entry, given: argparse.Namespace) -> tuple[str, str]:
    """The outcome, and a remark on it."""
    if is_there(path, source, given.out):
        return IDENTICAL, "already there"
    if "unknown" in source and not given.allow_different:
        return SKIPPED, f"only --allow-different makes it, as we do not know {source['unknown']}"
    if "without" in source and not (given.out / source["without"]).is_file():
        return FAILED, f"Fetch {name_of(source['without'])} first, whose texts it leaves out."
    try:
        originals = download(source, given.origin.rstrip("/"))
        contents, remark = convert(path, source, originals, given.out)
        same = sha256(contents) == source["sha256"]
        if same or given.allow_different:
            for name, content in zip(outputs(path, source), contents, strict=True):
                packed = gzip.compress(content, mtime=0) if name.endswith(".gz") else content
                write_atomically(given.out / name, packed)
    except HeadstartError as error:
        return FAILED, str(error)
    if same:
        return IDENTICAL, "fetched"
    kept = "written" if given.allow_different else "not written"
    return DIFFERENT, f"{kept}; {remark}; its converter was {CHECKED[source['checked']]}"


def describe(source: Entry) -> str:
    files = source["files"]
    pinned = sum("commit" in file for file in files)
    return f"{CHECKED[source['checked']]}; {pinned} of {len(files)} files pinned to a commit"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="only these, such as sst2, mixed/sst2 or tagging")
    parser.add_argument("--out", type=Path, default=Path("library/data"), help="the DATA folder")
    parser.add_argument(
        "--origin", default=GITHUB, help="a mirror with the same paths, or a file: URL"
    )
    parser.add_argument("--list", action="store_true", help="say how each was checked, and stop")
    parser.add_argument(
        "--allow-different", action="store_true", help="also write what has another hash"
    )
    given = parser.parse_args()
    sources = read_sources()
    called = {path: {name_of(path), *name_of(path).split("/")} for path in sources}
    try:
        for name in given.names:
            require_one_of("source", name, sorted(set().union(*called.values())))
    except HeadstartError as error:
        parser.error(str(error))
    outcomes = Counter[str]()
    for path, source in sorted(sources.items(), key=lambda entry: "without" in entry[1]):
        if given.names and called[path].isdisjoint(given.names):
            continue
        outcome, remark = (source["checked"], "") if given.list else fetch(path, source, given)
        print(f"{name_of(path):36}{describe(source) if given.list else f'{outcome}: {remark}'}")
        outcomes[CHECKED.get(outcome, outcome)] += 1
    print("; ".join(f"{outcome}: {count}" for outcome, count in outcomes.items()))
    refused = outcomes[DIFFERENT] and not given.allow_different
    if refused:
        print("--allow-different writes those too; results from them will differ from ours.")
    if refused or outcomes[FAILED]:
        raise SystemExit(1)


if __name__ == "__main__":
    main()
