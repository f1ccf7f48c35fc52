"""A Hub dataset as a table, with a note on how much of it was read.

The sample is the same for every seed. A label of -1 means "no label" where the names of the classes
leave it out, or where a split has no other; otherwise it is a class.
"""

import contextlib
import json
from dataclasses import replace
from math import ceil, inf
from pathlib import Path

from headstart.base.digests import digest
from headstart.base.errors import HeadstartError, counted, listing, unknown
from headstart.data.dataset import Data
from headstart.data.formats.class_numbers import with_class_names, with_label_texts
from headstart.data.formats.files import read_file, stem_of
from headstart.data.formats.reservoir import MOST_ROWS
from headstart.data.hub.card_options import as_loaded
from headstart.data.hub.layout import SMALL, Layout, locate
from headstart.data.hub.portion import Portion
from headstart.data.hub.repository import Repository
from headstart.data.hub.spreading import are_scarce, cut_in_shares, evenly, likely_label
from headstart.data.hub_address import parse_address
from headstart.data.splits import TEST, TRAIN, VALIDATION, split_named
from headstart.data.table import Table, cell_text, from_records, stack

#: Each costs requests of its own, and a large dataset has thousands.
_MOST_FILES = 32
_STRETCHES, _HEAD, _MOST_BYTES = 64, 1 << 15, 1 << 30
#: Up to this size a split is read whole, so that its rarest class is found.
_SMALL_BYTES = 1 << 26


def hub_name(data: Data, *, with_owner: bool = False) -> str:
    """Such as `glue/sst2`. A split is in the name unless it is the one to train on."""
    address = parse_address(data.source)
    repository = address.repository if with_owner else address.repository.partition("/")[2]
    part = data.config or (address.path and stem_of(Path(address.path)))
    return "/".join(filter(None, [repository, part, None if data.split == TRAIN else data.split]))


def hub_version(data: Data) -> str:
    """Changes with the files that would be read."""
    repository, layout, _ = locate(parse_address(data.source), data.config)
    return digest(repository.commit, layout, repository.remembered)


def read_hub(data: Data, portion: Portion) -> Table:
    """The table's origin is the same for every spelling of one dataset."""
    address = parse_address(data.source)
    repository, layout, notes = locate(address, data.config)
    origin = str(replace(address, path=None if layout.config == "default" else layout.config))
    roles = _roles(list(layout.splits), data.split, origin)
    if not data.split and (ignored := [s for s in layout.splits if s not in roles]):
        notes.append(f"Ignored the splits {listing(ignored)}; name one to read it.")
    first = next((role for role in portion.first_of if role in roles.values()), None)
    parts, amounts, unread = [], [], 0
    for role in [first] if first else dict.fromkeys(roles.values()):
        splits = [split for split in roles if roles[split] == role]
        scored = role in (VALIDATION, TEST) and not first and len(set(roles.values())) > 1
        wanted = (portion.scored_rows if scored else portion.rows) or 0
        if data.max_rows is not None and (not scored or not 0 < data.max_rows < (wanted or inf)):
            wanted = data.max_rows  # though few rows to train on must not shrink the test set
        paths = [path for s in splits for path in layout.splits[s] if repository.sizes[path]]
        part, exact = _read(repository, layout, paths, wanted, data, portion)
        part = with_label_texts(with_class_names(part, layout.features))
        # A column parts the rows where one file was uploaded as it stood.
        marks = set(map(cell_text, part.columns.get(part.find("split") or "", []))) - {""}
        parted = (
            len(layout.splits) == 1 and not data.split and marks and all(map(split_named, marks))
        )
        parts.append((None if parted else role, part))
        rows = counted(len(part) + part.rows_unread, f"{' + '.join(splits)} row")
        sampled = f"{len(part):,} of {'' if exact else 'about '}{rows}"
        amounts.append(sampled if part.rows_unread else f"all {rows}")
        unread += part.rows_unread
    table = stack(parts, origin + f"?split={data.split}" * (data.split not in (None, TRAIN)))
    remedy = (
        " For every row, end the address in ?max_rows=0 or, for a target, pass --max-rows 0."
        * bool(unread)
    )
    table.notes += [f"Read {', '.join(amounts)} at commit {repository.commit[:7]}.{remedy}", *notes]
    if repository.remembered:
        table.notes.append("The Hub was not reached, so this is the commit that was last seen.")
    return replace(table, rows_unread=unread)


