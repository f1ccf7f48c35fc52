"""A file's bytes and text: unpacked, decoded and held to the limits, whole or as a stream.

UTF-16 is known by its byte-order mark. Most other encodings would pass for Windows-1252, so a
warning quotes a few letters to check.
"""

import contextlib
import gzip
import io
import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import IO, cast

import charset_normalizer

from headstart.base.errors import HeadstartError
from headstart.data import limits
from headstart.data.dataset import Data

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_JUDGED_BYTES, _HEAD_CHARACTERS, _BLOCK = 1 << 25, 200_000, 1 << 20
_NOT_ASCII = re.compile(r"[^\x00-\x7f]")
_NO_OPTIONS = Data(None)


@dataclass
class Content:
    """`most_rows` is how many rows a reader need keep, and None if it must keep them all.

    With `blanks`, every row is to be answered, so a reader keeps the blank ones. With `part_rows`,
    one that can gives a table for each run of that many.
    """

    source: Path
    origin: str
    encoding: str | None = None
    options: Data = _NO_OPTIONS
    most_rows: int | None = None
    blanks: bool = False
    part_rows: int | None = None
    #: What reading had to assume of the whole file. Its first table gets these.
    notes: list[str] = field(default_factory=list)

    @property
    def packed(self) -> bool:
        return self.source.name.lower().endswith(".gz")

    @contextlib.contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        with self._stored() as file:
            yield cast(IO[bytes], gzip.GzipFile(fileobj=file)) if self.packed else file

    def check_size(self) -> None:
        """Unpacks only for as long as the file swells as no real text does."""
        with self._stored() as file:
            if file.seek(0, io.SEEK_END) > limits.FILE_BYTES:
                raise self._too_large()
            file.seek(0)
            unpacked = gzip.GzipFile(fileobj=file)
            while self.packed and unpacked.read(_BLOCK) and _swells(unpacked.tell(), file.tell()):
                self._check_packing(unpacked.tell(), file.tell())

    def require_whole(self, limit: int | None = None) -> None:
        limit = limit or limits.WHOLE_BYTES
        with self.open() as file:
            # Seeking in a packed file unpacks up to there, and stops at its end.
            size = file.seek(limit + 1) if self.packed else file.seek(0, io.SEEK_END)
        if size > limit:
            raise HeadstartError(
                f"{self.origin} must be read whole here, and is over the limit of "
                f"{limits.in_bytes(limit)} for that. Cut it into smaller files. A larger source "
                "is sampled if it is CSV, TSV, JSON Lines or Parquet."
            )

    def whole(self) -> bytes:
        self.require_whole()
        with self.open() as file:
            return file.read()

    def text(self, limit: int | None = None) -> str:
        """With every line ending as a newline."""
        self.require_whole(limit)
        with self._decoded() as file:
            return file.read().removeprefix("\ufeff")

    @cached_property
    def head(self) -> str:
        """The start of the text, from which to tell its layout."""
        with self._decoded() as file:
            head = file.read(_HEAD_CHARACTERS).removeprefix("\ufeff")
            if self.encoding is None and "\0" in head:
                raise HeadstartError(
                    f"{self.origin} holds zero bytes, which text does not. If it is a workbook or "
                    "an archive, give it the right suffix or unpack it. If it is text, name its "
                    "encoding, such as --encoding utf-16-le or utf-8."
                )
            return head.rpartition("\n")[0] or head if file.read(1) else head

    def blocks(self, *, exact: bool = False) -> Iterator[str]:
        """The text in runs of whole lines, which end as in the file only if `exact`."""
        if self.most_rows is None and self.part_rows is None:
            self.require_whole()
        with self._decoded("" if exact else None) as file:
            while block := file.read(_BLOCK):
                rest = file.readline(limits.LINE_CHARACTERS)
                if len(rest) == limits.LINE_CHARACTERS:
                    raise HeadstartError(
                        f"{self.origin} has a line over the limit of "
                        f"{limits.LINE_CHARACTERS:,} characters. Save it as one row a line."
                    )
                self._check_packing(cast(IO[bytes], file.buffer).tell(), self.source.stat().st_size)
                # Files that were joined end to end have a byte-order mark at each seam.
                yield (block + rest).removeprefix("\ufeff").replace("\n\ufeff", "\n")

    def lines(self, *, exact: bool = False) -> Iterator[str]:
        return chain.from_iterable(io.StringIO(text, "") for text in self.blocks(exact=exact))

    @contextlib.contextmanager
    def _stored(self) -> Iterator[IO[bytes]]:
        try:
            with self.source.open("rb") as file:
                yield file
        except FileNotFoundError as error:
            raise HeadstartError(
                f"There is no file or folder {self.source}. Check the path."
            ) from error
        except (OSError, EOFError, zlib.error) as error:
            raise HeadstartError(f"Cannot read {self.origin}: {error}.") from error

    @contextlib.contextmanager
    def _decoded(self, newline: str | None = None) -> Iterator[io.TextIOWrapper]:
        encoding = self.encoding or self._found_encoding
        with self.open() as file:
            try:
                with io.TextIOWrapper(file, encoding, newline=newline) as text:
                    yield text
            except (LookupError, UnicodeError) as error:
                raise HeadstartError(
                    f"Cannot read {self.origin} as {encoding}: {error}. "
                    "Name another encoding, such as --encoding cp1252."
                ) from error

    @cached_property
    def _found_encoding(self) -> str:
        with self.open() as file:
            raw = file.read(_JUDGED_BYTES)
        if len(raw) == _JUDGED_BYTES:
            end = max(raw.rfind(b"\n"), raw.rfind(b"\r"), raw.rfind(b" "))
            raw = raw[: end + end % 2]  # between two characters, in any of the encodings
        # With one byte to judge by its looks, the first encoding that fits all the bytes wins. By
        # their looks, real texts in UTF-8 pass for Windows-1252.
        match = charset_normalizer.from_bytes(
            raw,
            steps=1,
            chunk_size=1,
            threshold=100,
            cp_isolation=_ENCODINGS,
            preemptive_behaviour=False,
        ).best()
        if match is None:
            raise HeadstartError(
                f"{self.origin} is not text in UTF-8, UTF-16 or Windows-1252. "
                "Name its encoding with --encoding."
            )
        if match.encoding == "cp1252" and (odd := _NOT_ASCII.search(str(match))):
            near = " ".join(odd.string[max(odd.start() - 8, 0) : odd.end() + 12].split())
            self.notes.append(
                f"Read as Windows-1252. If '{near}' looks wrong, name another with --encoding."
            )
        return match.encoding

    def _check_packing(self, unpacked: int, stored: int) -> None:
        if unpacked > limits.FILE_BYTES:
            raise self._too_large()
        if unpacked > limits.UNPACKED_BYTES and _swells(unpacked, stored):
            raise HeadstartError(
                f"{self.origin} unpacks to over {limits.in_bytes(limits.UNPACKED_BYTES)} and over "
                f"{limits.PACKING} times its size, which is the limit. If it is sound, unpack it."
            )

    def _too_large(self) -> HeadstartError:
        return HeadstartError(
            f"{self.origin} is over the limit of {limits.in_bytes(limits.FILE_BYTES)} for a file. "
            "Give a sample of its rows."
        )


def _swells(unpacked: int, stored: int) -> bool:
    # A decompressor reads ahead, so the first blocks seem less packed than they are.
    return unpacked > limits.PACKING * (stored - (1 << 18))
