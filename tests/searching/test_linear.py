"""The default search under a linear head, and its choice of encoders and starts."""

import shutil
from dataclasses import replace
from pathlib import Path

import pytest
import toy
from safetensors.numpy import load_file, save_file

import headstart
from headstart import HeadstartError
from headstart.data.class_descriptions import descriptions_of, read_classes
from headstart.models.encoding.checkpoint import CLASSIFIER_MODEL
from headstart.runtime.jobs import SOURCE_TRAINING

TEST = toy.reviews(40, seed=9)
ROWS = toy.reviews(24, clues=1)


@pytest.fixture
def search(options, tmp_path):
    def run(target=ROWS, pool="none", out="run", **changes):
        return headstart.search(target, pool, out=tmp_path / out, **{**options, **changes})

    return run


@pytest.mark.parametrize("pool", ["none", None])
def test_any_encoder_trains_without_a_pool(search, pool, jobs):
    found = search(toy.reviews(24), pool, test=TEST)
    assert (found.chosen, found.ranking, found.models) == ([], [], 1)
    assert not found.warnings
    assert SOURCE_TRAINING not in {job.stage for job in jobs}
    assert headstart.predict(found.model_folder, TEST).score == found.test_score > 0.7


def test_low_effort_tunes_nothing(search, jobs):
    search(effort="low")
    assert not jobs
    search(out="tuned")
    assert toy.trainings(jobs)[-1].schedule.epochs > 0


def test_unlabelled_rows_teach_words_that_no_labelled_row_has(search, jobs):
    def texts(count, first, last):
        words = {"food": toy.FOODS[first:last], "sport": toy.SPORTS[first:last]}
        return [
            {"text": " ".join(words[label][n % 2 :] * (n + 1)), "label": label}
            for n in range(count)
            for label in words
        ]

    unlabelled = [row["text"] for row in toy.topics(120, seed=3)]
    options = {"target": texts(4, 0, 2), "test": toy.topics(80, seed=5)}
    plain, taught = search(**options), search(**options, unlabelled=unlabelled, out="taught")
    assert taught.test_score > plain.test_score
    assert taught.cv_score == plain.cv_score
    assert headstart.predict(taught.model_folder, options["test"]).score == taught.test_score


def test_the_ranking_decides_which_sources_are_tried(search, pool):
    found = search(pool=pool, top=1)
    assert sorted(trial.sources for trial in found.trials) == [[], [found.ranking[0].source]]
    assert all(len(trial.fold_scores) == 1 for trial in found.trials)


@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
def test_it_learns_in_each_precision_whatever_this_cpu_prefers(search, pool, precision):
    found = search(toy.reviews(60), pool=pool, test=TEST, precision=precision)
    assert found.test_score > 0.8
    assert not any(trial.failure for trial in found.trials)


def test_the_rows_choose_among_encoders(search, tiny, tmp_path):
    blind = toy.build_encoder(tmp_path / "blind" / tiny.name)
    tokenizer = blind / "tokenizer.json"
    for word in toy.GOOD + toy.BAD:
        tokenizer.write_text(tokenizer.read_text().replace(f'"{word}"', f'"un{word}"'))
    found = search(toy.reviews(60), model=[blind, tiny], test=TEST)
    assert {trial.encoder for trial in found.trials} == {str(blind), str(tiny)}
    assert found.encoder == str(tiny)
    assert headstart.predict(found.model_folder, TEST).score == found.test_score > 0.8


@pytest.mark.parametrize("rows", [toy.reviews, toy.sentences])
@pytest.mark.slow
def test_two_encoders_that_each_know_half_are_joined_under_one_head(search, rows, tmp_path):
    halves = [toy.build_encoder(tmp_path / name, seed=n) for n, name in enumerate(("one", "two"))]
    telling = toy.GOOD + toy.BAD + toy.FOODS + toy.FILMS
    for n, folder in enumerate(halves):
        weights = load_file(folder / "model.safetensors")
        words = weights["embeddings.word_embeddings.weight"]
        for word in telling[n::2]:
            words[5 + toy.WORDS.index(word)] = words[5 + toy.WORDS.index("the")]
        save_file(weights, folder / "model.safetensors", {"format": "pt"})
    few = {"clues": 1} if rows is toy.reviews else {}
    test = rows(60, seed=9, **few)
    found = search(rows(150, **few), model=halves, ensemble=True, test=test, effort="low")
    assert (found.winner, found.models) == ("one alone + two alone", 2)
    assert found.test_score > found.baseline_test_score + 0.05
    assert headstart.predict(found.model_folder, test).score == found.test_score
    for format in ("onnx", "headstart"):
        headstart.export(found.model_folder, format=format, out=tmp_path / format, quiet=True)
    for folder in halves:
        shutil.rmtree(folder)
    for format in ("onnx", "headstart"):
        assert headstart.predict(tmp_path / format, test).score == found.test_score


def test_a_library_brings_its_encoder_and_its_shared_start(search, pool, options, tmp_path, jobs):
    made = headstart.index(
        pool, out=tmp_path / "shelf", adapters=False, shared_start=True, **options
    )
    assert made.shared_start == ["food_reviews", "topics"]
    jobs.clear()
    found = search(pool=tmp_path / "shelf", model=None)
    assert sorted(trial.sources for trial in found.trials) == [[], made.shared_start]
    assert {trial.encoder for trial in found.trials} == {str(options["model"])}
    assert SOURCE_TRAINING not in {job.stage for job in jobs}
    lost = " ".join(str(replace(found, chosen=[], cv_score=0.9)).split())
    assert "A start from 2 sources together was not" in lost and "tried 2 together." in lost
    itself = search(pool / "topics.jsonl", tmp_path / "shelf", out="itself")
    assert not itself.tried


