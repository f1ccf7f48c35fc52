"""A task's other files are read from its columns and with its options."""

import pandas as pd
import pytest
import toy
from saved_models import TEXTS, make

import headstart
from headstart import Data, HeadstartError
from headstart.data.held_out import read_test, with_unlabelled
from headstart.data.loading import load_task
from headstart.display.progress import Messages

RUSSIAN = [f"это очень хороший фильм номер {n}" for n in range(6)]


def scored(target, test):
    messages = Messages(quiet=True)
    return read_test(load_task(target), target, Data(test), messages)[1], messages.warnings


def doccano(path, start):
    rows = [
        {"id": n, "text": f"Ada saw {n} birds", "label": [[0, 3, "PER"]] * (n % 2), "Comments": []}
        for n in range(start, start + 6)
    ]
    return toy.write(path, rows)


@pytest.fixture(scope="module")
def made(tmp_path_factory, encoder):
    reading = {"encoding": "cp1251", "separator": ";", "header": False}
    return make(tmp_path_factory.mktemp("model") / "model", encoder, reading=reading)


def test_finished_holds_for_the_test_file_also_from_a_folders_options(tmp_path):
    train, test = doccano(tmp_path / "a" / "train.jsonl", 0), doccano(tmp_path / "b.jsonl", 10)
    assert len(scored(Data(train), test)[0]) == 3
    assert len(scored(Data(train, finished=True), test)[0]) == 6
    (train.parent / "task.toml").write_text("finished = true")
    assert len(scored(Data(train.parent), test)[0]) == 6


@pytest.mark.parametrize("encoding", ["cp1251", "utf-8"])
def test_the_encoding_holds_for_a_file_that_is_not_in_unicode(encoding, tmp_path):
    body = "text,label\n" + "".join(f"{text},{n % 2}\n" for n, text in enumerate(RUSSIAN))
    (tmp_path / "a.csv").write_text(body, "cp1251")
    (tmp_path / "b.csv").write_text(body, encoding)
    rows, _ = scored(Data(tmp_path / "a.csv", encoding="cp1251"), tmp_path / "b.csv")
    assert list(rows.texts) == RUSSIAN


def test_max_rows_holds_for_the_unlabelled_file():
    target = Data(toy.reviews(8), max_rows=10)
    task = with_unlabelled(load_task(target), target, TEXTS, Messages(quiet=True))
    assert len(task.unlabelled()) == 10


def test_a_test_files_label_is_not_chosen_among_several():
    target = Data([{"text": t, "mood": "ab"[n % 2]} for n, t in enumerate(TEXTS)])
    test = [{"text": t, "label": "xy"[n % 2], "feel": "ab"[n % 2]} for n, t in enumerate(TEXTS)]
    with pytest.raises(HeadstartError, match=r"no column 'mood'.*label, feel"):
        scored(target, test)
    _, warnings = scored(target, [{"text": row["text"], "feel": row["feel"]} for row in test])
    assert warnings == ["data: It has no column 'mood', so 'feel' stands in."]


def test_a_choice_of_columns_is_said():
    rows = [{**row, "title": f"a title for row {n}"} for n, row in enumerate(toy.reviews(12))]
    rows = [{**row, "topic": "ab"[n % 2]} for n, row in enumerate(rows)]
    text, label = load_task(Data(rows)).notes
    assert "'text' as the text, and not 'title'" in text
    assert "'label' as the label, and not 'topic'" in label
    assert not load_task(Data(rows, text="text", label="label")).notes


def test_the_models_text_column_is_not_chosen_among_several(made, cli, tmp_path):
    frame = pd.DataFrame({"comment": TEXTS[::-1], "full story": TEXTS})
    path = toy.write(tmp_path / "new.csv", frame.to_dict("records"))
    for call in (
        lambda: headstart.predict(made.folder, path, quiet=True),
        lambda: headstart.suggest(made.folder, frame, quiet=True),
        lambda: headstart.export(made.folder, out=tmp_path / "out", test=path, quiet=True),
        lambda: headstart.load(made.folder).predict(frame),
    ):
        with pytest.raises(HeadstartError, match=r"no column 'text'.*comment, full story"):
            call()
    found = headstart.predict(made.folder, Data(path, text="full story"), quiet=True)
    assert [one.label for one in found.predictions] == made.labels(TEXTS)
    assert "'nope'" in cli("export", made.folder, "--out", "o", "--test", path, "--text", "nope")[2]


@pytest.mark.parametrize(
    ("name", "lines", "encoding"),
    [
        ("as_trained.csv", [f"{n};{text}" for n, text in enumerate(RUSSIAN)], "cp1251"),
        ("headed.csv", ["id,text", *(f"{n},{text}" for n, text in enumerate(RUSSIAN))], "utf-8"),
        ("plain.txt", RUSSIAN, "cp1251"),
    ],
)
def test_a_models_options_hold_for_a_pool_that_needs_them(name, lines, encoding, made, tmp_path):
    (tmp_path / name).write_text("\n".join(lines), encoding)
    found = headstart.suggest(made.folder, tmp_path / name, quiet=True)
    assert sorted(one.text for one in found.suggestions) == RUSSIAN


def test_a_label_inside_its_cell_is_scored_in_a_file_with_blank_parts(made, tmp_path, monkeypatch):
    monkeypatch.setattr("headstart.data.parts.PART_ROWS", 4)
    gold = [[name, "other"] for name in made.labels(TEXTS[:4])] + [None] * 8
    path = toy.write(tmp_path / "a.jsonl", [{"text": TEXTS[n], "gold": gold[n]} for n in range(12)])
    assert headstart.predict(made.folder, Data(path, label="gold[0]"), quiet=True).score == 1
