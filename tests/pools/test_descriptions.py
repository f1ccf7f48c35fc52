import tomllib
from pathlib import Path

import toy

import headstart
from headstart import Data
from headstart.pools.descriptions import Credit
from headstart.pools.library import Library

GERMAN = [
    {"text": f"{subject} war leider {word}, deshalb kommen wir nie wieder hierher.", "label": word}
    for subject in ("Das Essen", "Der Kellner", "Die Suppe", "Unser Zimmer")
    for word in ("schlecht", "kalt", "teuer")
]


def held(library):
    return {s.name: (s.area, s.language, s.credit) for s in Library.open(library).catalogue.sources}


def test_index_keeps_what_is_stated_and_detects_a_language_that_is_not(options, jobs, tmp_path):
    toy.write(tmp_path / "food" / "train.csv", toy.reviews(20, toy.FOODS))
    (tmp_path / "food" / "task.toml").write_text('area = "dining"\nlicence = "MIT"')
    out, pool = tmp_path / "shelf", [tmp_path / "food", Data(GERMAN, name="hotels", authors="Toy")]
    headstart.index(pool, out=out, shared_start=False, **options)
    food = ("dining", "en", Credit(licence="MIT"))
    assert held(out) == {"food": food, "hotels": (None, "de", Credit("Toy"))}

    jobs.clear()
    restated = Data(GERMAN, name="hotels", area="travel", language="gsw", licence="CC0")
    assert not headstart.index(restated, out=out, shared_start=False, **options).added
    assert held(out) == {"food": food, "hotels": ("travel", "gsw", Credit("Toy", licence="CC0"))}
    assert not jobs


def test_every_source_of_the_projects_own_pools_is_described():
    pools = sorted((Path(__file__).parents[2] / "library").glob("*.toml"))
    entries = [e for pool in pools for e in tomllib.loads(pool.read_text())["sources"].values()]
    assert entries
    for entry in entries:
        assert {"area", "language", "authors", "origin", "licence"} <= set(entry), entry["path"]
