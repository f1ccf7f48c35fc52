"""What `search` returns."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Self

from pydantic import ValidationError

from headstart.base.errors import counted
from headstart.base.record import RunRecord
from headstart.base.storage import damaged, from_plain
from headstart.display.document import Block, Table
from headstart.display.result import Result
from headstart.searching import tables, wording
from headstart.searching.outcome import Outcome
from headstart.serving.loading import load
from headstart.serving.model import Model

_MATRIX_COLUMNS = 8


@dataclass(frozen=True, repr=False)
class SearchResult(Outcome, Result):
    """A model with its evidence and its cost. Its fields are the keys of `--json`.

    Example:
        >>> found.metric, found.estimate.low < found.estimate.high
        ('macro-F1', True)
    """

    @cached_property
    def model(self) -> Model:
        """The saved model, which is loaded at its first use."""
        return load(self.model_folder)

    def without_texts(self) -> Self:
        """Return a copy without the fields that can quote the data."""
        evidence = replace(self.evidence, fits=[])
        return replace(self, mistakes=[], suspects=[], warnings=[], evidence=evidence)

    def verdict(self) -> str:
        return wording.verdict(self)

    def _blocks(self) -> list[Block]:
        report = f" The report is {self.report_file}." if self.report_file else ""
        tried = f"{len(self.tried)}{' together' * self.tried_only_together}"
        ranked = f"Ranked {counted(len(self.ranking), 'source')} and tried {tried}. "
        compared = self.target.rows and len(self.trials) > 1
        blocks: list[Block] = [
            f"{self.verdict()} {wording.quality(self)}",
            f"{wording.transfer(self)} {wording.speed(self)}".strip(),
            *(tables.names_apart(tables.candidates(self)) if compared else ()),
            *wording.credits(self),
            wording.weaknesses(self),
            tables.classes(self),
            tables.confusions(self, _MATRIX_COLUMNS),
            tables.mistakes(self),
            tables.suspects(self),
            "Next: " + " ".join(wording.next_steps(self)),
            f"{self.target.sentence()} {self.target.on_languages(self.encoder)}".strip(),
            f"{ranked * bool(self.ranking)}The model is in {self.model_folder}.{report}",
            *self.cost.blocks(),
        ]
        return [block for block in blocks if (block.rows if isinstance(block, Table) else block)]


def stored_result(record: RunRecord, origin: Path) -> SearchResult:
    try:
        return from_plain(SearchResult, record.result)
    except ValidationError as error:
        name = ".".join(map(str, error.errors()[0]["loc"]))
        raise damaged(origin, f"result.{name} is missing or wrong") from error
