"""Content hashes, for cache keys and for telling one run from another."""

import dataclasses
import hashlib
import json
from pathlib import Path
from typing import Any


def digest(*parts: object) -> str:
    """Hash JSON-like values and dataclasses; the same in every process and on every machine."""
    text = json.dumps(parts, default=_fields, sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def cache_key(*parts: object) -> str:
    """A digest of every field that takes part in equality, at any depth.

    A value that is large, or that is bound to one machine, stands in by its `cache_identity`.
    """

    def identity(value: Any) -> object:
        return getattr(value, "cache_identity", None) or list(_fields(value).values())

    return digest(json.dumps(parts, default=identity, sort_keys=True))


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]


def _fields(value: Any) -> dict[str, Any]:
    compared = (field.name for field in dataclasses.fields(value) if field.compare)
    return {name: getattr(value, name) for name in compared}
