"""Which files of a folder Headstart wrote. Every other file there is the user's.

The record of a run or of an export lists them under `files`. For a record without that list, they
are those that its command wrote in the releases that kept none.
"""

import json
import os
import re
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

from headstart.base.record import RECORD_FILE, REPORT_FILE

MANIFEST_FILE = "headstart.json"
RECORDS = (RECORD_FILE, MANIFEST_FILE)

_ENCODER = (
    r"(config|modules|(sentence_\w+|tokenizer|data)_config|config_sentence_transformers|tokenizer|vocab"
    r"|special_tokens_map|added_tokens)\.json|(vocab|merges)\.txt|bpe\.codes|chat_template\.jinja"
    r"|(spiece|spm|sentencepiece(\.bpe)?|tokenizer)\.model|(source|target)\.spm"
    r"|\w+_(Pooling|Normalize|Dense)/(config\.json|model\.safetensors|pytorch_model\.bin)"
    r"|(pytorch_)?model(-\d+-of-\d+)?\.(safetensors|bin)(\.index\.json)?"
)
_MODEL = (
    r"(members/\d+/)?(headstart\.json|README\.md|head\.safetensors"
    rf"|tuned/(adapter(_model)?\.safetensors|adapter_config\.json|README\.md|{_ENCODER}))"
)
_ONNX = r"headstart\.json|README\.md|model\.onnx|(tokenizer|labels)\.json"
_PIPELINE = r"(tokenizer_)?config\.json|modeling_headstart\.py"
_GRID = r"(scores|costs|failures)\.csv|tasks\.json|cells/\w+\.json|rows/\w+\.parquet"


def files_in(folder: Path) -> Iterator[str]:
    """List the files at any depth, relative to `folder`. No link to a folder is followed."""
    for parent, _, names in os.walk(folder):
        yield from (Path(parent, name).relative_to(folder).as_posix() for name in names)


def list_files(folder: Path) -> list[str]:
    """Add to the record of a newly built folder the names of all its files; give its own name."""
    records = [name for name in RECORDS if (folder / name).is_file()]
    for name in records:
        record = json.loads((folder / name).read_bytes()) | {"files": sorted(files_in(folder))}
        (folder / name).write_text(json.dumps(record, indent=2, ensure_ascii=False) + "\n", "utf-8")
    return records


def written_in(folder: Path, records: Collection[str] = RECORDS) -> set[str]:
    """Find the files of the run or the export that `folder` holds, if it holds one."""
    found = [folder / name for name in records if (folder / name).is_file()]
    names = list(files_in(folder)) if found else []
    return {name for path in found for name in written_among(names, path)}


def written_among(names: Collection[str], record_file: Path) -> set[str]:
    """Pick those of a folder's file names that its record accounts for."""
    try:
        record = json.loads(record_file.read_bytes())
        if not record["format"].startswith("headstart "):
            return set()
        # `report` may add its page to a run later.
        always = [RECORD_FILE, REPORT_FILE] if record.get("command") in ("search", "grid") else []
        listed = record.get("files") or filter(
            re.compile(_unlisted(record, names)).fullmatch, names
        )
        return {*always, *listed} & set(names)
    except (OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return set()


def _unlisted(record: dict[str, Any], names: Collection[str]) -> str:
    """Give the pattern of the files that belong to a record with no list."""
    if record.get("graph"):
        return f"{_ONNX}|{_PIPELINE}" if "modeling_headstart.py" in names else _ONNX
    if record.get("carried_encoder"):
        return rf"{_MODEL}|encoder/({_ENCODER})"
    if record.get("command") == "split":
        tasks = "|".join(re.escape(task["name"]) for task in record["result"]["tasks"])
        both = rf"(sources|targets)/({tasks})/(task\.toml|train\.jsonl)"
        return rf"run\.json|{both}|targets/({tasks})/(test|unlabelled)\.jsonl"
    return {"search": f"model/{_MODEL}", "grid": _GRID}.get(record.get("command", ""), "")
