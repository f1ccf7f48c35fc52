"""What `index` returns. Field names are JSON keys."""

from dataclasses import dataclass

from headstart.base.errors import counted
from headstart.display.costs import RunCost
from headstart.display.document import Block, Cell, Number, Table
from headstart.display.result import Result
from headstart.pools.descriptions import Credit


@dataclass(frozen=True)
class Indexed:
    """`adapter_rows` counts those that its adapter was trained on, and is None without one."""

    source: str
    kind: str
    rows: int
    adapter_rows: int | None
    credit: Credit


@dataclass(frozen=True, repr=False)
class IndexResult(Result):
    """All that the library now holds; `added` names what this run put there.

    `shared_start` names the sources that one adapter has learnt from together.

    Example:
        >>> "news_topics" in library.added
        True
    """

    folder: str
    model: str
    sources: list[Indexed]
    added: list[str]
    shared_start: list[str]
    bytes: int
    cost: RunCost
    warnings: list[str]

    def _blocks(self) -> list[Block]:
        rows: list[list[Cell]] = [
            [s.source, s.kind, s.rows, Number(s.adapter_rows, ",d"), s.credit.licence]
            for s in self.sources
        ]
        return [
            f"The library in {self.folder} holds {counted(len(rows), 'source')} for {self.model}, "
            f"in {self.bytes / 1e6:,.1f} MB; this run added {len(self.added)}. Give it to --pool.",
            Table("", ["source", "kind", "rows", "adapter's rows", "licence"], rows),
            *self.cost.blocks(),
        ]
