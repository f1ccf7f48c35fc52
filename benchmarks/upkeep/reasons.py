"""Deleting the words that explain an answer, against deleting as many at random.

A number has changed if it moves by a quarter of the labels' deviation. With --data it measures (and
resumes); without, it gives the table from the stored rows.
"""

from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from benchmarks.few_labels.harness import run
from benchmarks.few_labels.targets import Draw, draws, measure_once, parser_for
from headstart.data.examples import Examples
from headstart.data.kinds.offsets import WORDS
from headstart.display.document import Number, Table
from headstart.display.exports import as_markdown
from headstart.serving.explaining import STOPS, Explainer

DELETED = 3
TARGETS = (
    "check_worthiness gold_price_direction financial_phrasebank course_review_aspects "
    "question_intimacy recipe_ingredients software_questions"
)


def without(row: Examples, words: set[str]) -> Examples:
    def cut(text: str) -> str:
        return " ".join(
            WORDS.sub(lambda w: " " if w[0].casefold() in words else w[0], text).split()
        )

    return Examples((cut(row.texts[0]),), row.pairs and (cut(row.pairs[0]),), (None,))


def measured(draw: Draw) -> dict[str, float]:
    model, rng = run(draw.kind, draw.train, draw.test), np.random.default_rng(0)
    kind, changes = model.decision.model.kind, []

    def answer(row: Examples) -> float | str:
        (label,) = kind.decode(model.outputs(row), row)
        return kind.in_words(label, row) if kind.has_confidence else label

    for number in range(len(draw.test)):
        row = replace(draw.test.take([number]), originals=None)
        if not (reasons := Explainer(model.outputs, kind).reasons(row, model.outputs(row))):
            continue
        ours, before = {reason.word.casefold() for reason in reasons[:DELETED]}, answer(row)
        # Deleting a span's own words would change it for no reason worth the name.
        marked = kind.predictions(model.outputs(row), row)[0].entities
        words = set(WORDS.findall(row.documents()[0].casefold())) - STOPS
        words -= set(WORDS.findall(" ".join(entity.text for entity in marked).casefold()))
        ours &= words
        chance = set(rng.permutation(sorted(words))[: len(ours)])
        after = [answer(without(row, deleted)) for deleted in (ours, chance)]
        if kind.has_confidence:
            changes.append([own != before for own in after])
        else:
            changes.append([abs(own - before) > kind.deviation / 4 for own in after])
    reasons, random = np.mean(changes, axis=0).tolist()
    return {"texts": len(changes), "reasons": reasons, "random": random}


def main() -> None:
    parser = parser_for(__doc__, rows=[100])
    parser.set_defaults(targets=TARGETS.split(), test_rows=25, seeds=[0])
    given = parser.parse_args()
    path = given.stored / "reasons.csv"
    for draw in draws(given):
        measure_once(path, draw.key, partial(measured, draw))
    lines = [
        [target, texts, *(Number(100 * share, ".0f") for share in shares)]
        for target, _, _, texts, *shares in pl.read_csv(path).rows()
    ]
    header = ["target", "texts", "without the reasons", "without random words"]
    print(as_markdown([Table("Answers that change, in %", header, lines)]))


if __name__ == "__main__":
    main()
