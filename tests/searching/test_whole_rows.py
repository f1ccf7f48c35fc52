"""Long texts, several columns and related rows, through a search and its model."""

import random

import numpy as np
import pytest
import toy

import headstart
from headstart.data.limits import READ_CHARACTERS
from headstart.runtime import backbones


@pytest.fixture
def search(options, tmp_path):
    def run(target, out="run", **changes):
        changes = {"effort": "low", **options, **changes}
        return headstart.search(target, "none", out=tmp_path / out, **changes)

    return run


def buried(rows, sentences=25, seed=0):
    """Each text becomes one sentence, anywhere among others that say nothing."""
    rng, made = random.Random(seed), []
    for row in rows:
        parts = [" ".join(rng.choices(toy.FILLER, k=8)) for _ in range(sentences)]
        parts.insert(rng.randint(0, sentences), row["text"])
        made.append({**row, "text": " . ".join(parts)})
    return made


@pytest.mark.parametrize("learnt_from", [list, buried], ids=["short texts", "long texts"])
def test_a_deciding_sentence_counts_wherever_it_stands(search, learnt_from, tmp_path):
    test = buried(toy.topics(40, seed=5), seed=1)
    found = search(learnt_from(toy.topics(80)), test=test)
    assert found.test_score > 0.85 and not found.warnings
    texts = [row["text"] for row in test]
    headstart.export(found.model_folder, out=tmp_path / "onnx", quiet=True)
    assert headstart.predict(found.model_folder, test).score == found.test_score
    assert headstart.load(tmp_path / "onnx").predict(texts) == found.model.predict(texts)


def test_a_limit_that_is_met_is_said(search):
    endless = {"text": "goal" + " " * READ_CHARACTERS + "soup", "label": "sport"}
    found, said = search([*toy.topics(12), endless]), "only the first 250,000 characters"
    assert said in found.warnings[-1]
    assert said in headstart.predict(found.model_folder, [endless], quiet=True).warnings[-1]
    with pytest.warns(UserWarning, match=said):
        found.model.predict(endless["text"])
    assert (
        "only the first 66 tokens"
        in search(buried(toy.topics(9)), "cut", preset="grid").warnings[-1]
    )


def test_a_short_column_counts_beside_a_long_one(search, tmp_path, monkeypatch):
    def rows(count, seed):
        bodies, channels = (
            buried(toy.topics(count, seed), 5, seed),
            random.Random(seed).choices(["race", "film"], k=count),
        )
        return [
            {"body": b["text"], "channel": c, "label": c.upper()}
            for b, c in zip(bodies, channels, strict=True)
        ]

    test = rows(30, 1)
    found = search(headstart.Data(rows(30, 0), text="body,channel"), test=test)
    assert found.test_score == 1
    headstart.export(found.model_folder, out=tmp_path / "onnx", quiet=True)
    monkeypatch.chdir(tmp_path / "onnx")
    exec(
        (tmp_path / "onnx/README.md").read_text().split("```python")[1].split("```")[0], card := {}
    )
    texts = [f"{row['body']}\x1f{row['channel']}" for row in test]
    assert card["predict"](texts) == [row["label"] for row in test]
    # A row with too many cells, or too few, changes no other row's answer.
    assert card["predict"](["a\x1fb\x1fc", "soup", *texts])[2:] == card["predict"](texts)


@pytest.mark.parametrize("related", ["copies", "documents"])
def test_related_rows_are_held_out_together(search, related):
    """The labels are noise, which only a row's own relatives could give away."""
    rng, rows = random.Random(0), []
    for number in range(40):
        words, label = rng.choices(toy.WORDS, k=12), rng.choice("xy")
        for _ in range(3):
            own = [*words, rng.choice(toy.FILLER)] if related == "copies" else rng.sample(words, 12)
            rows.append({"text": " ".join(own), "label": label, "part": f"part {number}"})
    group = {"group": "part"} if related == "documents" else {}
    together = search(headstart.Data(rows, text="text", label="label", **group)).estimate.score
    assert together < 0.6
    if group:
        apart = search(headstart.Data(rows, text="text", label="label"), "apart").estimate.score
        assert apart > together + 0.1


