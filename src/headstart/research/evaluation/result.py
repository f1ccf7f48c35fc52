"""What `evaluate` returns. Field names are JSON keys."""

from collections.abc import Sequence
from dataclasses import dataclass

from headstart.base.errors import HeadstartError, counted, require_one_of
from headstart.display.costs import Footprint
from headstart.display.document import Block, Cell, Number, Table
from headstart.display.exports import FORMATS
from headstart.display.result import Result
from headstart.display.task_map import TaskMap
from headstart.research.evaluation.classes import ClassGain, ClassQuality
from headstart.research.evaluation.correlation import Correlation
from headstart.research.evaluation.quality import MethodQuality, Quality
from headstart.research.grids.gains import TargetGain
from headstart.research.grids.result import gains_table
from headstart.research.grids.savings import Savings

TABLES = (
    "methods",
    "paired",
    "details",
    "targets",
    "gains",
    "class-gains",
    "classes",
    "map",
    "rankings",
    "correlations",
    "representations",
    "savings",
    "curve",
)
_USUAL = ("methods", "details", "correlations", "representations", "savings")
_ACROSS_CLASSES = ("class-gains", "classes")
_DEPTHS = (1, 3, 5)


def check_rendering(format: str, tables: Sequence[str]) -> None:
    require_one_of("format", format, FORMATS)
    for name in tables:
        require_one_of("table", name, TABLES)
    if format == "csv" and len(tables) > 1:
        raise HeadstartError("A CSV file holds one table. Give --table once.")


@dataclass(frozen=True)
class RankedPair:
    """A method's own score for a pair, as `rankings` takes it back."""

    method: str
    target: str
    source: str
    score: float


@dataclass(frozen=True)
class RepresentationQuality:
    """An untuned learner on one representation's features. `cost` is a target's, from cold."""

    name: str
    learner: str
    ndcg: float
    ndcg_at_1: float
    ndcg_at_3: float
    ndcg_at_5: float
    cost: Footprint | None


