"""The report of a search."""

from pathlib import Path

from headstart.base.errors import counted
from headstart.base.record import RECORD_FILE, RunRecord
from headstart.display.costs import Footprint, duration, footprint_table
from headstart.display.document import Cell, Number, Table
from headstart.display.page import charts
from headstart.display.page.rendering import Figure, render
from headstart.ranking.result import GAIN_HEADER, RankedSource, gain_cells
from headstart.ranking.selectors.gain import Gain
from headstart.searching import tables, wording
from headstart.searching.result import SearchResult, stored_result
from headstart.searching.wording import NO_TRANSFER, interval, points

_CHARTED_SOURCES, _MATRIX_COLUMNS = 15, 20


def search_report(folder: Path, record: RunRecord, *, texts: bool = True) -> tuple[str, str]:
    """The verdict, and the page."""
    result = stored_result(record, folder / RECORD_FILE)
    return result.verdict(), search_page(record, result, texts=texts)


def search_page(record: RunRecord, result: SearchResult, *, texts: bool) -> str:
    spent = result.cost.spent + result.cost.reused
    costs = {"This search": spent}
    bars = [spent.bar("This search")]
    if grid := result.evidence.full_grid:
        costs["The full grid (estimate)"] = grid
        bars.append(grid.bar("The full grid (estimate)", estimated=True))
    return render(
        "headstart.searching",
        "search.html",
        record,
        verdict=result.verdict(),
        quality=wording.quality(result),
        transfer=wording.transfer(result),
        speed=wording.speed(result),
        weaknesses=wording.weaknesses(result),
        next_steps=wording.next_steps(result),
        confusion_table=tables.confusions(result, _MATRIX_COLUMNS),
        coverage_table=tables.coverage(result),
        curve_chart=result.learning_curve and _curve_chart(result),
        figures=_figures(result, spent),
        warnings=result.warnings if texts else _in_place_of(result.warnings),
        result=result,
        texts=texts,
        ranked={ranked.source: ranked for ranked in result.ranking},
        ranking_chart=result.ranking and _ranking_chart(result),
        ranking_table=result.ranking and _ranking_table(result),
        trials_chart=_trials_chart(result),
        trials_table=tables.candidates(result),
        classes_table=tables.classes(result),
        credits_table=_credits_table(result),
        licence_table=_licence_table(result),
        licence_doubt=wording.licence_doubt(result),
        map_chart=_map_chart(result),
        progress_chart=_progress_chart(result),
        cost_chart=charts.Bars(bars),
        cost_table=footprint_table("Time, energy and CO2e", "work", costs),
        stage_table=result.cost.stage_table(),
        reused=result.cost.reused.seconds and duration(result.cost.reused.seconds),
        power_note=result.cost.power_note(),
    )


def _gain_tip(gain: Gain) -> list[str]:
    expected = f"Expected gain {points(gain.expected, '+')} points"
    return [expected, interval(gain.low, gain.high, "+"), f"Chance of any gain {gain.chance:.0%}"]


def _figures(result: SearchResult, spent: Footprint) -> list[Figure]:
    figures, gain, plain = [], result.gain, result.baseline_test_score
    if result.test_score is not None:
        tested = f"on {counted(result.test_rows, 'test row')}"
        figures.append(Figure(points(result.test_score), f"{result.metric} measured", tested))
    if estimate := result.estimate:
        expected = points(estimate.score), "expected from your rows"
        figures.append(Figure(*expected, interval(estimate.low, estimate.high)))
    if result.chosen and result.target.rows:
        over = f"gain over {NO_TRANSFER}"
        expected = points(gain.expected, "+"), f"expected {over}"
        figures.append(Figure(*expected, interval(gain.low, gain.high, "+")))
        if result.test_score is not None and plain is not None:
            measured = points(result.test_score - plain, "+"), f"measured {over}"
            figures.append(Figure(*measured, f"which scored {points(plain)}"))
    grid = result.evidence.full_grid
    note = f"about {duration(grid.seconds)} for the full grid" if grid else ""
    return [*figures, Figure(duration(spent.seconds), "of machine time", note)]


def _curve_chart(result: SearchResult) -> charts.Intervals:
    rows = []
    for point in result.learning_curve:
        name, scores = counted(point.rows, "label"), (point.score, point.low, point.high)
        tip = [name, f"{result.metric} {points(point.score)}", interval(point.low, point.high)]
        score, low, high = (100 * value for value in scores)
        rows.append(charts.Interval(name, score, low, high, not point.forecast, tip))
    return charts.Intervals(result.metric, rows, ["from your rows", "forecast"], gains=False)


