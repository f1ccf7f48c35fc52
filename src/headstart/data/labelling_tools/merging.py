"""From annotations to a table with one row a text and one column a question."""

from collections import defaultdict
from collections.abc import Hashable
from dataclasses import replace
from itertools import chain
from typing import Any

from headstart.base.errors import HeadstartError, counted
from headstart.data.dataset import Data
from headstart.data.kinds import KINDS
from headstart.data.kinds.guessing import kind_of_answers
from headstart.data.kinds.voting import Answer, Voting
from headstart.data.labelling_tools.annotations import UNREADABLE, Annotation, Export
from headstart.data.labels import usual_spellings
from headstart.data.table import Question, Table, cell_text, from_records


def merged(export: Export, raw: Table, data: Data) -> Table:
    by_text: dict[Hashable, list[Annotation]] = defaultdict(list)
    for annotation in export.annotations:
        by_text[annotation.key, cell_text(annotation.fields.get("split"))].append(annotation)
    texts = list(by_text.values())
    table = from_records([annotations[0].fields for annotations in texts], raw.origin)
    if texts and not table.columns:
        raise HeadstartError(f"{raw.origin} holds answers, but no texts. Export it with its texts.")
    for name in dict.fromkeys(name for each in export.annotations for name in each.answers or ()):
        given = [a.answers[name] for a in export.annotations if a.answers and name in a.answers]
        readable = [answer for answer in given if answer != UNREADABLE]
        if kind := kind_of_answers(readable, name in export.multiple, data.kind):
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


def _column(
    texts: list[list[Annotation]], name: str, kind: str, data: Data
) -> tuple[list[Any], Question]:
    cells, disputed, tied, blank = list[Any](), 0, 0, 0
    voting = KINDS[kind].voting
    for annotations in texts:
        done = [annotation for annotation in annotations if annotation.answers is not None]
        votes = _votes(done, name, voting)
        usual = usual_spellings(
            choice for vote in votes for choice in vote if isinstance(choice, str)
        )
        votes = [frozenset(usual.get(choice, choice) for choice in vote) for vote in votes]
        label = _agreed(_votes([a for a in done if a.final], name, voting) or votes, voting)
        if differ := len(set(votes)) > 1 or any(each.disputed for each in annotations):
            disputed, tied = disputed + 1, tied + (label is None)
        if voting.several and done and not (votes or differ):
            label, blank = [] if data.finished else None, blank + (not data.finished)
        cells.append(label)
    notes = []
    if disputed:
        ties = f", and {counted(tied, 'tie')} stayed unlabelled" * bool(tied)
        notes.append(f"Annotators disagree on {counted(disputed, 'row')}. {voting.rule}{ties}.")
    if blank:
        notes.append(
            f"Took {counted(blank, 'row')} with no {voting.several} as not yet labelled. "
            "If the labelling is done, pass --finished."
        )
    return cells, Question(kind, disputed, tuple(notes))


def _votes(annotations: list[Annotation], name: str, voting: Voting) -> list[Answer]:
    votes = []
    for annotation in annotations:
        silence = Answer() if annotation.complete and voting.silence_counts else None
        vote = (annotation.answers or {}).get(name, silence)
        if vote or (vote is not None and voting.several):
            votes.append(vote)
    return votes


def _agreed(votes: list[Answer], voting: Voting) -> Any:
    if not all(isinstance(choice, voting.choice) for choice in chain.from_iterable(votes)):
        return [{}]  # which the kind refuses by its row, if this question is the one to learn
    return voting.agreed(votes) if votes else None