def test_without_a_library_the_better_encoder_is_the_default(search, pool, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # a folder with a model's name comes before the Hub's model
    toy.build_encoder(Path(CLASSIFIER_MODEL))
    found = search(pool=pool, model=None, top=1)
    assert all(trial.encoder.endswith(CLASSIFIER_MODEL) for trial in found.trials)


def test_class_names_alone_make_a_model_that_says_it_is_unmeasured(search):
    classes = {"food": " ".join(toy.FOODS), "sport": " ".join(toy.SPORTS)}
    rows = toy.topics(40)
    found = search([row["text"] for row in rows], None, classes=classes)
    assert (found.estimate, found.confidence, found.chosen) == (None, None, [])
    assert str(found).startswith("The model was made from the class names alone: food, sport.")
    assert "unmeasured" in str(found)
    assert headstart.predict(found.model_folder, rows).score > 0.8


def test_borrowed_labels_are_named_first_and_nothing_is_claimed(search):
    found = search([row["text"] for row in ROWS], {"foods": toy.reviews(30, toy.FOODS)})
    assert str(found).startswith("The model gives the labels of foods: neg, pos.")
    assert found.confidence is None and "%" not in str(found)


def test_a_named_class_without_rows_is_kept_and_named(search):
    found = search(classes="POS,neg,mixed")
    assert found.class_rows == {"mixed": 0, "neg": 12, "pos": 12}
    assert found.too_few_rows == ["mixed"]
    with pytest.raises(HeadstartError, match="in words"):
        search([row["text"] for row in ROWS], classes="0,1", out="codes")


@pytest.mark.parametrize("unlabelled", [0, 90])
def test_a_class_without_rows_is_learnt_from_its_description(search, unlabelled):
    words = {"food": toy.FOODS, "sport": toy.SPORTS, "film": toy.FILMS}
    classes = {name: " ".join(clues) for name, clues in words.items()}
    texts = [row["text"] for row in toy.rows(unlabelled, words, seed=3)] or None
    test = toy.rows(30, words, seed=7)
    found = search(toy.topics(60), classes=classes, unlabelled=texts, test=test)
    assert not any("count as errors" in text for text in found.warnings)
    predicted = headstart.load(found.model_folder).predict(
        [row["text"] for row in toy.rows(40, {"film": toy.FILMS})]
    )
    assert list(predicted).count("film") > 20
    assert found.cv_score > 0.5 and found.learning_curve


def test_many_classes_of_one_row_suggest_naming_the_rest(search):
    rows = [*ROWS, *({"text": word, "label": f"about {word}"} for word in toy.FOODS[:3])]
    (warning,) = (text for text in search(rows).warnings if "--classes" in text)
    assert warning.startswith("3 classes have only one row") and "about 11% of new" in warning
    for found in (search(rows[:-1], out="two"), search(rows, classes="pos,neg", out="named")):
        assert not any("--classes" in text for text in found.warnings)


@pytest.mark.parametrize(
    "content",
    [
        b"late: it has not come\nbilling\n",
        b'\xef\xbb\xbfname,description\r\nlate,"it has not come"\r\nbilling,\r\n',
        "late\tit has not come\r\n\r\nbilling".encode("utf-16"),
    ],
)
def test_a_file_of_classes_as_people_save_it(content, tmp_path):
    (tmp_path / "classes.txt").write_bytes(content)
    assert read_classes(str(tmp_path / "classes.txt")) == {"late": "it has not come", "billing": ""}


def test_codes_are_no_descriptions():
    assert descriptions_of(["LABEL_0", "1", "B"], {}) == ()
    assert descriptions_of(["cardLost", "top_up"], {"top_up": "adding money"}) == (
        "card Lost",
        "top up: adding money",
    )


def test_names_alone_are_scored_on_the_test_split_where_no_train_row_has_a_label(search):
    blank = [{**row, "label": None, "split": "train"} for row in ROWS]
    found = search(blank + [{**row, "split": "test"} for row in TEST], classes="neg,pos")
    apart = search([{"text": row["text"]} for row in ROWS], out="b", classes="neg,pos", test=TEST)
    assert (found.target.rows, found.test_rows, found.test_score) == (0, 40, apart.test_score)


@pytest.mark.parametrize("kind", ["multilabel", "tagging", "regression"])
def test_names_alone_make_no_model_of_another_kind(search, kind):
    with pytest.raises(HeadstartError, match=f"For --kind {kind}, label some"):
        search(headstart.Data([{"text": row["text"]} for row in ROWS], kind=kind), classes="a,b")


def test_classes_in_another_style_are_the_labels_own_and_other_words_get_a_warning(search):
    rows = [{**row, "label": {"pos": "LikedIt", "neg": "HatedIt"}[row["label"]]} for row in ROWS]
    found = search(rows, classes="liked_it,hated-it,so so", effort="low")
    assert set(found.class_rows) == {"LikedIt", "HatedIt", "so so"} and not found.warnings
    found = search(rows, classes="liked_it,hated", effort="low", overwrite=True)
    assert "adds hated, and lacks the labels' HatedIt" in found.warnings[0]
