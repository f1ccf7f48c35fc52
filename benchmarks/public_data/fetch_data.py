"""Fetch and prepare the public data of sources.toml, and check it by hash.

A source that is already in the folder, with the right hash, is not fetched again.
"""

import argparse
import csv
import gzip
import hashlib
import http.client
import io
import json
import tarfile
import tomllib
from collections import Counter
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path, PurePosixPath
from urllib.parse import quote
from urllib.request import urlopen
from zipfile import BadZipFile, ZipFile

from fastexcel import FastExcelError

from benchmarks.public_data.converters import records
from benchmarks.public_data.preparation import DEFAULTS, prepared, rows_of, without_texts_of
from benchmarks.public_data.reading import Entry, Originals, Record
from headstart.base.errors import HeadstartError, require_one_of
from headstart.base.storage import write_atomically

TABLE = Path(__file__).with_name("sources.toml")
GITHUB = "https://github.com"
UNCHANGED = "unchanged"
IDENTICAL, DIFFERENT, FAILED = "identical", "different", "failed"
_PATIENCE = 60
_UNREADABLE = (
    *(LookupError, ValueError, TypeError, SyntaxError, OSError, EOFError, csv.Error),
    FastExcelError,
)


def read_sources() -> dict[str, Entry]:
    table = tomllib.loads(TABLE.read_text(encoding="utf-8"))
    return {path: DEFAULTS.get(path.rpartition("/")[0], {}) | own for path, own in table.items()}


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


def _zip_members(file: Entry, content: bytes) -> Originals:
    """The archive of a repository holds it in a folder that is named after the commit."""
    with ZipFile(io.BytesIO(content)) as archive:
        paths = {n: n if "path" in file else n.partition("/")[2] for n in archive.namelist()}
        return [
            ({**file, "path": path}, archive.read(name))
            for name, path in sorted(paths.items())
            if fnmatchcase(path, file["members"])
        ]


def _tar_member(file: Entry, content: bytes) -> Originals:
    with tarfile.open(fileobj=io.BytesIO(content)) as archive:
        found = [member for member in archive if member.name == file["members"]]
        return [({**file, "path": m.name}, archive.extractfile(m).read()) for m in found]


def unpacked(file: Entry, content: bytes) -> Originals:
    if "members" not in file:
        return [(file, content)]
    unpack = _tar_member if file.get("path", "").endswith(".tar.gz") else _zip_members
    try:
        found = unpack(file, content)
    except (BadZipFile, tarfile.TarError, EOFError) as error:
        raise HeadstartError(f"Cannot unpack {file['members']}: {error}") from error
    if not found:
        raise HeadstartError(f"The archive holds no {file['members']}.")
    return found


def download(source: Entry, origin: str) -> Originals:
    originals, read, commit = [], cache(read_url), source["commit"]
    for file in source["files"]:
        place = f"raw/{commit}/{quote(file['path'])}" if "path" in file else f"archive/{commit}.zip"
        originals += unpacked(file, read(f"{origin}/{source['repository']}/{place}"))
    return originals


def converted_rows(path: str, source: Entry, originals: Originals) -> list[Record]:
    """For QA, SQuAD's articles."""
    found = records(source, originals)
    try:
        return list(found if path.startswith("qa/") else rows_of(source, found))
    except _UNREADABLE as error:
        raise HeadstartError(f"Its converter cannot read the original: {error!r}") from error


def convert(path: str, source: Entry, originals: Originals, out: Path) -> list[bytes]:
    """Give the content of each output. `out` holds any source whose texts this one leaves out."""
    if source["converter"] == UNCHANGED:
        return [content for _, content in originals]
    rows = converted_rows(path, source, originals)
    if path.startswith("qa/"):
        squad = {"version": source.get("squad_version", "1.1"), "data": rows}
        return [json.dumps(squad, ensure_ascii=False).encode()]
    if other := source.get("without"):
        if not (out / other).is_file():
            raise HeadstartError(f"Fetch {name_of(other)} first, whose texts it leaves out.")
        rows = without_texts_of(gzip.decompress((out / other).read_bytes()), rows)
    if not (content := prepared(path, source, rows)):
        raise HeadstartError("Its converter found no rows in the original.")
    return [content]


def fetch(path: str, source: Entry, given: argparse.Namespace) -> tuple[str, str]:
    """The outcome, and a remark on it."""
    if is_there(path, source, given.out):
        return IDENTICAL, "already there"
    try:
        contents = convert(path, source, download(source, given.origin.rstrip("/")), given.out)
        same = sha256(contents) == source["sha256"]
        if same or given.allow_different:
            for name, content in zip(outputs(path, source), contents, strict=True):
                packed = gzip.compress(content, mtime=0) if name.endswith(".gz") else content
                write_atomically(given.out / name, packed)
    except HeadstartError as error:
        return FAILED, str(error)
    if same:
        return IDENTICAL, "fetched"
    return DIFFERENT, "written" if given.allow_different else "not written"


def named_sources(names: list[str], parser: argparse.ArgumentParser) -> dict[str, Entry]:
    """Give the sources with these names or in these folders, each after any that it leaves out."""
    sources = read_sources()
    called = {path: {name_of(path), *name_of(path).split("/")} for path in sources}
    try:
        for name in names:
            require_one_of("source", name, sorted(set().union(*called.values())))
    except HeadstartError as error:
        parser.error(str(error))
    chosen = [path for path in sources if not names or not called[path].isdisjoint(names)]
    return {path: sources[path] for path in sorted(chosen, key=lambda p: "without" in sources[p])}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="only these, such as sst2, mixed/sst2 or tagging")
    parser.add_argument("--out", type=Path, default=Path("library/data"), help="the DATA folder")
    parser.add_argument(
        "--origin", default=GITHUB, help="a mirror with the same paths, or a file: URL"
    )
    parser.add_argument("--list", action="store_true", help="give origins and licences, and stop")
    parser.add_argument(
        "--allow-different", action="store_true", help="also write what has another hash"
    )
    given, outcomes = parser.parse_args(), Counter[str]()
    for path, source in named_sources(given.names, parser).items():
        if given.list:
            print(f"{name_of(path):40}{source['repository']}: {source['licence']}")
        else:
            outcome, remark = fetch(path, source, given)
            print(f"{name_of(path):40}{outcome}: {remark}")
            outcomes[outcome] += 1
    print("; ".join(f"{outcome}: {count}" for outcome, count in outcomes.items()))
    refused = outcomes[DIFFERENT] and not given.allow_different
    if refused:
        print("--allow-different writes those too; results from them will differ from ours.")
    if refused or outcomes[FAILED]:
        raise SystemExit(1)


if __name__ == "__main__":
    main()