def _ranking_chart(result: SearchResult) -> charts.Intervals:
    trained = result.tried

    def row(entry: RankedSource) -> charts.Interval:
        name, size = entry.source, entry.size
        if entry.credit:
            size += f"; licence: {entry.credit.licence}"
        if (gain := entry.gain) is None:
            tip = [name, f"Score {entry.score:.4g}", size]
            return charts.Interval(name, entry.score, None, None, name in trained, tip)
        tip = [name, *_gain_tip(gain), entry.reason or "", size]
        bounds = 100 * gain.expected, 100 * gain.low, 100 * gain.high
        return charts.Interval(name, *bounds, name in trained, tip)

    gains = result.ranking[0].gain is not None
    axis = f"Expected gain in points of {result.metric}" if gains else "The method's score"
    rows = list(map(row, result.ranking[:_CHARTED_SOURCES]))
    return charts.Intervals(axis, rows, ["tried", "not tried"], gains)


def _ranking_table(result: SearchResult) -> Table:
    numbered = list(enumerate(result.ranking, start=1))
    if result.ranking[0].gain is None:
        rows: list[list[Cell]] = [
            [n, entry.source, Number(entry.score, ".4g"), entry.rows] for n, entry in numbered
        ]
        return Table("The whole ranking", ["#", "source", "score", "rows"], rows)
    rows = [
        [n, entry.source, *gain_cells(entry.gain), entry.size, entry.reason or ""]
        for n, entry in numbered
    ]
    return Table("The whole ranking", ["#", "source", *GAIN_HEADER, "size", "why"], rows)


def _trials_chart(result: SearchResult) -> charts.Intervals:
    plain = next((t.fold_scores for t in result.trials if t.name == result.baseline), [])
    rows = []
    for trial in result.trials:
        if not (gain := trial.gain):
            continue
        role = tables.role(result, trial)
        name = f"{trial.name} ({role})" if role else trial.name
        folds = ", ".join(f"{100 * score:.1f}" for score in trial.fold_scores) or "none run"
        tip, chosen = [name, f"{result.metric} by fold: {folds}"], trial.name == result.winner
        if trial.name == result.baseline:
            rows.append(charts.Interval(name, 0, None, None, chosen, tip))
            continue
        bounds = 100 * gain.expected, 100 * gain.low, 100 * gain.high
        marks = [
            100 * (score - other) for score, other in zip(trial.fold_scores, plain, strict=False)
        ]
        rows.append(charts.Interval(name, *bounds, chosen, [*tip, *_gain_tip(gain)], marks))
    axis = f"Expected gain over {NO_TRANSFER} in points of {result.metric}"
    return charts.Intervals(axis, rows, ["chosen", "not chosen"])


def _licence_table(result: SearchResult) -> Table:
    rows = [[licence, ", ".join(names)] for licence, names in result.licences.items()]
    return Table("The licences that the model depends on", ["licence", "sources"], rows)


def _credits_table(result: SearchResult) -> Table:
    rows = [
        [ranked.source, ranked.credit.authors, ranked.credit.origin, ranked.credit.licence]
        for ranked in result.ranking
        if ranked.credit
    ]
    return Table("Authors and licences", ["source", "authors", "origin", "licence"], rows)


def _map_chart(result: SearchResult) -> charts.Scatter | None:
    if not result.evidence.task_map:
        return None
    notes = {
        ranked.source: [f"Ranked {rank} of {len(result.ranking)}"]
        for rank, ranked in enumerate(result.ranking, start=1)
    }
    return charts.map_chart(result.evidence.task_map, notes, set(result.chosen))


def _progress_chart(result: SearchResult) -> charts.Progress | None:
    if len(result.evidence.standings) < 2:
        return None

    def moment(seconds: float, name: str, score: float, folds: int) -> charts.Moment:
        scored = f"{result.metric} {100 * score:.1f} on {counted(folds, 'fold')}"
        return charts.Moment(seconds, 100 * score, [name, scored, f"After {duration(seconds)}"])

    leader = [moment(s.seconds, s.leader, s.score, s.folds) for s in result.evidence.standings]
    plain = [
        moment(s.seconds, NO_TRANSFER.capitalize(), s.baseline_score, s.folds)
        for s in result.evidence.standings
    ]
    lines = [charts.Line("the leader", leader), charts.Line(NO_TRANSFER, plain, plain=True)]
    return charts.Progress(
        f"Cross-validated {result.metric}", lines, result.evidence.seconds, steps=True
    )


def _in_place_of(warnings: list[str]) -> list[str]:
    """Only count them, as a warning may quote a row."""
    return [f"run.json has {counted(len(warnings), 'warning')}, left out here."] if warnings else []