def _roles(splits: list[str], asked: str | None, origin: str) -> dict[str, str]:
    """Which of Headstart's splits each of the dataset's own fills."""
    if asked is not None:
        alike = [split for split in splits if split_named(split) == split_named(asked) is not None]
        if asked not in splits and len(alike) != 1:
            raise unknown("split", asked, splits, origin)
        return {asked if asked in splits else alike[0]: split_named(asked) or TRAIN}
    named = {split: split_named(split) or TRAIN * (len(splits) == 1) for split in splits}
    # Beside `train`, a split such as `train_small` is likely to repeat its rows.
    roles = {s: role for s, role in named.items() if role and (s == role or role not in splits)}
    if splits and not roles:
        raise HeadstartError(
            f"{origin} has no train split, only: {listing(splits)}. "
            f"Name one, as in '{origin}?split={splits[0]}'."
        )
    return dict(sorted(roles.items(), key=lambda pair: (pair[1] != TRAIN, pair[1] != VALIDATION)))


def _read(
    repository: Repository,
    layout: Layout,
    paths: list[str],
    wanted: int,
    data: Data,
    portion: Portion,
) -> tuple[Table, bool]:
    """Also say whether the unread rows were counted."""
    from headstart.data.hub.parquet import read_parquet

    label, sizes = portion.classes or data.label, repository.sizes
    data, exact = replace(data, label=label), all(path.endswith(".parquet") for path in paths)
    as_told = bool(layout.options and paths) and not (data.separator or data.header is not None)
    total = sum(sizes[path] for path in paths)
    whole = as_told or not wanted or total <= SMALL
    for opened in (paths if whole else evenly(paths, _MOST_FILES), paths):
        size = sum(sizes[path] for path in opened)
        if as_told:
            most = _most_rows(repository, wanted, total)
            loaded = as_loaded(repository, paths, layout.options, layout.features)
            table = read_file(loaded, data, most)
        elif exact and total > SMALL:
            table = read_parquet(repository, opened, wanted, label, media=portion.blanks)
        else:
            read = [
                _read_one_file(repository, path, wanted, size, data, blanks=portion.blanks)
                for path in opened
            ]
            table = stack([(None, part) for part in read], "")
        column = likely_label(table, label)
        scarce = are_scarce(table.columns.get(column or "", []), wanted)
        if (len(table) >= wanted and not scarce) or opened == paths:
            break
    rows = round((len(table) + table.rows_unread) * total / (size or 1))
    if 0 < wanted < len(table):
        table = cut_in_shares(table, wanted, column)
    return replace(table, rows_unread=rows - len(table)), exact and opened == paths


def _read_one_file(
    repository: Repository, path: str, wanted: int, total: int, data: Data, *, blanks: bool
) -> Table:
    """This file's share of `wanted` rows (0 for all), which are drawn from `total` bytes.

    It is read whole, as from a disk. Only a large JSON Lines file is sampled by range.
    """
    size = repository.sizes[path]
    by_line = path.endswith((".jsonl", ".ndjson", ".json")) and not data.encoding
    if wanted and by_line and total > _SMALL_BYTES:
        with contextlib.suppress(ValueError, RecursionError):  # its lines are not rows
            first = repository.read(path, 0, _HEAD).split(b"\n")[:-1]
            count = ceil(_STRETCHES * size / total)
            # Lines vary in length, and a stretch loses the two that its ends cut.
            lines = 1.25 * wanted * size / total / count + 2
            length = ceil(lines * len(b"\n".join(first)) / max(len(first), 1))
            if 2 * count * length < size and all(map(json.loads, first)) and length:
                parts = [repository.read(path, s, length) for s in evenly(range(size), count)]
                found = [line for part in parts for line in part.split(b"\n")[1:-1] if line.strip()]
                table = from_records(map(json.loads, found), path)
                table.rows_unread = round(len(table) * (size / (len(b"\n".join(found)) + 1) - 1))
                labels = table.columns.get(likely_label(table, data.label) or "", [None])
                # Where some rows have no label, only the whole file shows those that do.
                enough = total > _MOST_BYTES or all(map(cell_text, labels))
                if found and enough and not table.find("qas"):  # MRQA's lines hold several rows
                    return table
    most_rows = _most_rows(repository, wanted, total)
    return read_file(repository.download(path), data, most_rows, blanks=blanks)


def _most_rows(repository: Repository, wanted: int, total: int) -> int | None:
    if wanted and total > _MOST_BYTES:
        raise HeadstartError(
            f"{repository.name} cannot be fetched in parts, so a sample takes a download of "
            f"{total / 1e9:.1f} GB. Name one file in the address, or pass --max-rows 0 to read all."
        )
    return max(wanted, MOST_ROWS) if wanted else None
