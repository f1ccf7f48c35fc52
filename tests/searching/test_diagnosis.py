import json
from pathlib import Path

import numpy as np
import pytest
import toy
from sklearn.metrics import accuracy_score, confusion_matrix

import headstart

TEST = toy.reviews(80, seed=9, clues=1)
FLIPPED = {4, 17, 40}


@pytest.fixture(scope="module", params=["default", "grid"])
def found(request, tiny, tmp_path_factory):
    """A blank row and an unlabelled one come first, so that positions differ from indices."""
    folder = tmp_path_factory.mktemp("diagnosed")
    rows = [{"text": "", "label": "pos"}, {"text": "so so", "label": ""}, *toy.reviews(90, clues=8)]
    for row in FLIPPED:
        rows[row]["label"] = {"pos": "neg", "neg": "pos"}[rows[row]["label"]]
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HEADSTART_CACHE", str(folder / "cache"))
        options = {"preset": request.param, "model": tiny, "workers": 1, "quiet": True}
        target = toy.write(folder / "films.csv", rows)
        return headstart.search(target, "none", test=TEST, out=folder / "run", **options)


def test_flipped_labels_are_the_first_suspects_at_their_rows_in_the_file(found):
    rows = toy.read_csv(Path(found.model_folder).parents[1] / "films.csv")
    listed = found.to_json()["suspects"]
    assert all(rows[s["row"]] == {"text": s["text"], "label": s["label"]} for s in listed)
    assert all(s["prediction"] != s["label"] for s in listed)
    if found.folds == 1:  # so few rows train adapters too little to tell
        assert {s["row"] for s in listed[:3]} == FLIPPED


def test_confusions_and_coverage_are_those_of_the_saved_model(found):
    gold = np.array([row["label"] for row in TEST])
    answers = headstart.predict(found.model_folder, TEST, quiet=True).predictions
    labels = np.array([answer.label for answer in answers])
    confidence = np.array([max(answer.probabilities.values()) for answer in answers])
    cells = {(c.label, c.prediction): c.rows for c in found.confusions}
    matrix = [[cells.get((a, b), 0) for b in ("neg", "pos")] for a in ("neg", "pos")]
    assert matrix == confusion_matrix(gold, labels).tolist()
    assert len(found.coverage) > 1
    for level in found.coverage:
        kept = confidence >= level.min_confidence
        assert level.answered == kept.mean()
        assert level.accuracy == accuracy_score(gold[kept], labels[kept])
    assert found.mistakes[0].confidence == pytest.approx(confidence[labels != gold].max(), abs=1e-4)


def test_the_worst_mistakes_have_the_reasons_that_the_model_gives(found):
    worst = found.mistakes[0]
    expected = found.model.predict_details(worst.text, explain=True).reasons
    assert [r.word for r in worst.reasons] == [r.word for r in expected] != []
    shown = f"because of <mark><bdi>{expected[0].word}</bdi>"
    assert shown in Path(found.report_file).read_text(encoding="utf-8")


def test_the_curve_rises_through_the_estimate(found):
    curve = {point.rows: point for point in found.learning_curve}
    assert list(curve) == ([11, 22, 45] if found.folds == 1 else []) + [90, 180, 360]
    assert curve[90].score == found.estimate.score < curve[360].score
    assert [rows for rows, point in curve.items() if point.forecast] == [180, 360]
    assert found.folds > 1 or curve[11].score < curve[90].score


def test_it_answers_in_order_on_one_scale_and_can_leave_out_the_texts(found):
    page = Path(found.report_file).read_text(encoding="utf-8")
    terminal = " ".join(str(found).split())
    for text, parts in (
        (terminal, ["scores macro-F1", "learnt from", "predictions across", "Next:"]),
        (page, ["scores macro-F1", "What it learnt from", "Where it fails", "What to do next"]),
    ):
        assert sorted(parts, key=text.index) == parts
        assert f"{100 * found.test_score:.1f}" in text and "baseline" not in text.split("<!--")[0]
    quoted = [found.mistakes[0].text, found.suspects[0].text, "because of <mark>"]
    bare = Path(headstart.report(Path(found.report_file).parent, texts=False).file).read_text(
        "utf-8"
    )
    assert [(text in page, text in bare) for text in quoted] == [(True, False)] * 3
    assert json.loads(json.dumps(found.to_json()))["estimate"].keys() == {"score", "low", "high"}
