"""`report`: a run as one HTML file."""

from dataclasses import dataclass
from pathlib import Path

from headstart.base import output
from headstart.base.errors import HeadstartError
from headstart.base.record import RECORD, RECORD_FILE, REPORT_FILE
from headstart.base.storage import write_atomically
from headstart.display.document import Block
from headstart.display.result import Result
from headstart.research.grids.page import grid_report
from headstart.searching.page import search_report


@dataclass(frozen=True, repr=False)
class Report(Result):
    """A report that has been written. `verdict` is the sentence with which it opens.

    Example:
        >>> page.file.endswith("report.html")
        True
    """

    verdict: str
    file: str

    def _blocks(self) -> list[Block]:
        return [self.verdict, f"Wrote {self.file}."]


def report(run: str | Path, *, texts: bool = True) -> Report:
    """Write `report.html`, one file that works offline, into the folder of a search or a grid.

    Args:
        run: The `out` folder of a search, or of a grid, which need not have finished.
        texts: Whether to quote the data, as shared terms and nearest examples.

    Example:
        >>> page = headstart.report("run", texts=False)
    """
    folder = Path(run).expanduser()
    output.settle(folder)
    if not (folder / RECORD_FILE).is_file():
        raise HeadstartError(
            f"{folder} holds no {RECORD_FILE}. Give the --out folder of a search or a grid."
        )
    record = RECORD.read(folder / RECORD_FILE)
    if record.command == "search":
        verdict, page = search_report(folder, record, texts=texts)
    elif record.command == "grid":
        verdict, page = grid_report(folder, record)
    else:
        raise HeadstartError(
            f"{folder} is from `{record.command}`. Give the --out folder of a search or a grid."
        )
    with output.new_file(folder / REPORT_FILE, overwrite=True) as path:
        write_atomically(path, page)
    return Report(verdict, str(folder / REPORT_FILE))
