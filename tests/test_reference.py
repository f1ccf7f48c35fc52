import doctest
import inspect
import re
import runpy
import shutil
from copy import deepcopy
from pathlib import Path

import pytest
import toy

import headstart
from headstart.models.encoding.checkpoint import CLASSIFIER_MODEL, DEFAULT_MODEL
from headstart.ranking.selectors import catalogue, selector

ROOT = Path(__file__).parents[1]
REFERENCE = runpy.run_path(str(ROOT / "docs" / "reference.py"))
NAMES = " ".join(REFERENCE["SECTIONS"].values()).split()


def test_the_page_is_current_and_has_an_example_of_every_public_name():
    assert sorted(NAMES) == sorted(headstart.__all__)
    assert REFERENCE["PAGE"].read_text(encoding="utf-8") == REFERENCE["page"](), "make reference"
    assert REFERENCE["page"]().count("```pycon") == len(NAMES)


@pytest.mark.slow
def test_the_examples_run(tmp_path, monkeypatch):
    """Tiny encoders of the defaults' names stand in for them."""
    registry = deepcopy(catalogue.selectors())
    monkeypatch.setattr(selector, "SELECTORS", registry)
    monkeypatch.setattr(catalogue, "selectors", lambda: registry)
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    texts = " ".join(path.read_text(encoding="utf-8") for path in Path("examples").rglob("*.csv"))
    for name in (CLASSIFIER_MODEL, DEFAULT_MODEL):
        toy.build_encoder(Path(name), words=sorted(set(re.findall(r"\w+", texts.lower()))))
    docstrings = "\n\n".join(inspect.getdoc(getattr(headstart, name)) for name in NAMES)
    test = doctest.DocTestParser().get_doctest(docstrings, {"headstart": headstart}, "all", "", 0)
    failed, tried = doctest.DocTestRunner(verbose=False).run(test)
    assert not failed
    assert tried >= len(NAMES)