@dataclass(frozen=True, repr=False)
class Evaluation(Result):
    """Selection methods against measured transfer, best first, for one setting.

    Example:
        >>> scored.setting
        '8-shot'
    """

    methods: list[MethodQuality]
    noise_ceiling: MethodQuality | None
    pairs: int
    pairs_helped: int | None
    setting: str
    relevance: str
    k: int | None
    reference: str
    gains: list[TargetGain]
    class_gains: list[ClassGain]
    classes: list[ClassQuality]
    task_map: TaskMap
    rankings: list[RankedPair]
    correlations: list[Correlation]
    representations: list[RepresentationQuality]
    tuned_sizes: dict[str, dict[str, dict[str, int]]]
    savings: list[Savings]
    power: str
    region: str
    warnings: list[str]

    def render(self, format: str = "text", tables: Sequence[str] = ()) -> str:
        """As `text`, `csv`, `markdown` or `latex`; `tables` chooses from those of `--table`."""
        check_rendering(format, tables)
        return FORMATS[format](self._blocks(tables))

    def _blocks(self, tables: Sequence[str] = ()) -> list[Block]:
        usual = _USUAL + _ACROSS_CLASSES * (len(self.class_gains) > 1)
        if len({len(method.targets) for method in self.methods}) > 1:
            usual = ("paired",)  # means over different targets cannot be compared
        drawn: list[Table] = [getattr(self, f"_{n}".replace("-", "_"))() for n in tables or usual]
        setting = f"Setting {self.setting}: " if self.setting else ""
        helped = "" if self.pairs_helped is None else f"; {self.pairs_helped:,} beat no transfer"
        opening = f"{setting}{counted(self.pairs, 'pair')} on {counted(len(self.gains), 'target')}"
        return [f"{opening}{helped}.", *(table for table in drawn if table.rows or tables)]

    def _ranked(self) -> list[MethodQuality]:
        return self.methods + ([self.noise_ceiling] if self.noise_ceiling else [])

    def _methods(self) -> Table:
        rows: list[list[Cell]] = [
            [
                method.name,
                Number(method.ndcg),
                *map(Number, method.intervals.get("ndcg", (None, None))),
                Number(method.p_value),
                *(Number(100 * share, ".1f") for share in (method.regret_at_1, method.regret_at_3)),
                Number(method.rank_of_best, ".1f"),
            ]
            for method in self._ranked()
        ]
        title = (
            f"NDCG{f'@{self.k}' if self.k else ''} with {self.relevance} relevance and its 95% "
            f"interval; p is against '{self.reference}', paired by target and Holm-corrected"
        )
        header = ["method", "NDCG", "low", "high", "p", "regret@1 %", "regret@3 %", "rank of best"]
        return Table(title, header, rows)

    def _paired(self) -> Table:
        rows: list[list[Cell]] = [
            [
                method.name,
                paired.targets,
                Number(paired.ndcg),
                *(Number(lead, "+.3f") for lead in (paired.difference, paired.low, paired.high)),
                Number(method.p_value),
            ]
            for method in self.methods
            if (paired := method.paired)
        ]
        title = (
            f"NDCG{f'@{self.k}' if self.k else ''} with {self.relevance} relevance, and its lead "
            f"over '{self.reference}' with a 95% interval, on the targets that both have ranked; "
            "p is Holm-corrected"
        )
        return Table(title, ["method", "targets", "NDCG", "lead", "low", "high", "p"], rows)

    def _details(self) -> Table:
        def cells(method: Quality, metric: str, style: str) -> list[Cell]:
            return [Number(getattr(method, f"{metric}_{k}"), style) for k in _DEPTHS]

        rows: list[list[Cell]] = [
            [
                m.name,
                *cells(m, "ndcg_at", ".3f"),
                *cells(m, "regret_points_at", ".1f"),
                *cells(m, "top", ".1f"),
            ]
            for m in self._ranked()
        ]
        header = [f"{name}{k}" for name in ("NDCG@", "lost@", "top ") for k in _DEPTHS]
        title = "By depth: NDCG, regret in points, and targets whose best source is that high"
        return Table(title, ["method", *header], rows)

    def _targets(self) -> Table:
        rows: list[list[Cell]] = [
            [
                target.target,
                method.name,
                Number(target.ndcg),
                *(Number(100 * share, ".1f") for share in (target.regret_at_1, target.regret_at_3)),
                *(Number(p, ".1f") for p in (target.regret_points_at_1, target.regret_points_at_3)),
                Number(target.rank_of_best, ".1f"),
            ]
            for method in self._ranked()
            for target in method.targets
        ]
        header = ["NDCG", "regret@1 %", "regret@3 %", "lost@1", "lost@3", "rank of best"]
        return Table(
            "By target", ["target", "method", *header], sorted(rows, key=lambda r: str(r[0]))
        )

    def _gains(self) -> Table:
        return gains_table("What the best source gains", self.gains)

    def _class_gains(self) -> Table:
        rows: list[list[Cell]] = [
            [
                gain.source_class,
                gain.target_class,
                Number(gain.relative_gain and 100 * gain.relative_gain, "+.1f"),
                Number(gain.gain_points, "+.1f"),
                gain.targets_helped,
                gain.targets,
            ]
            for gain in self.class_gains
        ]
        title = "What the best source of each class gains, on average over the targets of each"
        return Table(title, ["sources", "targets", "gain %", "points", "helped", "of"], rows)

    def _classes(self) -> Table:
        rows: list[list[Cell]] = [
            [
                by_class.target_class,
                by_class.name,
                *(Number(by_class.in_class_rank_of_best, ".1f"), Number(by_class.in_class_ndcg)),
                *(Number(by_class.rank_of_best, ".1f"), Number(by_class.ndcg)),
            ]
            for by_class in self.classes
        ]
        title = (
            f"Mean rank of the best source and NDCG ({self.relevance}), among the sources of the "
            "target's class and among all"
        )
        header = ["rank in class", "NDCG in class", "rank in all", "NDCG in all"]
        return Table(title, ["targets", "method", *header], rows)

    def _map(self) -> Table:
        rows: list[list[Cell]] = [
            [point.task, point.task_class, Number(point.x), Number(point.y)]
            for point in self.task_map.points
        ]
        return Table(
            f"The tasks, laid out by {self.task_map.by}", ["task", "class", "x", "y"], rows
        )

    def _rankings(self) -> Table:
        rows: list[list[Cell]] = [
            [pair.method, pair.target, pair.source, Number(pair.score, ".4g")]
            for pair in self.rankings
        ]
        return Table("Each method's scores", ["method", "target", "source", "score"], rows)

    def _correlations(self) -> Table:
        rows: list[list[Cell]] = [
            [
                found.feature,
                Number(found.pooled, "+.2f"),
                "*"
                * sum(found.p_value is not None and found.p_value < p for p in (0.05, 0.01, 0.001)),
                Number(found.mean_per_target, "+.2f"),
            ]
            for found in self.correlations
        ]
        title = "Spearman with the score; stars for p below 0.05, 0.01 and 0.001 after Bonferroni"
        return Table(title, ["feature", "pooled", "stars", "mean per target"], rows)

    def _representations(self) -> Table:
        rows: list[list[Cell]] = [
            [
                representation.name,
                representation.learner,
                *map(
                    Number,
                    (
                        representation.ndcg_at_1,
                        representation.ndcg_at_3,
                        representation.ndcg_at_5,
                        representation.ndcg,
                    ),
                ),
                *(representation.cost.cells() if representation.cost else [Number(None)] * 3),
            ]
            for representation in self.representations
        ]
        title = "Each representation alone, through an untuned learner, and its cost for a target"
        header = ["NDCG@1", "NDCG@3", "NDCG@5", "NDCG", "seconds", "Wh", "g CO2e"]
        return Table(title, ["representation", "learner", *header], rows)

    def _savings(self) -> Table:
        rows: list[list[Cell]] = [
            [
                method.name,
                stop.rule,
                *(Number(x, ".1f") for x in (stop.sources_tried, stop.points_lost)),
                *(Number(x, ".1f") for x in (method.selection_seconds, stop.seconds_saved)),
                Number(100 * stop.share_saved, ".0f"),
                *map(Number, (1000 * stop.kwh_saved, stop.co2e_grams_saved)),
            ]
            for method in self.savings
            for stop in method.stops
        ]
        title = (
            f"Saved a target against trying every source, net of selecting (power {self.power}; "
            f"{self.region}). The oracle stops at the best source, known only in hindsight. "
            "Past grids that a method needs are not charged"
        )
        header = ["tried", "lost", "select s", "saved s", "saved %", "Wh", "g CO2e"]
        return Table(title, ["method", "stop", *header], rows)

    def _curve(self) -> Table:
        rows: list[list[Cell]] = [
            [method.name, step.sources_tried, Number(step.seconds, ".1f"), Number(step.best_score)]
            for method in self.savings
            for step in method.curve
        ]
        title = "Best score so far against time, walking down the ranking"
        return Table(title, ["method", "sources tried", "seconds", "best score"], rows)
