"""The run record: what was asked, with which versions, and what came of it."""

import platform
from dataclasses import dataclass
from datetime import UTC, datetime
from importlib.metadata import version
from typing import Any

from headstart.base.storage import Format

RECORD_FILE, REPORT_FILE = "run.json", "report.html"


@dataclass(frozen=True)
class RunRecord:
    """`work` hashes the inputs and settings, to tell a repeated run from another one.

    `invocation` is the command line, or the call from Python, where data in memory is named only
    by its type. `labelled` and `tested` hold a search's labelled texts and its test rows as hashes,
    so that none of them is suggested for labelling again.
    """

    command: str
    work: str
    created: str
    versions: dict[str, str]
    settings: dict[str, Any]
    result: dict[str, Any]
    invocation: str = ""
    labelled: str = ""
    tested: str = ""

    @classmethod
    def now(
        cls,
        command: str,
        work: str,
        settings: dict[str, Any],
        result: dict[str, Any],
        invocation: str = "",
    ) -> "RunRecord":
        versions = {name: version(name) for name in ("headstart", "torch", "transformers")}
        versions["python"] = platform.python_version()
        created = datetime.now(UTC).isoformat(timespec="seconds")
        return cls(command, work, created, versions, settings, result, invocation)


RECORD = Format("headstart run", 3, RunRecord)
