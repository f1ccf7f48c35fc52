"""Writing rows so that they read back as they are."""

import io
import json
from dataclasses import replace
from pathlib import Path

from headstart.base.storage import damaged, write_atomically
from headstart.data.examples import Examples, as_label
from headstart.data.kinds import Kind

_NESTED = "label_as_json"


def write_json_lines(path: Path, rows: Examples, kind: type[Kind] = Kind) -> None:
    rows = replace(rows, originals=None)  # tags go with tokens
    columns = kind.columns(replace(rows, texts=tuple(map(rows.shown, range(len(rows))))))
    records = (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))
    write_atomically(path, "".join(json.dumps(r, ensure_ascii=False) + "\n" for r in records))


class RowFolder:
    """Sets of rows as Parquet files, each named by a hash of its content."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def put(self, rows: Examples) -> str:
        import polars as pl

        page = io.BytesIO()
        columns = Kind.columns(rows)
        if any(isinstance(label, tuple) for label in rows.labels):
            columns[_NESTED] = list(map(json.dumps, columns.pop("label")))
        pl.DataFrame(columns).write_parquet(page)
        path = self._path(rows.digest)
        if not path.is_file() or path.read_bytes() != page.getvalue():
            write_atomically(path, page.getvalue())
        return rows.digest

    def get(self, name: str) -> Examples:
        import polars as pl

        try:
            columns = pl.read_parquet(self._path(name), glob=False).to_dict(as_series=False)
        except (OSError, pl.exceptions.PolarsError) as error:
            raise damaged(self._path(name), str(error)) from error
        pairs = tuple(columns["text_pair"]) if "text_pair" in columns else None
        labels = map(json.loads, columns[_NESTED]) if _NESTED in columns else columns["label"]
        return Examples(tuple(columns["text"]), pairs, tuple(map(as_label, labels)))

    def _path(self, name: str) -> Path:
        return self._folder / f"{name}.parquet"
