"""From annotations to a table with one row a text and one column a question."""

from collections import Counter, defaultdict
from collections.abc import Hashable
from dataclasses import replace
from itertools import chain
from statistics import fmean
from typing import Any

from headstart.base.errors import counted
from headstart.data.dataset import Data
from headstart.data.kinds import Classification, MultiLabel, Regression, Tagging
from headstart.data.kinds.spans import CharSpan
from headstart.data.labelling_tools.annotations import UNREADABLE, Annotation, Answer, Export
from headstart.data.labels import are_codes, are_scores, usual_spellings
from headstart.data.table import Question, Table, as_number, cell_text, from_records


def merged(export: Export, raw: Table, data: Data) -> Table:
    by_text: dict[Hashable, list[Annotation]] = defaultdict(list)
    for annotation in export.annotations:
        by_text[annotation.key, cell_text(annotation.fields.get("split"))].append(annotation)
    texts = list(by_text.values())
    table = from_records([annotations[0].fields for annotations in texts], raw.origin)
    for name in dict.fromkeys(name for each in export.annotations for name in each.answers or ()):
        given = [a.answers[name] for a in export.annotations if a.answers and name in a.answers]
        if kind := _kind(given, name in export.multiple, data.kind):
            if name in table.columns:  # imported under the question's name
                table.columns[f"imported {name}"] = table.columns[name]
            table.columns[name], asked = _column(texts, name, kind, data)
            field, control = export.targets.get(name), export.controls.get(name)
            table.questions[name] = replace(asked, field=field, units=export.units, control=control)
    notes = [*raw.notes, *export.notes]
    shared = (table.columns.keys() & raw.columns.keys()) - table.questions.keys()
    if len(table) == len(raw) and any(table.columns[n] == raw.columns[n] for n in shared - {"id"}):
        table.records = raw
    return replace(table, notes=notes, rows_unread=raw.rows_unread, export=export.name)


def _kind(given: list[Answer], multiple: bool, asked: str | None) -> str | None:
    """None for a question with no class or span in any answer."""
    chosen = list(chain.from_iterable(answer for answer in given if answer != UNREADABLE))
    if not chosen:
        return None
    if any(isinstance(choice, CharSpan) for choice in chosen):
        return Tagging.name
    if multiple or asked == MultiLabel.name or any(len(answer) > 1 for answer in given):
        return MultiLabel.name
    scores = asked == Regression.name or (
        asked is None and are_scores(chosen) and not are_codes(Counter(chosen))
    )
    numbers = scores and None not in map(as_number, chosen)
    return Regression.name if numbers else Classification.name


def _column(
    texts: list[list[Annotation]], name: str, kind: str, data: Data
) -> tuple[list[Any], Question]:
    cells, disputed, tied, blank = list[Any](), 0, 0, 0
    may_be_empty = kind in (MultiLabel.name, Tagging.name)
    for annotations in texts:
        done = [annotation for annotation in annotations if annotation.answers is not None]
        votes = _votes(done, name, kind)
        usual = usual_spellings(
            choice for vote in votes for choice in vote if isinstance(choice, str)
        )
        votes = [frozenset(usual.get(choice, choice) for choice in vote) for vote in votes]
        label = _agreed(_votes([a for a in done if a.final], name, kind) or votes, kind)
        if differ := len(set(votes)) > 1 or any(each.disputed for each in annotations):
            disputed, tied = disputed + 1, tied + (label is None)
        if may_be_empty and done and not (votes or differ):
            label, blank = [] if data.finished else None, blank + (not data.finished)
        cells.append(label)
    notes = []
    if disputed:
        rule = "Took the mean" if kind == Regression.name else "The majority decides"
        ties = f", and {counted(tied, 'tie')} stayed unlabelled" * bool(tied)
        notes.append(f"Annotators disagree on {counted(disputed, 'row')}. {rule}{ties}.")
    if blank:
        what = "span" if kind == Tagging.name else "class"
        notes.append(
            f"Took {counted(blank, 'row')} with no {what} as not yet labelled. "
            "If the labelling is done, pass --finished."
        )
    return cells, Question(kind, disputed, tuple(notes))


def _votes(annotations: list[Annotation], name: str, kind: str) -> list[Answer]:
    votes = []
    for annotation in annotations:
        silence: Answer | None = (
            frozenset() if annotation.complete and kind == Tagging.name else None
        )
        vote = (annotation.answers or {}).get(name, silence)
        if vote or (vote is not None and kind in (MultiLabel.name, Tagging.name)):
            votes.append(vote)
    return votes


def _agreed(votes: list[Answer], kind: str) -> Any:
    """One class needs the most votes; each of several classes or spans, over half of them."""
    counts = Counter[Any](chain.from_iterable(votes))
    if not votes:
        return None
    if not all(isinstance(c, CharSpan if kind == Tagging.name else str) for c in counts):
        return [{}]  # which the kind refuses by its row, if this question is the one to learn
    if kind == Regression.name:
        return fmean(as_number(score) or 0 for score in counts.elements())
    if kind == Classification.name:
        best = [name for name, count in counts.items() if count == max(counts.values())]
        return best[0] if len(best) == 1 else None
    kept = sorted(choice for choice, count in counts.items() if 2 * count > len(votes))
    kept = [choice._asdict() if kind == Tagging.name else choice for choice in kept]
    undecided = any(2 * count == len(votes) for count in counts.values())
    # Where each chose something else, "nothing" is no answer that they share.
    return None if undecided or (not kept and 2 * sum(map(bool, votes)) > len(votes)) else kept
