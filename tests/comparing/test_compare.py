import json
import shutil
from pathlib import Path

import pytest
import toy
from awkward import LABELS, SCRIPT
from browser import chromium
from saved_models import KINDS, make
from sklearn.metrics import f1_score

import headstart
from headstart import Data, HeadstartError
from headstart.data.columns import Columns
from headstart.data.kinds import Classification, MultiLabel, Tagging

STORED = Path(__file__).parents[1] / "stored"
OLD = {"film": toy.FILMS, "food": toy.FOODS}
NEW = {"film": toy.FILMS, "meal": toy.FOODS, "sport": toy.SPORTS}
OLD_ROWS, NEW_ROWS, TEST = toy.rows(20, OLD), toy.rows(45, NEW), toy.rows(60, NEW, seed=1)


@pytest.fixture(scope="module")
def runs(tiny, tmp_path_factory):
    """A first week's model, and the second's with a new class and a renamed one."""
    folder = tmp_path_factory.mktemp("weeks")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HEADSTART_CACHE", str(folder / "cache"))
        for name, rows in (("old", OLD_ROWS), ("new", NEW_ROWS)):
            headstart.search(rows, "none", out=folder / name, model=tiny, effort="low", quiet=True)
    headstart.export(folder / "new", out=folder / "shipped", quiet=True)
    return folder


def compare(first, second, test=TEST, **options):
    return headstart.compare(first, second, test=test, quiet=True, **options)


def labels(run, rows, **renamed):
    found = headstart.predict(run, [row["text"] for row in rows], quiet=True).predictions
    return [renamed.get(one.label, one.label) for one in found]


def test_a_new_class_and_a_renamed_one(runs, cli, tmp_path):
    test = toy.write(tmp_path / "test.csv", TEST)
    options = ("--test", test, "--renamed", "food=meal", "--json")
    code, found, err = cli("compare", runs / "old", runs / "new", *options)
    gold = [row["label"] for row in TEST]
    old, new = labels(runs / "old", TEST, food="meal"), labels(runs / "new", TEST)
    before, after = (f1_score(gold, own, average="macro") for own in (old, new))
    assert [(m["name"], m["score"]) for m in found["models"]] == [
        (str(runs / "old"), pytest.approx(before)),
        (str(runs / "new"), pytest.approx(after)),
    ]
    assert found["difference"]["score"] == pytest.approx(after - before)
    assert (code, found["better"], found["worse"]) == (0, True, False)
    assert [m["own_classes"] for m in found["models"]] == [[], ["sport"]]
    assert [m["unknown_classes"] for m in found["models"]] == [["sport"], []]
    assert "old lacks count as errors: sport." in err
    each = [f1_score(gold, own, average=None).tolist() for own in (old, new)]
    assert {c["label"]: (c["first"], c["second"]) for c in found["classes"]} == {
        name: pytest.approx((None if name == "sport" else a, b))
        for name, a, b in zip(NEW, *each, strict=True)
    }
    for key, winner, loser in (("fixed", new, old), ("broken", old, new)):
        expected = [n for n, label in enumerate(gold) if winner[n] == label != loser[n]]
        assert [(r["row"], r["text"]) for r in found[key]] == [
            (n, TEST[n]["text"]) for n in expected
        ]
    shared = [
        [own[n] for n, label in enumerate(gold) if label != "sport"] for own in (gold, old, new)
    ]
    a, b = (f1_score(shared[0], s, labels=["film", "meal"], average="macro") for s in shared[1:])
    assert found["shared_difference"]["score"] == pytest.approx(b - a)


def test_the_test_rows_may_use_either_name_and_an_unnamed_change_is_pointed_out(runs):
    earlier = [{**row, "label": row["label"].replace("meal", "Food")} for row in TEST]
    found = compare(runs / "old", runs / "new", renamed={"food": "meal"})
    assert compare(runs / "old", runs / "new", earlier, renamed="FOOD=meal").models == found.models
    untold = compare(runs / "old", runs / "new")
    assert untold.models[0].score < found.models[0].score
    assert "--renamed OLD=NEW" in " ".join(str(untold).split())
    merged = compare(runs / "new", runs / "old", renamed=["meal=food", "sport=food"])
    assert {c.label: c.rows for c in merged.classes} == {"film": 20, "food": 40}


def test_only_a_worse_model_fails_and_only_if_asked(runs, cli, tmp_path):
    test = ("--test", toy.write(tmp_path / "test.csv", TEST))
    code, out, _ = cli("compare", runs / "new", runs / "old", *test, "--fail-if-worse")
    assert (code, "is worse than" in " ".join(out.split())) == (1, True)
    assert cli("compare", runs / "new", runs / "old", *test)[0] == 0
    for first in ("old", "shipped"):
        assert cli("compare", runs / first, runs / "new", *test, "--fail-if-worse")[0] == 0


