import re
import shlex
import shutil
from copy import deepcopy
from pathlib import Path

import pytest
import toy

from headstart.models.encoding.checkpoint import DEFAULT_MODEL
from headstart.ranking.selectors import catalogue, selector

ROOT = Path(__file__).parents[1]


@pytest.fixture
def follow(cli, capsys, tmp_path, monkeypatch):
    """Run a page's code blocks in order; gives what each command or script printed."""
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)

    def run(page):
        text, printed = (ROOT / "docs" / page).read_text(encoding="utf-8"), []
        for language, block in re.findall(r"```(sh|python)\n(.*?)```", text, re.DOTALL):
            if language == "python":
                exec(block, {})
                printed.append(capsys.readouterr().out)
                continue
            for program, *arguments in map(shlex.split, block.splitlines()):
                code, out, err = cli(*arguments)
                assert (program, code) == ("headstart", 0), err
                printed.append(out)
        return printed

    return run


@pytest.mark.real_model
@pytest.mark.slow
def test_a_first_model(follow):
    _, ranked, searched, _, predicted, mixed = follow("first-model.md")
    assert "Laurer" in ranked and "sst2" in ranked
    assert searched.startswith("The model scores macro-F1")
    assert Path("runs/first/report.html").is_file()
    assert len(predicted["predictions"]) == 46
    assert predicted["score"] > 0.85
    assert "product_reviews" in mixed
    assert "sst2" in mixed


@pytest.mark.real_model
@pytest.mark.slow
def test_an_example_of_every_kind(follow):
    metrics = ["macro-F1", "macro-F1", "Spearman", "span F1", "token F1"]
    for printed, metric in zip(follow("kinds.md"), metrics, strict=True):
        assert float(re.match(rf"Expect {metric} ([\d.]+) on new rows", printed)[1]) > 50


@pytest.mark.real_model
@pytest.mark.slow
def test_from_a_labelling_tool_to_entities(follow, monkeypatch):
    *_, printed = follow("entities.md")
    found = [line.rsplit(" ", 1)[0] for line in printed.splitlines()]
    assert found == ["10 16 CITY Lisbon", "17 21 CITY Oslo", "25 31 DATE Friday"]
    monkeypatch.chdir("shipped")
    exec(Path("README.md").read_text().split("```python")[1].split("```")[0], names := {})
    (alone,) = names["predict"](["Two seats Lisbon-Oslo on Friday, please."])
    assert ["{start} {end} {label} {text}".format(**entity) for entity in alone] == found


@pytest.mark.slow
def test_your_own_selector(follow, monkeypatch):
    """The toy grid's scores mean nothing, so a tiny encoder of the default's name will do."""
    registry = deepcopy(catalogue.selectors())
    monkeypatch.setattr(selector, "SELECTORS", registry)
    monkeypatch.setattr(catalogue, "selectors", lambda: registry)
    texts = " ".join(path.read_text(encoding="utf-8") for path in Path("examples/pool").iterdir())
    toy.build_encoder(Path(DEFAULT_MODEL), words=sorted(set(re.findall(r"\w+", texts.lower()))))
    compared, _, table = follow("selectors.md")
    assert re.search(r"^\W*semb\W+\d+\W+0\.\d+\W+0\.000", compared, re.MULTILINE)
    assert re.search(r"^logme &", table, re.MULTILINE)
    assert Path("runs/study/report.html").is_file()


@pytest.mark.real_model
@pytest.mark.slow
def test_from_no_labels_to_a_shipped_model(follow):
    printed = follow("labelling.md")
    assert printed[0].startswith("The model was made from the class names, with MoritzLaurer/")
    assert len({row["id"] for row in toy.read_csv(Path("labelled.csv"))}) == 24
    answers = zip(
        *map(toy.read_csv, map(Path, ["answers.csv", "examples/support_answers.csv"])), strict=True
    )
    assert sum(ours["prediction"] == key["label"] for ours, key in answers) > 45