def test_the_test_score_is_also_given_without_the_relatives_of_labelled_rows(search):
    rng = random.Random(0)
    rows = [
        {"text": " ".join(rng.choices(toy.WORDS, k=12)), "label": rng.choice("xy")}
        for _ in range(80)
    ]
    copies = [{**row, "text": f"Hello {row['text']}"} for row in rows[:40]]
    found, alone = (
        search(rows[:40], test=copies + rows[40:]),
        search(rows[:40], "b", test=rows[40:]),
    )
    assert (found.related_test_rows, alone.related_test_rows) == (40, 0)
    assert found.unrelated_test_score == pytest.approx(alone.test_score)
    assert "But 50% of them" in str(found) and "But" not in str(alone)
    assert "may say little" in " ".join(str(search(rows[:40], "c", test=copies)).split())


def test_one_author_of_nearly_all_rows_leaves_the_estimate_as_it_is(search):
    rows = toy.reviews(80)
    signed = [{**row, "author": "staff" if n > 7 else f"user {n}"} for n, row in enumerate(rows)]
    plain, found = search(rows, "plain"), search(signed)
    assert found.estimate.score == pytest.approx(plain.estimate.score, abs=0.02)
    assert any("too many to hold out together" in warning for warning in found.warnings)


def test_repeated_texts_keep_their_votes(search):
    voted = [
        {"text": word, "label": "neg" if n == 0 else "pos"}
        for word in toy.SPORTS
        for n in range(20)
    ]
    found = search(toy.reviews(40) + voted)
    assert found.model.predict(toy.SPORTS) == ["pos"] * 5
    assert "5 texts have conflicting labels" in found.warnings[0]


def scored(count, seed=0):
    return [{**row, "label": n / 7} for n, row in enumerate(toy.reviews(count, seed=seed))]


@pytest.mark.parametrize("made", [toy.reviews, toy.label_sets, scored, toy.sentences])
def test_a_grown_file_costs_only_its_new_rows(made, search, monkeypatch):
    search(made(40))
    computed, real = [], backbones.cached_vectors

    def counted(store, key, windows, compute):
        return real(store, key, windows, lambda new: computed.append(len(new)) or compute(new))

    monkeypatch.setattr(backbones, "cached_vectors", counted)
    search(made(40) + made(10, seed=1), "grown")
    assert sum(computed) == 10


def test_many_rows_are_fitted_in_the_same_way(search):
    found = search(toy.reviews(2300, clues=2), test=toy.reviews(100, seed=1, clues=2))
    assert [trial.name for trial in found.trials] == [
        trial.name for trial in search(toy.reviews(9), "few").trials
    ]
    assert found.learning_curve[3].rows == 2300 and found.test_score > 0.9


NUMBERS = [
    {"text": row["text"], "label": sum(w in toy.GOOD for w in row["text"].split()) / 4 + n % 3 / 50}
    for n, row in enumerate(toy.rows(90, {"any": toy.GOOD + toy.BAD}))
]


@pytest.mark.parametrize(
    "rows", [NUMBERS, toy.label_sets(90), toy.sentences(90)], ids=["numbers", "labels", "tags"]
)
def test_every_kind_is_diagnosed(search, rows):
    """One label, and one test row's, is swapped for another row's."""
    key = list(rows[0])[-1]
    wrong = {
        "label": 9.0,
        "labels": [],
        "tags": ["O"] * len(rows[7][key]) if key == "tags" else None,
    }[key]
    swapped = [*rows[:7], {**rows[7], key: wrong}, *rows[8:60]]
    found = search(
        swapped,
        test=[
            *rows[60:-1],
            {**rows[-1], key: rows[-2][key] if key != "tags" else ["O"] * len(rows[-1][key])},
        ],
    )
    assert 7 in [suspect.row for suspect in found.suspects[:3]]
    assert found.mistakes and all(mistake.label != mistake.prediction for mistake in found.mistakes)
    assert [point.rows for point in found.learning_curve] == [7, 15, 30, 60, 120, 240]
    assert found.estimate.low < found.estimate.high and "Next:" in str(found)


def test_numbers_come_with_their_error_and_an_interval(search, tmp_path):
    found = search(NUMBERS[:60], test=NUMBERS[60:])
    headstart.predict(found.model_folder, NUMBERS[60:], out=tmp_path / "out.csv", quiet=True)
    written = toy.read_csv(tmp_path / "out.csv")
    gold, low, value, high = (
        np.array([float(row[name]) for row in written])
        for name in ("label", "prediction_low", "prediction", "prediction_high")
    )
    assert found.test_scores["mean error"] == pytest.approx(np.abs(gold - value).mean(), abs=1e-4)
    assert f"mean error {found.test_scores['mean error']:.3g} on" in " ".join(str(found).split())
    assert ((low >= 0) & (low <= value) & (value <= high) & (high <= 1.04)).all()
    assert 0.6 < ((low <= gold) & (gold <= high)).mean() < 1
