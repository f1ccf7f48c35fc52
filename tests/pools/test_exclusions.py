from dataclasses import replace
from types import SimpleNamespace

import pytest
import toy

import headstart
from headstart import Data, HeadstartError
from headstart.models.saved.licences import by_licence
from headstart.pools.descriptions import Credit
from headstart.searching import wording

POOL = [
    Data(toy.reviews(40, toy.FOODS), name="food", licence="MIT"),
    Data(toy.reviews(40, seed=7), name="shows", licence="CC BY-NC 4.0"),
    Data(toy.topics(40), name="topics"),
]


@pytest.fixture(scope="module")
def library(tiny, tmp_path_factory):
    out = tmp_path_factory.mktemp("made") / "shelf"
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HEADSTART_CACHE", str(out.parent / "cache"))
        headstart.index(POOL, out=out, model=tiny, workers=1, quiet=True)
    return out


def tried(result):
    return {source for trial in result.trials for source in trial.sources}


@pytest.mark.parametrize(
    ("rules", "expected"),
    [
        ({"exclude": "topics"}, {"food", "shows", "shelf/food", "shelf/shows"}),
        ({"exclude": ["shelf/food", "shows", "topics"]}, {"food"}),
        ({"commercial": True}, {"food", "shelf/food"}),
    ],
)
def test_they_hold_for_raw_and_indexed_sources_alike(rules, expected, library, target, options):
    found = headstart.rank(target, [library, *POOL], method="tfidf", **rules, **options)
    assert {entry.source for entry in found.ranking} == expected


def test_a_shared_start_goes_with_any_of_its_sources(library, target, options, cli, tmp_path):
    whole = headstart.search(target, library, out=tmp_path / "a", effort="low", **options)
    assert tried(whole) == {"food", "shows", "topics"}
    more = ["--out", tmp_path / "b", "--effort", "low", "--exclude", "topics", "--commercial"]
    code, found, _ = cli("search", target, "--pool", library, *more, "--json")
    assert (code, {s for trial in found["trials"] for s in trial["sources"]}) == (0, {"food"})
    assert found["warnings"] == [
        "Left out 1 source with no stated licence that is known to allow commercial use: shows.",
        "Left out the shared start of 3 sources together (shelf): "
        "it has learnt from shows, topics.",
    ]


def test_a_second_start_has_learnt_only_from_commercial_sources(target, options, tmp_path, jobs):
    pool = [*POOL, Data(toy.topics(40, seed=4), name="sports", licence="CC0 1.0")]
    making = {"out": tmp_path / "shelf", "adapters": False, "shared_start": True, **options}
    headstart.index(pool, **making)
    assert sorted(len(job.tasks) for job in toy.trainings(jobs)) == [2, 4]

    def search(out, **rules):
        return headstart.search(target, tmp_path / "shelf", out=tmp_path / out, **rules, **options)

    assert tried(search("all")) == {"food", "shows", "sports", "topics"}
    for found in (search("sold", commercial=True), search("fewer", exclude="topics")):
        assert tried(found) == {"food", "sports"}
        assert found.warnings[-1].endswith("That of 2 sources takes its place.")
    assert not tried(search("none", exclude="food"))

    # A licence that is corrected later takes its source out of that start.
    headstart.index([*POOL, replace(pool[-1], licence="CC BY-NC 4.0")], **making)
    assert not tried(search("corrected", commercial=True))


def test_a_classifier_tries_nothing_that_is_ruled_out(options):
    rows = toy.reviews(24)
    fitted = headstart.Classifier(POOL, exclude=["shows"], **options)
    fitted.fit([row["text"] for row in rows], [row["label"] for row in rows])
    assert tried(fitted.result_) == {"food", "topics"}


@pytest.mark.parametrize("command", ["rank", "search", "index", "grid"])
def test_a_mistake_is_refused_before_the_encoder_is_looked_for(command, target, tmp_path):
    arguments = [target, POOL] if command in ("rank", "search") else [POOL]
    options = {"model": tmp_path / "absent", "quiet": True}
    options |= {} if command == "rank" else {"out": tmp_path / "out"}
    for rules, message in [
        ({"exclude": ["topic"]}, "Did you mean 'topics'"),
        ({"exclude": ["food", "shows", "topics"]}, "--exclude leaves no source"),
        ({"exclude": "food", "commercial": True}, "--commercial leaves no source"),
    ]:
        with pytest.raises(HeadstartError, match=message):
            getattr(headstart, command)(*arguments, **rules, **options)


def test_every_view_of_a_result_names_the_licence(options, tmp_path):
    texts = [{"text": row["text"]} for row in toy.reviews(20)]
    found = headstart.search(texts, POOL[1], out=tmp_path / "run", **options)
    assert found.to_json()["licences"] == {"CC BY-NC 4.0": ["shows"]}
    assert "known to allow commercial use of shows" in repr(found)
    assert "- CC BY-NC 4.0: shows" in (tmp_path / "run" / "model" / "README.md").read_text()
    assert "licences that the model depends on" in (tmp_path / "run" / "report.html").read_text()


def test_many_sources_are_counted_by_licence():
    stated = {f"s{n:02}": "MIT" if n < 50 else "other" for n in range(55)}
    ranking = [SimpleNamespace(source=s, credit=Credit(licence=text)) for s, text in stated.items()]
    licences = by_licence(list(stated), stated)
    assert wording.credits(
        SimpleNamespace(chosen=[*stated], ranking=ranking, licences=licences)
    ) == [
        "Its sources' licences: MIT (50), other (5). The report credits each source.",
        "No stated licence is known to allow commercial use of s50, s51, s52 and 2 more. "
        "--commercial leaves out such sources.",
    ]
