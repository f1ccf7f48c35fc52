"""`compare`: score two models on the same rows."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from headstart.base import output
from headstart.base.arrays import Array
from headstart.base.errors import HeadstartError, counted, listing
from headstart.base.record import RunRecord
from headstart.base.storage import write_atomically
from headstart.comparing.fair_rows import FairRows, fair_rows
from headstart.comparing.interval import Difference, difference
from headstart.comparing.page import comparison_page
from headstart.comparing.renaming import Renaming
from headstart.comparing.result import ChangedRow, ClassChange, Comparison, ModelScore
from headstart.comparing.tallies import Answered, Tallies, class_f1, tallies_of
from headstart.data.dataset import as_data
from headstart.data.examples import Examples, Label
from headstart.data.kinds import Kind, StoredKind
from headstart.data.related import related_rows
from headstart.display.progress import Messages
from headstart.runtime.hardware import Hardware
from headstart.runtime.invocation import invocation
from headstart.serving.loading import Saved

#: With fewer unrelated rows, even one model's winning on all of them could be chance.
_FEWEST_GROUPS = 6


def compare(
    first: str | Path,
    second: str | Path,
    *,
    test: Any,
    renamed: str | Sequence[str] | Mapping[str, str] | None = None,
    out: str | Path | None = None,
    overwrite: bool = False,
    model: str | Path | None = None,
    device: str = "auto",
    workers: int | None = None,
    quiet: bool = False,
) -> Comparison:
    """Score two models on the same rows, and say whether the second is better than the first.

    Args:
        first: The earlier model, as `load` takes it.
        second: The later one. Its metric, its label column and its names for the classes hold.
        test: Labelled rows. Those that either model trained on are left out.
        renamed: The first model's classes that have another name in the second, as a dict or as
            `OLD=NEW` each. Several may have become one. The test rows may use either name.
        out: An `.html` file for the report, which quotes the test rows.
        overwrite: Replace `out` if it exists.
        model: Where the encoder is now, if the folder that they were trained from has moved.

    Example:
        >>> change = headstart.compare("run", "shipped", test="examples/app_feedback_test.csv")
    """
    asked = invocation(compare, locals())
    hardware, messages = Hardware(device, workers), Messages(quiet=quiet)
    path = None if out is None else Path(out).expanduser()
    if path and path.suffix.lower() not in (".html", ".htm"):
        raise HeadstartError(f"The report is a web page, so end --out in .html, unlike {path}.")
    names, models = [str(first), str(second)], [Saved.at(run, model) for run in (first, second)]
    kinds = [saved.manifest.kind for saved in models]
    _require_alike(names, kinds)
    renaming = Renaming(renamed, *kinds)
    inputs = [as_data(test).source, *(place for saved in models for place in saved.inputs())]
    with output.optional_file(path, overwrite=overwrite, inputs=inputs) as built:
        rows = fair_rows(test, models, names, messages)
        labelled = [name for kind in kinds for _, name in kind.marks(rows.sides[1].labels)]
        gold_names = renaming.of_labels(dict.fromkeys(labelled))
        sides = [
            Answered(kind, own.labels, _predicted(saved, own, hardware, messages), new, gold_names)
            for kind, saved, own, new in zip(
                kinds, models, rows.sides, (renaming.names, {}), strict=True
            )
        ]
        found = _comparison(names, sides, rows, messages, str(path) if path else None)
        if built:
            encoders = [saved.manifest.encoder for saved in models]
            record = RunRecord.now("compare", "", {"encoders": listing(encoders)}, {}, asked)
            write_atomically(built, comparison_page(found, record))
    return found


def _require_alike(names: list[str], kinds: list[StoredKind]) -> None:
    tasks = [f"{kind.name}, scored by {kind.metric}" for kind in kinds]
    # Of two classifiers, only one may have a positive class.
    if tasks[0] != tasks[1] and not all(kind.exclusive for kind in kinds):
        raise HeadstartError(
            f"{names[0]} is for {tasks[0]}, and {names[1]} for {tasks[1]}. "
            "Compare two models of one kind of task."
        )


def _predicted(saved: Saved, rows: Examples, hardware: Hardware, messages: Messages) -> list[Label]:
    if unread := saved.manifest.unread_warning(rows):
        messages.warn(f"{saved.folder}: {unread}")
    engine, labels = saved.engine(hardware, len(rows)), []
    with messages.bar("Predicting rows", len(rows)) as advance:
        for part in rows.in_parts():
            labels += saved.manifest.kind.decode(engine.outputs(part), part)
            advance(len(part))
    return labels


def _comparison(
    names: list[str], sides: list[Answered], rows: FairRows, messages: Messages, report: str | None
) -> Comparison:
    kind, tallies = sides[1].kind, tallies_of(*sides)
    groups = related_rows(rows.sides[1], kind.families_of_rows(rows.sides[1]))
    if (count := len(set(groups))) < _FEWEST_GROUPS:
        messages.warn(
            f"The test rows make only {counted(count, 'group')} of related texts, too few for an "
            "interval. Add other texts or, if a column made the groups, pass --group none."
        )
    known = [{side.names.get(name, name) for name in side.kind.classes} for side in sides]
    classes, models = _class_changes(tallies, known), []
    for n, (name, side) in enumerate(zip(names, sides, strict=True)):
        lacked = sorted(c.label for c in classes if c.rows and c.label not in known[n])
        others = {} if classes else side.kind.scores(side.gold, side.predicted)
        others.pop(kind.metric, None)
        if lacked := lacked if classes else side.kind.unseen(side.gold):
            messages.warn(f"Test labels that {name} lacks count as errors: {listing(lacked)}.")
        score, own = float(tallies.score(tallies.totals[n])), sorted(known[n] - known[1 - n])
        models.append(ModelScore(name, score, others, rows.learnt[n], own, lacked))
    change = difference(tallies, groups)
    return Comparison(
        models=models,
        metric=kind.metric,
        difference=change,
        better=change.low > 0,
        worse=change.high < 0,
        rows=len(groups),
        left_out=rows.left_out,
        shared_difference=_on_shared(tallies, known, kind, groups),
        classes=classes,
        fixed=_only_right(1, tallies, sides, rows),
        broken=_only_right(0, tallies, sides, rows),
        warnings=messages.warnings,
        report_file=report,
    )


def _class_changes(tallies: Tallies, known: list[set[str]]) -> list[ClassChange]:
    """List every class of the models and of the rows, the greatest loss first."""
    if not tallies.classes:
        return []
    scores = [class_f1(sums).tolist() for sums in tallies.totals]
    found = []
    for n, rows in enumerate(np.split(tallies.totals[1], 3)[1]):
        name = tallies.classes[n]
        first, second = (
            f1[n] if name in own else None for f1, own in zip(scores, known, strict=True)
        )
        change = None if first is None or second is None else second - first
        if rows or change is None:
            found.append(ClassChange(name, int(rows), first, second, change))
    return sorted(found, key=lambda entry: entry.difference or 0)


def _on_shared(
    tallies: Tallies, known: list[set[str]], kind: Kind, groups: Array
) -> Difference | None:
    if known[0] == known[1] or not (shared := known[0] & known[1]):
        return None
    fewer, rows = tallies.of_classes(shared, whole_rows=kind.exclusive)
    return difference(fewer, groups[rows]) if len(rows) else None


def _only_right(
    winner: int, tallies: Tallies, sides: list[Answered], rows: FairRows
) -> list[ChangedRow]:
    """List the rows that only this model gets right, the other's worst mistakes first."""
    numbers = np.flatnonzero(tallies.right[winner] & ~tallies.right[1 - winner]).tolist()
    found = []
    for n in sorted(
        numbers, key=lambda n: tallies.faults[winner, n] - tallies.faults[1 - winner, n]
    ):
        views = [own.take([n]) for own in rows.sides]
        first, second = (
            s.kind.in_words(s.predicted[n], v) for s, v in zip(sides, views, strict=True)
        )
        row, label = views[1], sides[1].kind.in_words(sides[1].gold[n], views[1])
        pair = row.pairs[0] if row.pairs else None
        found.append(ChangedRow(rows.positions[n], row.shown(0), pair, label, first, second))
    return found
