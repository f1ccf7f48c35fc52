import numpy as np
import pytest
from scipy.special import softmax
from sklearn.metrics import f1_score

from headstart.data.examples import Examples
from headstart.data.kinds import Answering, Classification, MultiLabel, Regression, Tagging


def rows_of(labels, texts=None, pairs=None):
    return Examples(tuple(texts or ["text"] * len(labels)), pairs, tuple(labels))


@pytest.mark.parametrize("scale", [0.3, 3.0])
@pytest.mark.slow
def test_calibration_finds_the_scale_that_drew_the_labels(scale):
    rng = np.random.default_rng(0)
    logits = rng.normal(size=(4000, 3))
    drawn = rng.multinomial(1, softmax(scale * logits, axis=1)).argmax(axis=1)
    classes = Classification(("a", "b", "c")).calibration(
        logits, rows_of(["abc"[n] for n in drawn])
    )
    assert classes.scale == pytest.approx(scale, rel=0.12)
    answers = [(("abc"[n], 2 * n),) for n in drawn]
    rows = rows_of(answers, pairs=("a b c",) * len(drawn))
    answering = Answering(False, 1).calibration(logits.reshape(-1, 1).repeat(2, axis=1), rows)
    assert answering.scale == pytest.approx(scale, rel=0.12)


def test_a_reader_learns_how_long_answers_are_and_when_to_give_none():
    """It prefers "b" to "b c d e" by 0.3, and leans 3 further towards an answer than it should."""
    sure = np.array([[-9, -9], [3, 3], [-9, -9], [-9, -9], [-9, 2.7]])
    logits = np.vstack([sure, sure - 2] * 15)
    rows = rows_of([(("b c d e", 2),), ()] * 15, pairs=("v b c d e",) * 30)
    kind = Answering(True, 30)
    assert kind.decode(logits, rows)[:2] == [(("b", 2),), (("b", 2),)]
    found = kind.calibration(logits, rows)
    assert found.kind.decode(found(logits), rows) == list(rows.labels)
    right = rows_of(kind.decode(logits, rows), pairs=rows.pairs)
    assert (kind.calibration(logits, right).kind, kind.calibration(logits, right).offset) == (
        kind,
        0,
    )


def test_several_labels_get_true_probabilities_and_the_thresholds_that_pay():
    rng, shares = np.random.default_rng(0), np.array([0.05, 0.4])
    gold = rng.random((6000, 2)) < shares
    scores = 7 + 0.1 * (1.5 * gold + rng.normal(size=gold.shape))
    rows = rows_of([tuple(np.array(["a", "b"])[row]) for row in gold])
    calibration = MultiLabel(("a", "b"), False).calibration(scores, rows)
    probabilities = calibration.kind.answers(calibration(scores))
    odds = shares / (1 - shares) * np.exp(1.5 * ((scores - 7) / 0.1 - 0.75))
    assert np.abs(probabilities - odds / (1 + odds)).mean() < 0.01
    predicted = calibration.kind.decode(calibration(scores), rows)
    assert () in predicted
    for n, name in enumerate("ab"):
        best = max(f1_score(gold[:, n], scores[:, n] > cut) for cut in np.linspace(7, 7.3, 30))
        assert f1_score(gold[:, n], [name in own for own in predicted]) > best - 0.02


def test_numbers_stay_on_the_labels_scale_and_four_in_five_are_in_their_interval():
    rng = np.random.default_rng(0)
    gold = rng.random(4000)
    kind = Regression.fit(gold[:2000].tolist(), "it")
    outputs = ((gold + rng.normal(0, 0.2, 4000) - kind.mean) / kind.deviation)[:, None]
    calibration = kind.calibration(outputs[:2000], rows_of(gold[:2000].tolist()))
    found = calibration.kind.predictions(calibration(outputs[2000:]), rows_of(gold[2000:].tolist()))
    values, (low, high) = [p.label for p in found], np.transpose([p.interval for p in found])
    assert (min(values), max(values)) == (gold[:2000].min(), gold[:2000].max())
    assert ((low <= gold[2000:]) & (gold[2000:] <= high)).mean() == pytest.approx(0.8, abs=0.03)
    assert kind.scores(gold[2000:], values)["mean error"] == np.abs(gold[2000:] - values).mean()


def test_a_tagger_learns_which_tags_follow_which():
    """Every span has two words, which settles a second word that is itself in doubt."""
    tags = ("O", "B-X", "I-X", "O")
    kind, rows = Tagging(("X",), "IOB2"), rows_of([tags] * 30, ["a b c d"] * 30)
    learnt = kind.calibration(4 * kind.matrix(rows), rows).kind
    logits = np.array([[4, 0, 0], [0, 4, 0], [1.2, 0, 1], [4, 0, 0]])
    assert kind.decode(logits, rows.take([0])) == [("O", "B-X", "O", "O")]
    assert learnt.decode(logits, rows.take([0])) == [tags]


def test_the_expected_score_allows_for_classes_that_the_rows_have_missed():
    rng, expected, real = np.random.default_rng(0), [], []
    for _ in range(20):
        seen, new = (rng.integers(150, size=size).astype(str).tolist() for size in (100, 400))
        kind = Classification.fit(seen, "it")
        assert kind.expected_score(seen, seen, all_named=True) == 1
        expected.append(kind.expected_score(seen, seen, all_named=False))
        real.append(len(set(seen) & set(new)) / len(set(new)))
    assert np.mean(expected) == pytest.approx(np.mean(real), abs=0.05)


@pytest.mark.parametrize("rounding", [-1e-6, 1e-6])
def test_rounding_does_not_decide_a_class_that_is_on_every_row(rounding):
    rows = Examples(("",) * 80, None, (("always", "half"), ("always",)) * 40)
    kind = MultiLabel.fit(rows.labels, "rows")
    calibration = kind.calibration(held_out := kind.matrix(rows).astype(float), rows)
    assert calibration.kind.decode(calibration(held_out + rounding), rows) == list(rows.labels)
