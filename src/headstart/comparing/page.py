"""The report of a comparison."""

from headstart.base.record import RunRecord
from headstart.comparing.result import Comparison, interval_in_words
from headstart.display.page import charts
from headstart.display.page.rendering import Figure, render

_CHARTED_CLASSES, _QUOTED_ROWS = 20, 200


def comparison_page(found: Comparison, record: RunRecord) -> str:
    change = found.difference
    figures = [Figure(f"{100 * change.score:+.1f}", "points", interval_in_words(change))]
    figures += [Figure(f"{100 * m.score:.1f}", m.name, found.metric) for m in found.models]
    return render(
        "headstart.comparing",
        "comparison.html",
        record,
        verdict=found.verdict(),
        figures=figures,
        warnings=found.warnings,
        result=found,
        chart=_chart(found),
        quoted=_QUOTED_ROWS,
    )


def _chart(found: Comparison) -> charts.Intervals:
    """Chart the difference, and under it the classes that changed most."""
    wholes = {"all": found.difference, "shared classes": found.shared_difference}
    rows = [
        charts.Interval(
            name, 100 * d.score, 100 * d.low, 100 * d.high, True, [interval_in_words(d)]
        )
        for name, d in wholes.items()
        if d
    ]
    changes = [(100 * c.difference, c.label) for c in found.classes if c.difference]
    for points, name in sorted(sorted(changes, key=lambda c: -abs(c[0]))[:_CHARTED_CLASSES]):
        rows.append(charts.Interval(name, points, None, None, False, [name, f"F1 {points:+.1f}"]))
    return charts.Intervals("change, in points", rows, [found.metric, "a class's F1"])
