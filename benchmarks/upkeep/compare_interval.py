"""How often does the interval of `compare` hold the true difference of two simulated models?

The two are equally good, save in the last case. They share the luck of most rows, as real ones do.
"""

import argparse
from collections.abc import Callable
from functools import partial

import numpy as np

from benchmarks.machine import record
from headstart.comparing.interval import LEVEL, difference
from headstart.comparing.tallies import Answered, tallies_of
from headstart.data.kinds import Answering, Classification, MultiLabel, Regression, Tagging

ROWS, ROWS_FOR_THE_TRUTH, SHARED_LUCK = (30, 100, 400), 100_000, 0.6
NAMES = tuple(f"c{number:02}" for number in range(30))
Pair = tuple[list[Answered], np.ndarray]


def lucks(rng: np.random.Generator, *shape: int) -> list[np.ndarray]:
    """Give each model a number from 0 to 1 for each decision."""
    common = rng.random(shape)
    return [np.where(rng.random(shape) < SHARED_LUCK, common, rng.random(shape)) for _ in "12"]


def classes(rng, rows, count, skills=(0.7, 0.7), skew=1.2, together=1) -> Pair:
    """A skill is the chance of knowing a row's class, perhaps for each class."""
    shares, names = 1 / np.arange(1, count + 1) ** skew, np.array(NAMES[:count])
    groups, draw = np.arange(rows) // together, partial(rng.choice, count, p=shares / shares.sum())
    gold, sides = draw(rows), []
    for luck, skill in zip(lucks(rng, rows), skills, strict=True):
        guess = np.where(luck[groups] < np.broadcast_to(skill, count)[gold], gold, draw(rows))
        kind = Classification(NAMES[:count])
        sides.append(Answered(kind, names[gold].tolist(), names[guess].tolist()))
    return sides, groups


def flipped(kind, label: Callable, rng, rows) -> Pair:
    """Each row has six marks, each of which a model gets wrong one time in seven."""
    gold = rng.random((rows, 6)) < np.geomspace(0.5, 0.05, 6)
    guesses = [list(map(label, gold ^ (luck < 1 / 7))) for luck in lucks(rng, rows, 6)]
    return [Answered(kind, list(map(label, gold)), own) for own in guesses], np.arange(rows)


def label_set(marks: np.ndarray) -> tuple[str, ...]:
    return tuple(NAMES[n] for n in np.flatnonzero(marks))


def tags(marks: np.ndarray) -> tuple[str, ...]:
    return tuple(f"B-{NAMES[n % 2]}" if marked else "O" for n, marked in enumerate(marks))


def answer(marks: np.ndarray) -> tuple:
    return ((" ".join(label_set(marks)), 0),) if marks.any() else ()


def numbers(rng, rows) -> Pair:
    gold = rng.normal(size=rows).round()
    guesses = [(gold + 3 * luck).tolist() for luck in lucks(rng, rows)]
    return [Answered(Regression(0, 1), gold.tolist(), own) for own in guesses], np.arange(rows)


EQUAL = {
    "2 classes": partial(classes, count=2),
    "30 classes, most of them rare": partial(classes, count=30),
    "6 classes, each model good at three": partial(
        classes, count=6, skills=([0.9, 0.4] * 3, [0.4, 0.9] * 3), skew=0
    ),
    "4 classes, in groups of 3 rows": partial(classes, count=4, together=3),
    "several labels": partial(flipped, MultiLabel(NAMES[:6], True), label_set),
    "numbers": numbers,
    "tagging": partial(flipped, Tagging(NAMES[:2], "IOB2"), tags),
    "QA": partial(flipped, Answering(True, 6), answer),
}
UNEQUAL = {"4 classes, the second better": partial(classes, count=4, skills=(0.55, 0.75))}


def held(simulate: Callable[..., Pair], truth: float, rows: int, pairs: int) -> float:
    rng, count = np.random.default_rng(rows), 0
    for _ in range(pairs):
        sides, groups = simulate(rng, rows)
        found = difference(tallies_of(*sides), groups)
        count += found.low <= truth <= found.high
    return count / pairs


def true_difference(simulate: Callable[..., Pair]) -> float:
    (first, second), _ = simulate(np.random.default_rng(0), ROWS_FOR_THE_TRUTH)
    score = first.kind.score
    return score(second.gold, second.predicted) - score(first.gold, first.predicted)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", type=int, default=500, help="for each case and size")
    pairs = parser.parse_args().pairs
    equal = {n: {r: held(case, 0, r, pairs) for r in ROWS} for n, case in EQUAL.items()}
    unequal = {
        name: {rows: held(case, true_difference(case), rows, pairs) for rows in ROWS}
        for name, case in UNEQUAL.items()
    }
    overall = np.mean([share for sizes in equal.values() for share in sizes.values()])
    figures = {"claimed": LEVEL, "pairs": pairs, "held_zero": overall}
    record("compare_interval", {**figures, "equal": equal, "unequal": unequal})


if __name__ == "__main__":
    main()
