"""Why the top sources fit the target, from what a search has already computed."""

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np
import regex

from headstart.base.arrays import Array
from headstart.base.text import shortened
from headstart.profiles.profile import Profile
from headstart.searching.explanation import LabelMatch, Neighbours, SharedTerm, SourceFit

_TERMS, _LABELS, _ANSWERS, _NEIGHBOURS, _CHARACTERS = 10, 8, 3, 3, 240
#: How many of a large pool's sources show how usual a term is.
_COMPARED_SOURCES = 50
# A small pool cannot show these up, and importing scikit-learn's list takes half a second.
_FUNCTION_WORDS = """
    about after again all also and any are aren because been before being both but can could
    couldn did didn does doesn don each even ever every for from had has hasn have haven her here
    him his how into isn its just more most much nor not now off once one only other our out over
    own same she should some such than that the their them then there these they this those
    through too until very was wasn were what when where which while who whom why will with won
    would wouldn yet you your
"""
#: Shorter terms are mostly particles, save in scripts whose characters are syllables with meaning.
_TELLING = regex.compile(r"...|\p{Han}|\p{Hangul}{2}")


def source_fits(
    target: Profile, sources: Sequence[Profile], pool: Sequence[Profile]
) -> list[SourceFit]:
    """A source's labels are compared with the target's only if it has its model."""
    usual = _usual_shares(target, [*sources, *pool[:: 1 + len(pool) // _COMPARED_SOURCES]])
    return [
        SourceFit(
            source.name,
            _shared_terms(target, source, usual),
            _label_matches(target, source),
            "word" if target.kind and target.kind.by_word else "row",
            _neighbours(target, source),
        )
        for source in sources
    ]


def _share(task: Profile, term: str) -> float:
    totals = task.term_totals
    return totals.documents_with[term] / totals.documents


def _usual_shares(target: Profile, pool: Sequence[Profile]) -> dict[str, float]:
    """Of the pool's texts that hold each term that the target uses more than once."""
    terms = [term for term, count in target.term_totals.documents_with.items() if count > 1]
    tasks = {task.name: task for task in pool}.values()
    return {term: sum(_share(task, term) for task in tasks) / len(tasks) for term in terms}


def _shared_terms(target: Profile, source: Profile, usual: dict[str, float]) -> list[SharedTerm]:
    """Those common in both tasks and rare in the pool."""

    def salience(term: SharedTerm) -> float:
        both = math.sqrt(term.target_share * term.source_share)
        return both * math.log1p(term.source_share / usual[term.term])

    shared = [
        SharedTerm(term, _share(target, term), _share(source, term))
        for term in sorted(usual.keys() - set(_FUNCTION_WORDS.split()))
        if source.term_totals.documents_with[term] > 1 and _TELLING.search(term)
    ]
    return sorted(shared, key=salience, reverse=True)[:_TERMS]


def _label_matches(target: Profile, source: Profile) -> list[LabelMatch]:
    if not (source.model and (applied := source.model.applied)):
        return []
    theirs = applied.kind
    if target.kind and theirs.by_word != target.kind.by_word:
        return []
    names, levels = theirs.levels(applied.outputs)
    if not names:
        return []
    answers = np.array(names, dtype=object)[levels.argmax(axis=1)]
    if not (target.kind and applied.points):
        return [_match("no label", answers)]
    labels, marked = target.kind.levels(applied.points.labels)
    matches = [
        _match(label, answers[(marked > 0)[:, [name == label for name in labels]].any(axis=1)])
        for label in dict.fromkeys(labels)
    ]
    commonest = sorted(matches, key=lambda match: -match.count)[:_LABELS]
    return [match for match in matches if match.count and match in commonest]


def _match(label: str, answers: Array) -> LabelMatch:
    commonest = Counter(answers).most_common(_ANSWERS)
    return LabelMatch(label, len(answers), {name: n / len(answers) for name, n in commonest})


def _neighbours(target: Profile, source: Profile) -> list[Neighbours]:
    """The closest pairs, with no text twice, and no label of the target twice if it has enough."""
    if not source.examples:
        return []
    cosines = target.vectors["semb"] @ source.vectors["semb"].T
    ours, theirs = target.examples.documents(), source.examples.documents()
    pairs = [
        Neighbours(
            shortened(ours[row], _CHARACTERS),
            _label(target, row),
            shortened(theirs[nearest], _CHARACTERS),
            _label(source, nearest),
            float(cosines[row, nearest]),
        )
        for row, nearest in enumerate(cosines.argmax(axis=1).tolist())
    ]
    pairs.sort(key=lambda pair: -pair.similarity)
    chosen: list[Neighbours] = []
    while pairs and len(chosen) < _NEIGHBOURS:
        shown = {pair.target_label for pair in chosen}
        best = next((pair for pair in pairs if pair.target_label not in shown), pairs[0])
        chosen.append(best)
        pairs = [pair for pair in pairs if pair.source_text != best.source_text]
    return chosen


def _label(task: Profile, row: int) -> str | None:
    label = task.examples.labels[row]
    if label is None or task.kind is None or task.kind.by_word:
        return None
    return task.kind.in_words(label, task.examples.take([row]))
