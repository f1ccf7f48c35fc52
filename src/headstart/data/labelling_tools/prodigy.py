"""Prodigy: what `db-out` writes, with a task and its `answer` a line.

One proposed class gives two, such as `DELIVERY` and `not DELIVERY`. Where several were proposed, a
text has those that were accepted; with only rejections it is unlabelled, unless every class was
rejected. `ignore`, and a `reject` of choices or spans, leave it unlabelled too.
"""

from collections import defaultdict
from collections.abc import Hashable, Sequence

from headstart.base.errors import counted
from headstart.data.cells import as_list, clean_text
from headstart.data.dataset import Data
from headstart.data.labelling_tools.annotations import (
    Annotation,
    Answer,
    Export,
    Record,
    answers_of,
    as_mapping,
    mappings,
    records,
)
from headstart.data.labels import class_key, usual_spellings
from headstart.data.table import Table

_VOTES = {"accept": 1, "reject": -1, "ignore": 0, "": 0}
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
    rows = zip(records(table), given, proposed, strict=True)
    tasks = [{**task, "answer": answer, "label": usual[name]} for task, answer, name in rows]
    for task in tasks:
        answers, view = None, clean_text(task.get("view_id") or task.get("_view_id"))
        if task["label"] and as_list(task.get("accept")) is None and "manual" not in view:
            proposals[_key(task)].append(task)
        elif view == "ner":  # a yes or no to one span says nothing of the other words
            partial += 1
        elif task["answer"] == "accept":
            answers = _answers(task, view)
        found.append(Annotation(_key(task), _fields(task), answers, True, _is_review(task)))
    classes = {task["label"] for asked in proposals.values() for task in asked}
    found += [_decided(asked, classes) for asked in proposals.values()]
    several = any(as_mapping(t.get("config")).get("choice_style") == "multiple" for t in tasks)
    notes = [
        f"Ignored {counted(partial, 'answer')} about a single span; "
        "tagging needs every span of a text."
    ] * bool(partial)
    return Export("Prodigy's export", found, frozenset(["label"] * several), notes)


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


def _answers(task: Record, view: str) -> dict[str, Answer]:
    options = mappings(task.get("options"))
    names = {o["id"]: o.get("text") for o in options if isinstance(o.get("id"), int)}
    chosen = as_list(task.get("accept"))
    if chosen is not None or options:
        chosen = [names.get(c) or c if isinstance(c, int) else c for c in chosen or ()]
    # Among choices, spans only highlight what a pattern matched.
    spans = [s for s in mappings(task.get("spans")) if s.get("answer") in (None, "accept")]
    return answers_of({"label": chosen, "spans": None if view == "choice" else spans})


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
