"""Prodigy: what `db-out` writes, with a task and its `answer` a line.

One proposed class gives two, such as `DELIVERY` and `not DELIVERY`. Where several were proposed, a
text has those that were accepted; with only rejections it is unlabelled, unless every class was
rejected. `ignore`, and a `reject` of choices or spans, leave it unlabelled too.

Passes over one text, each for other classes, add up. Answers to the same question are votes.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence

from headstart.base.errors import counted
from headstart.data.cells import as_list, clean_text
from headstart.data.dataset import Data
from headstart.data.kinds.spans import CHARACTERS
from headstart.data.kinds.voting import Answer
from headstart.data.labelling_tools.annotations import (
    Annotation,
    Export,
    Record,
    answer_of,
    as_mapping,
    mappings,
)
from headstart.data.labels import class_key, usual_spellings
from headstart.data.table import Table

_VOTES = {"accept": 1, "reject": -1, "ignore": 0, "": 0}
_VIEWS_WITHOUT_SPANS = ("choice", "classification", "text_input")
_OWN = {
    "answer",
    "label",
    "accept",
    "options",
    "spans",
    "tokens",
    "config",
    "meta",
    "score",
    "priority",
    "relations",
    "versions",
    "sessions",
    "view_id",
    "flagged",
    "html",
}


def read(table: Table, data: Data) -> Export | None:
    given = [class_key(clean_text(cell)) for cell in table.columns.get("answer", [])]
    asks = table.columns.keys() & {"label", "accept", "options", "spans"}
    hashed = "_input_hash" in table.columns
    if not (any(map(_VOTES.get, given)) and (hashed or (asks and {*given} <= _VOTES.keys()))):
        return None
    found, proposals, partial = [], defaultdict(list), 0
    proposed = list(map(clean_text, table.columns.get("label", [""] * len(table))))
    usual = usual_spellings(proposed)
    rows = zip(table.rows(), given, proposed, strict=True)
    tasks = [{**task, "answer": answer, "label": usual[name]} for task, answer, name in rows]
    accepted = []
    for task in tasks:
        view, spans = _view(task), mappings(task.get("spans"))
        if task["label"] and as_list(task.get("accept")) is None and "manual" not in view:
            proposals[_key(task)].append(task)
        elif view in ("ner", "spans") or (
            not (view or _options(task)) and len(spans) == 1 and spans[0].get("score") is not None
        ):
            partial += 1  # a yes or no to one span says nothing of the other words
        elif task["answer"] == "accept":
            accepted.append(task)
        found.append(Annotation(_key(task), _fields(task), None))
    found += [*_choices(accepted), *_spans(accepted)]
    classes = {task["label"] for asked in proposals.values() for task in asked}
    found += [_decided(asked, classes) for asked in proposals.values()]
    several = any(as_mapping(t.get("config")).get("choice_style") == "multiple" for t in tasks)
    notes = [
        f"Ignored {counted(partial, 'answer')} about a single span; "
        "tagging needs every span of a text, as ner.manual and ner.silver-to-gold give."
    ] * bool(partial)
    return Export("Prodigy's export", found, frozenset(["label"] * several), notes, (CHARACTERS,))


def _key(task: Record) -> Hashable:
    """Without a hash of the input, two tasks are one text if all their own fields are equal."""
    if clean_text(task.get("_input_hash")) and "text" in task:
        return clean_text(task["_input_hash"]), clean_text(task["text"])
    return repr(_fields({**task, "meta": None}))


def _fields(task: Record) -> Record:
    own = {name: cell for name, cell in task.items() if name not in _OWN and name[:1] != "_"}
    return {**as_mapping(task.get("meta")), **own}


def _is_review(task: Record) -> bool:
    return task.get("_view_id") == "review"


def _view(task: Record) -> str:
    return clean_text(task.get("view_id") or task.get("_view_id"))


def _options(task: Record) -> dict[str, str]:
    """Name each option by its id or, where that is a number, by its text."""
    given = [(option.get("id"), option.get("text")) for option in mappings(task.get("options"))]
    return {clean_text(n): clean_text((isinstance(n, int) and text) or n) for n, text in given}


def _choices(tasks: Sequence[Record]) -> Iterator[Annotation]:
    """Give each answer as a vote, with what other passes chose of the classes it did not offer."""
    votes, chosen = [], defaultdict[Hashable, set[str]](set)
    for task in tasks:
        names, given = _options(task), as_list(task.get("accept"))
        if given is not None or names:
            own = answer_of([names.get(clean_text(c), c) for c in given or ()]) or frozenset()
            votes.append((task, own, set(names.values())))
            chosen[_key(task)] |= own
    for task, own, offered in votes:
        whole = own | (chosen[_key(task)] - offered) if offered else own
        yield Annotation(_key(task), _fields(task), {"label": whole}, final=_is_review(task))


def _spans(tasks: Sequence[Record]) -> Iterator[Annotation]:
    """Join each session's passes into a vote, with others' spans of classes that it never marks."""
    work = defaultdict[Hashable, dict[tuple[str, bool], Answer]](dict)
    used, fields = defaultdict[str, set[str]](set), {}
    for task in tasks:
        # Among choices, spans only highlight what a pattern matched.
        only_choices = not _view(task) and _options(task) and task.get("spans") is None
        if not (only_choices or _view(task) in _VIEWS_WITHOUT_SPANS):
            given = [s for s in mappings(task.get("spans")) if s.get("answer") in (None, "accept")]
            who = clean_text(task.get("_annotator_id") or task.get("_session_id"))
            key, session, own = _key(task), (who, _is_review(task)), answer_of(given) or frozenset()
            work[key][session], fields[key] = work[key].get(session, own) | own, _fields(task)
            used[who] |= {span.label for span in own if span}
    for key, sessions in work.items():
        every = {span for own in sessions.values() for span in own if span}
        for (who, final), own in sessions.items():
            others = {
                span
                for span in every
                if not final and span.label not in used[who]
                if all(span.end <= s.start or s.end <= span.start for s in own if s)
            }
            yield Annotation(key, fields[key], {"spans": own | others}, final=final)


def _decided(asked: Sequence[Record], classes: set[str]) -> Annotation:
    """From the yeses and noes to the classes that were proposed for one text."""
    votes, reviews = defaultdict[str, list[int]](list), dict[str, int]()
    for task in asked:
        if vote := _VOTES.get(task["answer"]):
            votes[name := task["label"]].append(vote)
            reviews |= {name: vote} if _is_review(task) else {}
    balance = {name: reviews.get(name, sum(given)) for name, given in votes.items()}
    chosen = frozenset(name for name in balance if balance[name] > 0)
    if len(classes) == 1:
        chosen = chosen or frozenset(f"not {name}" for name in balance)
    # A no to one class of several leaves open which class it is.
    known = all(balance.values()) and (chosen or balance.keys() == classes)
    disputed = any(len(set(given)) > 1 for given in votes.values())
    answers = {"label": chosen} if known else None
    return Annotation(_key(asked[0]), _fields(asked[0]), answers, disputed=disputed)
