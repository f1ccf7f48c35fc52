"""Writing rows so that they read back as they are."""

import io
import json
from pathlib import Path

from headstart.base.storage import damaged, write_atomically
from headstart.tasks.examples import Examples


def _columns(rows: Examples) -> dict[str, list[object]]:
    pairs = {} if rows.pairs is None else {"text_pair": list[object](rows.pairs)}
    return {"text": list(rows.texts), **pairs, "label": list(rows.labels)}


def write_json_lines(path: Path, rows: Examples) -> None:
    columns = _columns(rows)
    records = (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))
    write_atomically(path, "".join(json.dumps(r, ensure_ascii=False) + "\n" for r in records))


class RowFolder:
    """Sets of rows as Parquet files, each named by a hash of its content."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def put(self, rows: Examples) -> str:
        import polars as pl

        page = io.BytesIO()
        pl.DataFrame(_columns(rows)).write_parquet(page)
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
        return Examples(tuple(columns["text"]), pairs, tuple(columns["label"]))

    def _path(self, name: str) -> Path:
        return self._folder / f"{name}.parquet"
