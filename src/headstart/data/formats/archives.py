"""A zip archive, read as the folder that it holds. doccano hands out its exports so."""

import zipfile
import zlib
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from headstart.base.errors import HeadstartError
from headstart.data import limits
from headstart.data.dataset import Data
from headstart.data.formats.folders import RowsOf, read_folder, visible
from headstart.data.table import Table


def read_archive(path: Path, data: Data, rows: RowsOf, *, blanks: bool) -> Table:
    with TemporaryDirectory() as scratch:
        try:
            with zipfile.ZipFile(path) as archive:
                if sum(member.file_size for member in archive.infolist()) > limits.WHOLE_BYTES:
                    limit = limits.in_bytes(limits.WHOLE_BYTES)
                    raise HeadstartError(f"{path} unpacks to over {limit}. Unpack it yourself.")
                archive.extractall(scratch)
        except (zipfile.BadZipFile, zlib.error, OSError, EOFError, RuntimeError) as error:
            raise HeadstartError(f"Cannot unpack {path} ({error}). Unpack it yourself.") from error
        folder = Path(scratch)
        while len(inside := visible(folder)) == 1 and inside[0].is_dir():
            folder = inside[0]
        try:
            return replace(read_folder(folder, data, rows, blanks=blanks), origin=str(path))
        except HeadstartError as error:
            raise HeadstartError(str(error).replace(scratch, str(path))) from error