@pytest.mark.parametrize("second", ["new", "new/model", "shipped"])
def test_rows_that_either_trained_on_are_left_out(runs, second):
    loud = [{**row, "text": f" {row['text'].upper()}!"} for row in NEW_ROWS[:5]]
    found = compare(runs / "old", runs / second, [*OLD_ROWS[:3], *loud, *TEST])
    clean = compare(runs / "old", runs / second)
    assert ([m.trained_rows for m in found.models], found.left_out, found.rows) == ([3, 5], 8, 60)
    assert found.difference == clean.difference
    assert [row.row - 8 for row in found.fixed] == [row.row for row in clean.fixed]
    with pytest.raises(HeadstartError, match=r"Every labelled row .* was a training row"):
        compare(runs / "old", runs / second, NEW_ROWS)


def test_a_sources_rows_count_as_trained_on_and_a_test_split_does_not(runs, options, tmp_path):
    texts = [row["text"] for row in toy.rows(8, NEW, seed=5)]
    headstart.search(texts, {"last week": TEST[:30]}, out=tmp_path / "taught", **options)
    assert compare(tmp_path / "taught", runs / "new").models[0].trained_rows == 30
    rows = [{**row, "split": "test" if n < 18 else "train"} for n, row in enumerate(TEST)]
    run = headstart.search(rows, "none", out=tmp_path / "split", effort="low", **options)
    found = compare(runs / "new", tmp_path / "split", rows)
    assert (found.rows, found.left_out) == (18, 0)
    assert found.models[1].score == pytest.approx(run.test_score)


def test_earlier_releases_tell_what_they_can():
    learnt, encoder = toy.read_csv(STORED / "1" / "films.csv"), STORED / "1" / "encoder"
    test = [*learnt[:4], *toy.reviews(10, seed=9)]
    found = compare(STORED / "1" / "run", STORED / "2" / "run", test, model=encoder)
    assert ([m.trained_rows for m in found.models], found.rows) == ([None, 4], 10)
    assert "cannot tell which rows it trained on" in " ".join(str(found).split())
    exports = compare(STORED / "2" / "export", STORED / "3" / "export", test)
    assert ([m.trained_rows for m in exports.models], exports.rows) == ([None, None], 14)


ROWS = {
    "regression": [{**row, "label": n % 7 / 2} for n, row in enumerate(toy.reviews(30))],
    "multilabel": [{"text": r["text"], "label": r["labels"]} for r in toy.label_sets(30)],
    "tagging": [{"text": r["tokens"], "label": r["tags"]} for r in toy.sentences(30)],
    "qa": [
        {"text": r["question"], "other": r["context"], "label": r["answers"]}
        for r in toy.questions(30, length=3)
    ],
}


@pytest.mark.parametrize("kind", ROWS)
def test_every_kind_scores_as_predict_does(kind, encoder, tmp_path):
    runs = [
        make(tmp_path / pooling, encoder, KINDS[kind], pooling=pooling, tunings=(tuning,)).folder
        for pooling, tuning in (("mean", "adapter"), ("cls", "full"))
    ]
    found = compare(*runs, ROWS[kind], out=tmp_path / "report.html")
    before, after = (headstart.predict(run, ROWS[kind], quiet=True) for run in runs)
    assert [m.score for m in found.models] == pytest.approx([before.score, after.score])
    assert (found.metric, found.rows) == (before.metric, 30)
    assert found.difference.low < found.difference.score < found.difference.high
    for row in (*found.fixed, *found.broken):
        assert row.first != row.second
        assert row.text in (tmp_path / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("kind", "old"),
    [
        ("multilabel", MultiLabel(("film", "a=b", "Sport"), may_be_empty=True)),
        ("tagging", Tagging(("film", "a=b"), "IOB2")),
    ],
)
def test_the_same_model_under_other_names_makes_no_difference(kind, old, encoder, tmp_path):
    first, second = make(tmp_path / "a", encoder, old), make(tmp_path / "b", encoder, KINDS[kind])
    found = compare(first.folder, second.folder, ROWS[kind], renamed="a=b=food")
    assert (found.difference.low, found.difference.high, found.fixed) == (0, 0, [])
    assert found.models[0].score > 0
    assert compare(first.folder, second.folder, ROWS[kind]).difference.score > 0


