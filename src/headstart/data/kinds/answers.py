"""From answer cells, in their many layouts, to answers that point into their context.

An answer that is not at its offset moves to its nearest occurrence, and a question with no answer
in its context is left unlabelled; a note counts both. A whole split of empty answers is taken as
withheld.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Mapping
from typing import Any

from headstart.base.errors import HeadstartError, counted
from headstart.data.cells import Cells, as_list, clean_text, encodable, unpacked
from headstart.data.examples import Examples, Label
from headstart.data.table import as_number, cell_text

#: The start of an answer that is right but is not in the context, and so is only scored against.
ABSENT = -1
Answer = tuple[str, int]


def read_questions(cells: Cells) -> tuple[Examples, list[str]]:
    """A label is a tuple of answers, the one to train on first; it is empty if there is none."""
    if cells.pairs is None:
        raise HeadstartError(
            f"{cells.origin} needs a question and a context for each row. "
            "Name their columns with --text and --text-pair."
        )
    rows = cells.examples([None] * len(cells.texts))
    # Untrimmed, since offsets count from a context's very first character.
    contexts = tuple(
        encodable(cell) if isinstance(cell, str) and text else text
        for cell, text in zip(cells.pairs, rows.last_texts, strict=True)
    )
    labels: list[Label] = []
    events: Counter[str] = Counter()
    for row, (context, cell) in enumerate(zip(contexts, cells.labels, strict=True)):
        try:
            given = _given(cell, cells.starts[row] if cells.starts else None, context)
        except (KeyError, TypeError, ValueError) as error:
            raise HeadstartError(
                f"Cannot read the answers in row {row + 1} of {cells.origin}. Write them as "
                '{"text": ["..."], "answer_start": [0]}.'
            ) from error
        labels.append(None if given is None else _located(given, context, events))
    notes = {
        "moved": "Realigned {} whose offset did not match its text.",
        "lost": "Left {} unlabelled: no answer to it is in its context.",
    }
    nouns = {"moved": "answer", "lost": "question"}
    said = [notes[event].format(counted(n, nouns[event])) for event, n in sorted(events.items())]
    return Examples(rows.texts, contexts, tuple(labels)), said


def _given(cell: Any, start: Any, context: str) -> list[tuple[str, int | None]] | None:
    found = unpacked(cell)
    # An answer such as [1, 2] only looks like a list; [] stays the mark of no answer.
    if isinstance(cell, str) and cell.strip() not in ("", "[]") and cell in context:
        texts, starts = [cell], _listed(start)
    elif isinstance(found, Mapping):
        if found["text"] is None:
            return None
        texts, starts = _listed(found["text"]), _listed(found.get("answer_start"))
    elif (listed := as_list(found)) is None:
        if not cell_text(cell):
            return [] if cell_text(start) == str(ABSENT) else None
        texts, starts = [cell], _listed(start)
    elif listed and isinstance(listed[0], Mapping):
        texts, starts = [a["text"] for a in listed], [a.get("answer_start") for a in listed]
    else:
        texts, starts = listed, _listed(start)
    offsets = [as_number(cell_text(start)) for start in starts] + [None] * len(texts)
    return [
        (encodable(text) if isinstance(text, str) else clean_text(text), _offset(offset))
        for text, offset in zip(texts, offsets, strict=False)
        if cell_text(text)
    ]


def _listed(cell: Any) -> list[Any]:
    listed = as_list(cell)
    return [cell] if listed is None else listed


def _offset(number: float | None) -> int | None:
    return None if number is None or number < 0 else int(number)


def _located(given: list[tuple[str, int | None]], context: str, events: Counter[str]) -> Label:
    answers: dict[Answer, None] = {}
    for text, start in given:
        if start is not None and context.startswith(text, start):
            answers[text.strip(), start + len(text) - len(text.lstrip())] = None
        else:
            answer = _nearest(text.strip(), start or 0, context)
            if start is not None and answer[1] != ABSENT:
                events["moved"] += 1
            answers[answer] = None
    ordered = tuple(sorted(answers, key=lambda answer: answer[1] == ABSENT))
    if ordered and ordered[0][1] == ABSENT:
        events["lost"] += 1
        return None
    return ordered


def _nearest(text: str, start: int, context: str) -> Answer:
    """Whole words if possible, or "art" would be found in "start"; then any case and spacing."""
    forms = (unicodedata.normalize(form, text).split() for form in ("NFC", "NFD"))
    exact = re.escape(text)
    loose = "|".join(r"\s*".join(map(re.escape, words)) for words in (text.split(), *forms))
    for pattern in (rf"(?<!\w){exact}(?!\w)", exact, f"(?i:{loose})"):
        if found := list(re.finditer(pattern, context)):
            nearest = min(found, key=lambda match: abs(match.start() - start))
            return nearest[0], nearest.start()
    return text, ABSENT
