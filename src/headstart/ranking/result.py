"""What `rank` returns. Field names are JSON keys."""

from dataclasses import dataclass, field

from headstart.base.errors import counted
from headstart.data.columns import Columns
from headstart.data.examples import Examples
from headstart.data.language import Languages, in_words, other_languages
from headstart.data.task import Task
from headstart.display.costs import RunCost
from headstart.display.document import Block, Cell, Number, Table
from headstart.display.result import Result
from headstart.models.encoding.checkpoint import MULTILINGUAL_MODEL
from headstart.pools.descriptions import Credit
from headstart.ranking.selectors.gain import Gain

_CREDITED = 3
#: Nobody reads more in a terminal, and drawing them would take as long as ranking them.
_SHOWN = 100


@dataclass(frozen=True)
class TargetSummary:
    """`languages` is empty for English texts, and otherwise has the share of each other one."""

    name: str
    kind: str
    columns: Columns
    rows: int
    unlabelled_rows: int
    languages: Languages = field(default_factory=dict)

    @classmethod
    def of(cls, task: Task, train: Examples) -> "TargetSummary":
        unlabelled = task.unlabelled()
        languages = other_languages(train, unlabelled)
        return cls(task.name, task.kind, task.columns, len(train), len(unlabelled), languages)

    def on_languages(self, model: str | None) -> str:
        if not self.languages:
            return ""
        why = f", so the encoder is the multilingual {model}" * (model == MULTILINGUAL_MODEL)
        return f"The texts are not all English ({in_words(self.languages)}){why}."

    def sentence(self) -> str:
        rows = [counted(self.rows, "labelled row")] * bool(self.rows)
        rows += [counted(self.unlabelled_rows, "unlabelled row")] * bool(self.unlabelled_rows)
        return f"Target {self.name}: {self.kind}, {' and '.join(rows)}; {self.columns.described()}."


@dataclass(frozen=True)
class RankedSource:
    """`rows` counts its training rows, `sampled` those scored, `shared` those in the target too.

    The default method also gives the `gain` to expect over no transfer, and a `reason`. A
    library's source always has a `credit`, and its `shared` rows could not be taken out of it.
    A published model has `megabytes`, and no rows.
    """

    source: str
    score: float
    rows: int
    sampled: int
    shared: int
    gain: Gain | None = None
    reason: str | None = None
    credit: Credit | None = None
    megabytes: float | None = None

    @property
    def size(self) -> str:
        return counted(self.rows, "row") if self.megabytes is None else f"{self.megabytes:,.0f} MB"


GAIN_HEADER = ["points", "80% low", "high", "chance %"]


def gain_cells(gain: Gain | None) -> list[Cell]:
    if gain is None:
        return [Number(None)] * len(GAIN_HEADER)
    points = (Number(100 * value, "+.1f") for value in (gain.expected, gain.low, gain.high))
    return [*points, Number(100 * gain.chance, ".0f")]


@dataclass(frozen=True, repr=False)
class Ranking(Result):
    """The sources, best first.

    Example:
        >>> best = ranked.ranking[0].source
    """

    ranking: list[RankedSource]
    target: TargetSummary
    method: str
    model: str | None
    sample: int
    seed: int
    cost: RunCost
    warnings: list[str]

    def _table(self) -> Table:
        numbered = enumerate(self.ranking[:_SHOWN], start=1)
        rows: list[list[Cell]] = []
        if self.ranking[0].gain is None:
            for n, entry in numbered:
                counts = (entry.rows, entry.sampled, entry.shared)
                rows.append([n, entry.source, Number(entry.score, ".4g"), *counts])
            return Table("", ["#", "source", "score", "rows", "sampled", "shared"], rows)
        for n, entry in numbered:
            rows.append([n, entry.source, *gain_cells(entry.gain), entry.reason or ""])
        title = "The gain to expect over no transfer, and the chance of any"
        return Table(title, ["#", "source", *GAIN_HEADER, "why"], rows)

    def _blocks(self) -> list[Block]:
        sample = (
            f"a stratified sample of up to {self.sample:,} rows a source (seed {self.seed}; "
            "change it with --sample)"
            if self.sample
            else "every row"
        )
        return [
            f"{self.target.sentence()} {self.target.on_languages(self.model)}".strip(),
            self._table(),
            *[f"These are the first {_SHOWN} of {len(self.ranking):,}; --json has them all."]
            * (len(self.ranking) > _SHOWN),
            *(
                entry.credit.sentence(entry.source)
                for entry in self.ranking[:_CREDITED]
                if entry.credit
            ),
            f"Method '{self.method}'{f' with {self.model}' if self.model else ''}, on {sample}.",
            *self.cost.blocks(),
        ]
