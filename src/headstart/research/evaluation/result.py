"""What `evaluate` returns. Field names are JSON keys."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from headstart.base.energy import WORLD
from headstart.base.errors import HeadstartError, counted, require_one_of
from headstart.display.costs import NOT_TRACKED, Footprint
from headstart.display.document import Block, Cell, Number, Table
from headstart.display.exports import FORMATS
from headstart.display.result import Result
from headstart.display.task_map import TaskMap
from headstart.research.evaluation.classes import ClassGain, ClassQuality
from headstart.research.evaluation.quality import MethodQuality
from headstart.research.evaluation.significance import Correlation
from headstart.research.grids.result import TargetGain, gains_table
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


def _numbers(style: str, *values: float | None) -> list[Cell]:
    return [Number(value, style) for value in values]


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


@dataclass(frozen=True, repr=False, kw_only=True)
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
    setting: str = ""
    relevance: str
    k: int | None
    reference: str
    gains: list[TargetGain]
    class_gains: list[ClassGain]
    classes: list[ClassQuality]
    task_map: TaskMap = field(default_factory=lambda: TaskMap("nothing", [], []))
    rankings: list[RankedPair]
    correlations: list[Correlation] = field(default_factory=list)
    representations: list[RepresentationQuality] = field(default_factory=list)
    tuned_sizes: dict[str, dict[str, dict[str, int]]] = field(default_factory=dict)
    savings: list[Savings] = field(default_factory=list)
    power: str = NOT_TRACKED
    region: str = WORLD
    warnings: list[str] = field(default_factory=list)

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

    def _definition(self) -> str:
        return f"NDCG{f'@{self.k}' if self.k else ''} with {self.relevance} relevance"

    def _methods(self) -> Table:
        rows = []
        for m in self._ranked():
            ndcg = _numbers(".3f", m.ndcg, *m.intervals.get("ndcg", (None, None)), m.p_value)
            misses = _numbers(".1f", 100 * m.regret_at_1, 100 * m.regret_at_3, m.rank_of_best)
            rows.append([m.name, *ndcg, *misses])
        title = (
            f"{self._definition()} and its 95% interval; p is against '{self.reference}', paired "
            "by target and Holm-corrected"
        )
        header = ["method", "NDCG", "low", "high", "p", "regret@1 %", "regret@3 %", "rank of best"]
        return Table(title, header, rows)

    def _paired(self) -> Table:
        rows = []
        for m in self.methods:
            if paired := m.paired:
                lead = _numbers("+.3f", paired.difference, paired.low, paired.high)
                rows.append([m.name, paired.targets, Number(paired.ndcg), *lead, Number(m.p_value)])
        title = (
            f"{self._definition()}, and its lead over '{self.reference}' with a 95% interval, on "
            "the targets that both have ranked; p is Holm-corrected"
        )
        return Table(title, ["method", "targets", "NDCG", "lead", "low", "high", "p"], rows)

    def _details(self) -> Table:
        rows = []
        for m in self._ranked():
            ndcg = _numbers(".3f", m.ndcg_at_1, m.ndcg_at_3, m.ndcg_at_5)
            lost = _numbers(".1f", m.regret_points_at_1, m.regret_points_at_3, m.regret_points_at_5)
            rows.append([m.name, *ndcg, *lost, *_numbers(".1f", m.top_1, m.top_3, m.top_5)])
        header = [f"{name}{k}" for name in ("NDCG@", "lost@", "top ") for k in (1, 3, 5)]
        title = "By depth: NDCG, regret in points, and targets whose best source is that high"
        return Table(title, ["method", *header], rows)

    def _targets(self) -> Table:
        rows, judged = [], ((m.name, t) for m in self._ranked() for t in m.targets)
        for method, t in sorted(judged, key=lambda pair: pair[1].target):
            regret = _numbers(".1f", 100 * t.regret_at_1, 100 * t.regret_at_3)
            lost = _numbers(".1f", t.regret_points_at_1, t.regret_points_at_3, t.rank_of_best)
            rows.append([t.target, method, Number(t.ndcg), *regret, *lost])
        header = ["NDCG", "regret@1 %", "regret@3 %", "lost@1", "lost@3", "rank of best"]
        return Table("By target", ["target", "method", *header], rows)

    def _gains(self) -> Table:
        return gains_table("What the best source gains", self.gains)

    def _class_gains(self) -> Table:
        rows = []
        for g in self.class_gains:
            gains = _numbers("+.1f", g.relative_gain and 100 * g.relative_gain, g.gain_points)
            rows.append([g.source_class, g.target_class, *gains, g.targets_helped, g.targets])
        title = "What the best source of each class gains, on average over the targets of each"
        return Table(title, ["sources", "targets", "gain %", "points", "helped", "of"], rows)

    def _classes(self) -> Table:
        rows: list[list[Cell]] = []
        for c in self.classes:
            in_class = (Number(c.in_class_rank_of_best, ".1f"), Number(c.in_class_ndcg))
            in_all = (Number(c.rank_of_best, ".1f"), Number(c.ndcg))
            rows.append([c.target_class, c.name, *in_class, *in_all])
        title = (
            f"Mean rank of the best source and NDCG ({self.relevance}), among the sources of the "
            "target's class and among all"
        )
        header = ["rank in class", "NDCG in class", "rank in all", "NDCG in all"]
        return Table(title, ["targets", "method", *header], rows)

    def _map(self) -> Table:
        rows = [(p.task, p.task_class, Number(p.x), Number(p.y)) for p in self.task_map.points]
        title = f"The tasks, laid out by {self.task_map.by}"
        return Table(title, ["task", "class", "x", "y"], rows)

    def _rankings(self) -> Table:
        rows = [(p.method, p.target, p.source, Number(p.score, ".4g")) for p in self.rankings]
        return Table("Each method's scores", ["method", "target", "source", "score"], rows)

    def _correlations(self) -> Table:
        rows = []
        for c in self.correlations:
            stars = sum(c.p_value is not None and c.p_value < p for p in (0.05, 0.01, 0.001))
            pooled, per_target = _numbers("+.2f", c.pooled, c.mean_per_target)
            rows.append([c.feature, pooled, "*" * stars, per_target])
        title = "Spearman with the score; stars for p below 0.05, 0.01 and 0.001 after Bonferroni"
        return Table(title, ["feature", "pooled", "stars", "mean per target"], rows)

    def _representations(self) -> Table:
        rows = []
        for r in self.representations:
            ndcg = _numbers(".3f", r.ndcg_at_1, r.ndcg_at_3, r.ndcg_at_5, r.ndcg)
            cost = r.cost.cells() if r.cost else [Number(None)] * 3
            rows.append([r.name, r.learner, *ndcg, *cost])
        title = "Each representation alone, through an untuned learner, and its cost for a target"
        header = ["NDCG@1", "NDCG@3", "NDCG@5", "NDCG", "seconds", "Wh", "g CO2e"]
        return Table(title, ["representation", "learner", *header], rows)

    def _savings(self) -> Table:
        rows: list[list[Cell]] = [
            [
                method.name,
                stop.rule,
                *_numbers(".1f", stop.sources_tried, stop.points_lost),
                *_numbers(".1f", method.selection_seconds, stop.seconds_saved),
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
