"""Writing files whole or not at all, and JSON documents that carry a format version."""

import contextlib
import json
import os
import uuid
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Generic, TypeVar

from pydantic import TypeAdapter, ValidationError

from headstart.base.errors import HeadstartError

T = TypeVar("T")
_PARTIAL = ".partial-"
PARTIAL_PATTERN = _PARTIAL + "[0-9a-f]" * 32
_ELSEWHERE = "choose another folder"


def partial_name(path: Path, *, fixed: bool = False) -> Path:
    """Name the place where `path` is built. A `fixed` one is the same for all its writers."""
    key = uuid.uuid5(uuid.NAMESPACE_URL, ascii(path.name)) if fixed else uuid.uuid4()
    return path.with_name(f"{_PARTIAL}{key.hex}")


def ready_to_replace(built: Path, old: Path) -> None:
    """Flush a new file to the disk, and give it the owner and permissions of any old one."""
    with built.open("rb+") as file:
        os.fsync(file.fileno())
    if old.is_file():
        found = old.stat()
        for owner in ((-1, found.st_gid), (found.st_uid, -1)):
            with contextlib.suppress(OSError, AttributeError):  # not for everyone, nor on Windows
                os.chown(built, *owner)
        built.chmod(found.st_mode & 0o777)


@contextlib.contextmanager
def writing(path: Path, elsewhere: str = _ELSEWHERE) -> Iterator[None]:
    """Turn a full disk or a missing permission into a message."""
    try:
        yield
    except OSError as error:
        final = Path(*(part for part in path.parts if not part.startswith(_PARTIAL)))
        raise HeadstartError(
            f"Cannot write {final}: {error.strerror or error}. "
            f"Free some space or {elsewhere}, then run the same command again."
        ) from error


def write_atomically(path: Path, content: bytes | str, elsewhere: str = _ELSEWHERE) -> None:
    partial = partial_name(path)
    with writing(path, elsewhere):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            partial.write_bytes(content.encode() if isinstance(content, str) else content)
            ready_to_replace(partial, path)
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)


@cache
def _adapter(schema: type) -> TypeAdapter[Any]:
    return TypeAdapter(schema)


def plain(value: object) -> Any:
    """A dataclass as JSON-ready dicts and lists; NaN becomes null."""
    schema: type = type(value)
    return json.loads(_adapter(schema).dump_json(value))


def from_plain(schema: type[T], value: Any) -> T:
    hashable: type = schema
    return _adapter(hashable).validate_python(value)


@dataclass(frozen=True)
class Format(Generic[T]):
    """A kind of JSON file that later releases must still open."""

    name: str
    version: int
    schema: type[T]

    def write(self, path: Path, value: T) -> None:
        document = {"format": self.name, "format_version": self.version, **plain(value)}
        write_atomically(path, json.dumps(document, indent=2, ensure_ascii=False) + "\n")

    def holds(self, path: Path) -> bool:
        """Whether the file says that it is of this format."""
        try:
            return bool(json.loads(path.read_bytes())["format"] == self.name)
        except (OSError, ValueError, KeyError, TypeError, RecursionError):
            return False

    def read(self, path: Path) -> T:
        try:
            document = json.loads(path.read_bytes())
        except OSError as error:
            raise HeadstartError(f"Cannot read {path}: {error.strerror}.") from error
        except (ValueError, RecursionError) as error:
            raise damaged(path, str(error)) from error
        if not isinstance(document, dict) or document.get("format") != self.name:
            raise HeadstartError(f"{path} is not a {self.name} file.")
        version = document.get("format_version")
        if not isinstance(version, int):
            raise damaged(path, "it has no format version")
        if version > self.version:
            raise HeadstartError(
                f"{path} has format version {version}, and this Headstart reads up to "
                f"{self.version}. Upgrade Headstart to open it."
            )
        try:
            return from_plain(self.schema, document)
        except ValidationError as error:
            first = error.errors()[0]
            raise damaged(path, f"{'.'.join(map(str, first['loc']))}: {first['msg']}") from error


def damaged(path: Path, cause: str) -> HeadstartError:
    return HeadstartError(f"{path} is damaged ({cause}). Restore it from a copy, or make it again.")
