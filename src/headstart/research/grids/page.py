"""The report of a grid."""

from collections import defaultdict
from collections.abc import Sequence
from operator import attrgetter
from pathlib import Path
from statistics import fmean, stdev

from headstart.base.cost import Ledger, total
from headstart.base.energy import WORLD, carbon_intensity
from headstart.base.errors import counted, listing
from headstart.base.record import RunRecord
from headstart.display.costs import (
    Footprint,
    RunCost,
    duration,
)
from headstart.display.document import Cell, Number, Table
from headstart.display.page import charts
from headstart.display.page.rendering import Figure, render
from headstart.display.task_map import TARGET
from headstart.research.grids.folder import GridFolder, current, measurements, work_done
from headstart.research.grids.rankings import RANDOM, STATIC_PRIOR, baselines
from headstart.research.grids.result import gain_of
from headstart.research.grids.savings import PairCosts, Savings, pair_costs, savings
from headstart.research.grids.scores import BASELINE, TargetScores, gather
from headstart.research.grids.task_map import task_classes, task_map

_CHARTED_SOURCES, _MOST_MAPPED, _TRIED = 20, 60, 3
_ORDERS = {STATIC_PRIOR: "best on other targets first", RANDOM: "in random order"}


def grid_report(folder: Path, record: RunRecord) -> tuple[str, str]:
    """The verdict, and the page. Both come from the cells, as a stopped grid records no result."""
    grid = GridFolder(folder)
    tasks, warnings = grid.tasks(), list(record.result.get("warnings", []))
    cells = current(grid.cells().values(), tasks)
    if missing := set(tasks.planned) - {cell.place for cell in cells}:
        left = f"{len(missing):,} of {counted(len(tasks.planned), 'cell')}"
        warnings.insert(0, f"The grid is not finished: {left} still to measure.")
    ledger = Ledger()
    for _, stages in work_done(cells):
        ledger.book(stages)
    cost = RunCost.of(ledger, record.result.get("cost", {}).get("region", WORLD))
    every, views = [], []
    for setting, found in measurements(cells, tasks).items():
        targets = gather(found, BASELINE, str(folder))
        if lacking := [target.name for target in targets if target.baseline is None]:
            warnings.append(f"Left out, with no baseline in {setting}: {listing(lacking)}.")
        if targets := [target for target in targets if target.baseline is not None]:
            costs = pair_costs([cell for cell in cells if cell.place.setting == setting])
            views.append(_view(setting, targets, costs, cost.region))
            every += targets
    header = ["source", "target", "setting", "seed"]
    failures = [[*attrgetter(*header)(cell.place), cell.failure] for cell in cells if cell.failure]
    verdict = _verdict(every)
    return verdict, render(
        "headstart.research.grids",
        "grid.html",
        record,
        verdict=verdict,
        figures=_figures(every, len(views), cost.spent.seconds) if every else [],
        warnings=warnings,
        name=folder.resolve().name,
        views=views,
        failures_table=Table("Cells that failed", [*header, "cause"], failures),
        whole=cost.spent.bar("").label,
        stage_table=cost.stage_table(),
        power_note=cost.power_note(),
    )


def _verdict(targets: Sequence[TargetScores]) -> str:
    if not targets:
        return "No source has a score to compare with no transfer."
    gains = [gain for target in targets for gain in target.gains]
    if not (helped := sum(gain > 0 for gain in gains)):
        return f"No source beat no transfer, in {counted(len(gains), 'pair')} measured."
    source, source_gains = next(iter(_by_source(targets).items()))
    return (
        f"Transfer helped in {helped:,} of {counted(len(gains), 'pair')}, and {source} was the "
        f"best source, at {fmean(source_gains):+.1f} points on average."
    )


def _by_source(targets: Sequence[TargetScores]) -> dict[str, list[float]]:
    """Each source's gains in points, the best on average first."""
    gains = defaultdict(list)
    for target in targets:
        for source, gain in target.by_source(target.gains).items():
            gains[source].append(100 * gain)
    return dict(sorted(gains.items(), key=lambda item: -fmean(item[1])))


def _figures(targets: Sequence[TargetScores], settings: int, seconds: float) -> list[Figure]:
    typical = fmean(100 * target.gains.mean() for target in targets)
    best = fmean(100 * target.gains.max() for target in targets)
    seeds = counted(max(len(target.by_seed) for target in targets), "seed")
    size = f"{len(_by_source(targets))} × {len({target.name for target in targets})}"
    return [
        Figure(size, "sources by targets", f"{seeds}, {counted(settings, 'setting')}"),
        Figure(f"{typical:+.1f}", "points from any source", "the mean of all pairs"),
        Figure(f"{best:+.1f}", "points from the best", "by target, with hindsight"),
        Figure(duration(seconds), "of machine time", "for the whole grid"),
    ]


def _view(
    setting: str, targets: Sequence[TargetScores], costs: PairCosts, region: str
) -> dict[str, object]:
    gains, orders = _by_source(targets), reversed(baselines(targets))
    walks = [savings(order, targets, costs, carbon_intensity(region)) for order in orders]
    intervals = [_interval(source, source_gains) for source, source_gains in gains.items()]
    axis = "Mean gain over no transfer in points"
    return {
        "name": setting,
        "verdict": _verdict(targets),
        "ranking_chart": charts.Intervals(axis, intervals[:_CHARTED_SOURCES], []),
        "ranking_table": _ranking_table(intervals, gains),
        "heat_map": _heat_map(targets, list(gains)),
        "targets_table": _targets_table(targets),
        "map_chart": _map_chart(targets),
        "progress_chart": _progress_chart(targets, walks) if len(gains) > 1 else None,
        "cost_chart": _cost_chart(targets, costs, walks, region) if len(gains) > _TRIED else None,
    }