def test_each_model_reads_its_own_columns(encoder, tmp_path):
    kind = Classification(("neg", "pos"))
    first = make(tmp_path / "a", encoder, kind, columns=Columns("title", None, "old"))
    second = make(tmp_path / "b", encoder, kind, columns=Columns("body", None, "label"))
    rows = [
        {"title": (n % 10 and title["text"]) or "", "body": body["text"], "old": "neg", **body}
        for n, (title, body) in enumerate(
            zip(toy.reviews(30, seed=3), toy.reviews(30), strict=True)
        )
    ]
    found, kept = compare(first.folder, second.folder, rows), [r for r in rows if r["title"]]
    assert [m.score for m in found.models] == pytest.approx(
        [
            f1_score([r["label"] for r in kept], made.labels([r[c] for r in kept]), average="macro")
            for made, c in ((first, "title"), (second, "body"))
        ]
    )
    grouped = compare(first.folder, second.folder, Data(rows, group="old"))
    assert (grouped.difference.low, grouped.difference.high) == (-1, 1)
    assert "only 1 group" in grouped.warnings[-1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("old numbers --test test.csv", "one kind of task"),
        ("old nowhere --test test.csv", "no saved model"),
        ("old new --test texts.csv", "no labels to score"),
        ("old new --test test.csv --renamed meal=food", "Unknown class 'meal' in the first"),
        ("old new --test test.csv --renamed food=meel", "Did you mean 'meal'"),
        ("old new --test test.csv --renamed food", "as OLD=NEW"),
        ("old new --test test.csv --renamed food=meal --renamed food=film", "two new names"),
        ("numbers numbers --test test.csv --renamed a=b", "have no classes"),
        ("old new --test test.csv --out test.csv", "end --out in .html"),
        ("old new --test test.csv --out new/report.html --overwrite", "what this command reads"),
        ("old damaged --test test.csv", "is damaged"),
    ],
)
def test_bad_input_exits_2(runs, cli, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    for name, run in {"old": "old", "new": "new", "damaged": "new"}.items():
        shutil.copytree(runs / run, name)
    shutil.copytree(STORED / "3" / "numbers", "numbers")
    manifest = json.loads((path := Path("damaged/model/headstart.json")).read_bytes())
    path.write_text(json.dumps({**manifest, "trained_on": {"hashes": "abcd", "sources": []}}))
    toy.write(tmp_path / "test.csv", TEST)
    toy.write(tmp_path / "texts.csv", [{"text": row["text"]} for row in TEST])
    code, out, err = cli("compare", *arguments.split())
    assert (code, out) == (2, "")
    assert message in err.splitlines()[-1]


def test_every_score_says_which_classes_the_model_lacks(runs, options, tmp_path):
    results = [
        headstart.predict(runs / "old", TEST, quiet=True),
        headstart.predict(runs / "old", TEST, out=tmp_path / "out.csv", quiet=True),
        headstart.export(
            runs / "old", format="headstart", test=TEST, out=tmp_path / "a", quiet=True
        ),
        headstart.search(OLD_ROWS, "none", test=TEST, out=tmp_path / "b", effort="low", **options),
    ]
    for found in results:
        assert getattr(found, "check", found).unknown_classes == ["meal", "sport"]
        assert "Test labels that the model lacks count as errors: meal, sport." in found.warnings
        assert " lacks " in " ".join(str(found).split())
    assert " lacks " not in str(headstart.predict(runs / "new", TEST, quiet=True))


@pytest.mark.needs("chromium")
def test_the_report_shows_markup_as_text(encoder, tmp_path):
    first = make(tmp_path / "<i>a", encoder, Classification((*LABELS, "gone")))
    second = make(tmp_path / "b", encoder, Classification(LABELS[::-1]))
    rows = [{**row, "text": f"{row['text']} {SCRIPT}"} for row in toy.reviews(30, names=LABELS)]
    found, faults = compare(first.folder, second.folder, rows, out=tmp_path / "r.html"), []
    with chromium() as browser:
        page = browser.new_page(offline=True, viewport={"width": 360, "height": 800})
        page.on("pageerror", faults.append)
        page.on("console", lambda message: faults.append(message.text))
        page.goto(Path(found.report_file).as_uri())
        assert page.locator("h1").inner_text() == found.verdict()
        quoted = page.locator(".quoted > bdi").all_text_contents()
        assert quoted == [row.text for row in (*found.broken, *found.fixed)] != []
        assert set(page.locator("#changes td bdi").all_text_contents()) == {*LABELS, "gone"}
        assert page.locator(".chart svg").count() == 1
        assert page.evaluate("[window.ran, document.documentElement.scrollWidth]") == [None, 360]
    assert not faults
