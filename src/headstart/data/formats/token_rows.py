"""Tables with one token a row, and a column that numbers the sentences."""

from dataclasses import replace
from itertools import groupby

from headstart.data import column_names
from headstart.data.dataset import Data
from headstart.data.kinds import Layout, may_read, schemes
from headstart.data.splits import UNLABELLED
from headstart.data.table import Table, cell_text, column_key


def may_hold_tokens(data: Data) -> bool:
    """Tell whether the options allow one token a line, which texts without labels may be too."""
    return data.kind == UNLABELLED or may_read(data.kind, Layout.TOKENS)


def sentence_column(table: Table, data: Data) -> str | None:
    """Name the column that numbers the sentences, if the table has one token a row."""
    if not may_hold_tokens(data) or table.export:
        return None
    head = {name: list(map(cell_text, cells[:1000])) for name, cells in table.columns.items()}
    names = [data.text] if isinstance(data.text, str) else [*column_names.TOKENS, "text"]
    words = next((head[name] for name in map(table.find, names) if name), [])
    if 10 * sum(" " in word or word[:2] in ("['", '["') for word in words) >= len(words):
        return None
    ids = [name for name in head if column_names.SENTENCES.fullmatch(column_key(name))]
    if any(schemes.OUTSIDE in own and schemes.scheme_of([own]) for own in head.values()):
        ids += [name for name in head if column_key(name) in ("id", "doc_id", "document_id")]
    for name in ids:
        given = set(head[name]) - {""}
        # A sample holds few tokens of any one sentence.
        repeated = table.rows_unread or 2 * len(given) <= len(words)
        if given and repeated and all(len(c.split()) < 3 and not c.isalpha() for c in given):
            return name
    return None


def by_sentence(table: Table, data: Data) -> Table:
    """Give one row a sentence, each cell a list. A blank number continues the sentence above."""
    if not (column := sentence_column(table, data)):
        return table
    last = ""
    numbers = [last := cell_text(cell) or last for cell in table.columns[column]]
    shared = [n for n in table.columns if column_names.GROUPS.fullmatch(column_key(n))]
    shared += filter(None, [table.find("split"), data.group and table.find(data.group)])
    keys = list(zip(numbers, *(table.columns[name] for name in shared), strict=True))
    runs = [list(rows) for _, rows in groupby(range(len(table)), keys.__getitem__)]

    def cell(name: str, rows: list[int]) -> object:
        own = [table.columns[name][row] for row in rows]
        return own[0] if name in (column, *shared) else own if any(map(cell_text, own)) else None

    columns = {name: [cell(name, rows) for rows in runs] for name in table.columns}
    note = f"Read one token a row, in sentences by '{column}'. If not, pass --kind classification."
    return replace(table, columns=columns, notes=[*table.notes, note], types={}, records=None)
