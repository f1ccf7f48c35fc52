"""Paragraphs and tables as Markdown, LaTeX and CSV. Users' names stay text in each.

Control and direction-changing characters show as escapes, as in the terminal and the report; JSON
and Parquet hold names unchanged. `evaluate` takes the apostrophe of a formula-like name off again.
"""

import csv
import io
import re
from collections.abc import Callable, Iterable, Sequence

from headstart.base.text import inert, printable
from headstart.display.document import Block, Cell, Table, unrounded
from headstart.display.terminal import as_text

_LATEX = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    # At the start of a row, LaTeX would take these for an argument of the line break before it.
    "[": "{[}",
    "*": "{*}",
    # These would turn into other characters, alone or as ligatures.
    '"': r"\texttt{\char34}",
    "`": r"\textasciigrave{}",
    "'": r"\textquotesingle{}",
}
_MARKDOWN = re.compile(r"[\\`*|<>\[\]&$~]|\b_|_\b|^#(?!$)|^[-+](?= )|:(?=//)")


def as_markdown(blocks: Sequence[Block]) -> str:
    def text(cell: Cell) -> str:
        return _MARKDOWN.sub(r"\\\g<0>", printable(cell))

    def table(block: Table) -> str:
        rule = ["--:" if block.is_numeric(i) else ":--" for i in range(len(block.header))]
        rows = [map(text, block.header), rule, *(map(text, row) for row in block.rows)]
        title = f"**{text(block.title)}**\n\n" if block.title else ""
        return title + "\n".join(f"| {' | '.join(row)} |" for row in rows)

    return "\n\n".join(text(block) if isinstance(block, str) else table(block) for block in blocks)


def as_latex(blocks: Sequence[Block]) -> str:
    """The tables need the booktabs package."""

    def text(cell: Cell) -> str:
        return re.sub("-(?=-)", "-{}", printable(cell).translate(str.maketrans(_LATEX)))

    def table(block: Table) -> str:
        columns = "".join("r" if block.is_numeric(i) else "l" for i in range(len(block.header)))
        header, *rows = (" & ".join(map(text, row)) + r" \\" for row in (block.header, *block.rows))
        lines = [
            r"\begin{table}\centering",
            rf"\caption{{{text(block.title)}}}",
            rf"\begin{{tabular}}{{{columns}}}",
            *(r"\toprule", header, r"\midrule", *rows, r"\bottomrule"),
            r"\end{tabular}",
            r"\end{table}",
        ]
        return "\n".join(lines)

    return "\n\n".join(f"% {printable(b)}" if isinstance(b, str) else table(b) for b in blocks)


def as_csv(blocks: Sequence[Block]) -> str:
    """The first table only, unrounded, so that the output is one valid CSV file."""
    table = next(block for block in blocks if isinstance(block, Table))
    return spreadsheet(map(unrounded, row) for row in (table.header, *table.rows)).rstrip("\n")


def spreadsheet(rows: Iterable[Iterable[object]]) -> str:
    """CSV in which a name that starts like a formula has an apostrophe before it."""

    def written(cell: object) -> object:
        return inert(printable(cell)) if isinstance(cell, str) else cell

    page = io.StringIO()
    csv.writer(page, lineterminator="\n").writerows(map(written, row) for row in rows)
    return page.getvalue()


FORMATS: dict[str, Callable[[Sequence[Block]], str]] = {
    "text": as_text,
    "csv": as_csv,
    "markdown": as_markdown,
    "latex": as_latex,
}