def _interval(source: str, gains: list[float]) -> charts.Interval:
    """Student's 80% interval for the mean over targets."""
    from scipy.special import stdtrit

    mean, count = fmean(gains), len(gains)
    helped = f"Helps {sum(gain > 0 for gain in gains)} of {counted(count, 'target')}"
    tip = [source, f"Mean gain {mean:+.1f} points", helped]
    if count < 2:
        return charts.Interval(source, mean, None, None, True, tip)
    reach = float(stdtrit(count - 1, 0.9)) * stdev(gains) / count**0.5
    tip.append(f"80% interval {mean - reach:+.1f} to {mean + reach:+.1f}")
    return charts.Interval(source, mean, mean - reach, mean + reach, True, tip)


def _ranking_table(intervals: list[charts.Interval], gains: dict[str, list[float]]) -> Table:
    rows: list[list[Cell]] = []
    for rank, row in enumerate(intervals, start=1):
        own = gains[row.name]
        points = (Number(n, "+.1f") for n in (row.value, row.low, row.high, min(own), max(own)))
        rows.append([rank, row.name, *points, sum(gain > 0 for gain in own), len(own)])
    header = ["#", "source", "points", "80% low", "high", "worst", "best", "helps", "of"]
    return Table("The whole ranking", header, rows)


def _heat_map(targets: Sequence[TargetScores], sources: list[str]) -> charts.HeatMap:
    patches = []
    for target in targets:
        for column, source in enumerate(target.sources):
            score, gain = (100 * float(values[column]) for values in (target.scores, target.gains))
            tip = [f"{source} → {target.name}", f"{score:.1f}, against {score - gain:.1f} without"]
            if len(target.by_seed) > 1:
                by_seed = (f"{100 * each:.1f}" for each in target.by_seed[:, column])
                tip.append(f"By seed: {', '.join(by_seed)}")
            best = bool(column == target.scores.argmax()) and gain > 0
            patches.append(charts.Patch(source, target.name, gain, best, tip))
    names = [target.name for target in targets]
    return charts.HeatMap("Gain over no transfer in points", sources, names, patches)


def _targets_table(targets: Sequence[TargetScores]) -> Table:
    def percent(score: float | None) -> Number:
        return Number(score and 100 * score, ".1f")

    rows: list[list[Cell]] = [
        [
            gain.target,
            percent(gain.trivial_score),
            percent(gain.baseline),
            percent(gain.best_score),
            Number(gain.gain_points, "+.1f"),
            gain.best_source,
            Number(gain.sources_helping, "d"),
            gain.sources,
        ]
        for gain in map(gain_of, targets)
    ]
    header = ["target", "trivial", "no transfer", "best", "points", "best source", "helping", "of"]
    return Table("Each target's best source", header, rows)


def _map_chart(targets: Sequence[TargetScores]) -> charts.Scatter | None:
    classes = task_classes(targets)
    if len(targets) < 2 or not 3 <= len(classes) <= _MOST_MAPPED:
        return None
    scores = {target.name: target.by_source(target.scores) for target in targets}
    if len(scores) < len(classes):  # where every task is a target, marking them would say nothing
        classes |= dict.fromkeys(scores, TARGET)
    return charts.map_chart(task_map("measured transfer", scores, classes, seed=0), {}, set())


def _progress_chart(targets: Sequence[TargetScores], walks: list[Savings]) -> charts.Progress:
    plain = fmean(100 * (target.baseline or 0) for target in targets)
    lines = []
    for walk in walks:
        moments = []
        for step in walk.curve:
            tried = f"{counted(step.sources_tried, 'source')}, {_ORDERS[walk.name]}"
            score = 100 * step.best_score
            tip = [tried, f"Best score {score:.1f}", f"After {duration(step.seconds)}"]
            moments.append(charts.Moment(step.seconds, score, tip))
        lines.append(charts.Line(_ORDERS[walk.name], moments))
    level = charts.Moment(0, plain, ["No transfer", f"Score {plain:.1f}"])
    lines.append(charts.Line("no transfer", [level], plain=True))
    return charts.Progress("Best score so far", lines, walks[0].grid_seconds, steps=False)


def _cost_chart(
    targets: Sequence[TargetScores], costs: PairCosts, walks: list[Savings], region: str
) -> charts.Bars:
    pairs = (costs[target.name][source] for target in targets for source in target.sources)
    whole = Footprint.of(total(pairs) * (1 / len(targets)), region)
    bars = [whole.bar("Every source: the full grid")]
    for walk in walks:
        stop = next(stop for stop in walk.stops if stop.rule == f"top {_TRIED}")
        cost = Footprint(
            whole.seconds - stop.seconds_saved,
            whole.kwh - stop.kwh_saved,
            whole.co2e_grams - stop.co2e_grams_saved,
        )
        name = f"{_TRIED} sources, {_ORDERS[walk.name]}: loses {stop.points_lost:.1f} points"
        bars.append(cost.bar(name))
    return charts.Bars(bars)
