"""Check data_sources.toml without a network: its hashes against the prepared data, and its
converters against the first lines of the originals, where a source names such a `copy`.
"""

import argparse
import gzip
import json
import re
from pathlib import Path

from data_converters import Entry, Record
from data_preparation import without_repeats
from fetch_data import converted_rows, is_there, name_of, read_sources
from scipy.stats import binom

from headstart.base.errors import HeadstartError

#: How seldom a sound converter may fail because the draw of our data missed its rows.
_FALSE_ALARMS = 0.001


def letters(row: Record) -> str:
    """The same for a row whose spaces, punctuation, case or label went wrong."""
    return re.sub(r"\W", "", row["text"] + row.get("text_pair", "")).casefold()


def check_converter(path: str, source: Entry, data: Path, copy: Path) -> str:
    """Our data is a sample of the original, so only its share of the rows can be found.

    `respelt` names texts of which our data holds another spelling, from elsewhere in the original.
    """
    original = (source["files"][0], copy.read_bytes())
    rows = without_repeats(source, converted_rows(path, source, [original]))
    ours = list(map(json.loads, gzip.decompress((data / path).read_bytes()).splitlines()))
    known = set(map(letters, ours))
    respelt = source.get("respelt", ())
    found = [row for row in rows if letters(row) in known and row["text"] not in respelt]
    if other := [row for row in found if row not in ours]:
        raise HeadstartError(f"rows that differ from ours: {len(other)}, such as {other[0]}")
    share = len(ours) / source.get("rows_before_cap", source["rows_read"])
    count = f"{len(found)} of {len(rows)} rows are ours, which keeps {share:.0%} of the original"
    if not found or binom.cdf(len(found), len(rows), share) < _FALSE_ALARMS:
        raise HeadstartError(f"only {count}")
    return count


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the prepared data")
    parser.add_argument("--originals", type=Path, help="the copies; by default DATA/as-saved")
    given = parser.parse_args()
    originals = given.originals or given.data / "as-saved"
    sources, hashes, converters, failures = read_sources(), 0, 0, 0
    for path, source in sources.items():
        try:
            if not is_there(path, source, given.data):
                raise HeadstartError(f"{given.data / path} is missing or has another hash")
            hashes += 1
            if "copy" in source:
                remark = check_converter(path, source, given.data, originals / source["copy"])
                converters += 1
                print(f"{name_of(path):36}{remark}")
        except (HeadstartError, OSError) as error:
            failures += 1
            print(f"{name_of(path):36}failed: {error}")
    print(f"hashes that match: {hashes}; converters that match: {converters}; failed: {failures}")
    if failures:
        raise SystemExit(1)


if __name__ == "__main__":
    main()
