import hashlib
import json
import shutil
from collections import Counter
from contextlib import nullcontext
from dataclasses import replace

import numpy as np
import pytest
import toy

import headstart
from headstart import Data, HeadstartError
from headstart.data.examples import Examples
from headstart.data.overlap import Fingerprints
from headstart.pools.library import Library
from headstart.ranking.selectors.default import Default
from headstart.ranking.selectors.gain_model import BUILT_IN
from headstart.runtime.jobs import TrainJob
from headstart.runtime.local import local_workers
from headstart.runtime.scheduler import Scheduler
from headstart.runtime.worker import LoadedEncoders


@pytest.fixture(scope="module")
def raw(tmp_path_factory):
    folder = tmp_path_factory.mktemp("raw")
    toy.write(folder / "food_reviews.csv", toy.reviews(80, toy.FOODS))
    toy.write(folder / "topics.jsonl", toy.topics(60))
    toy.write(folder / "entities.jsonl", toy.sentences(30))
    toy.write(folder / "questions.jsonl", toy.questions(30))
    return folder


@pytest.fixture(scope="module")
def library(raw, tiny, tmp_path_factory):
    out = tmp_path_factory.mktemp("made") / "shelf"
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HEADSTART_CACHE", str(out.parent / "cache"))
        headstart.index(raw, out=out, model=tiny, workers=1, quiet=True)
    return out


def scores(result):
    return {entry.source: entry.score for entry in result.ranking}


@pytest.mark.parametrize(
    "method", ["default", "semb", "tfidf", "probe", "datasize", "default+adapters", "tupate"]
)
def test_a_library_ranks_as_its_raw_data_does(method, library, raw, target, options):
    found, expected = (headstart.rank(target, p, method=method, **options) for p in (library, raw))
    assert scores(found) == pytest.approx(scores(expected), rel=0.02, abs=1e-3)
    assert [entry.sampled for entry in found.ranking] == [e.sampled for e in expected.ranking]


def test_an_adapter_that_makes_all_texts_alike_is_left_out(target, options, monkeypatch, tmp_path):
    real = Scheduler.train

    def collapsing(self, job):
        model = real(self, job)
        if not (isinstance(job, TrainJob) and job.rows):
            return model
        # One large offset in every layer drowns what tells the texts apart.
        offsets = {
            name: 1e3 * np.arange(len(array), dtype=array.dtype)
            for name, array in model.tensors.items()
            if name.endswith("up.bias")
        }
        return replace(model, tensors=model.tensors | offsets, cache_identity="collapsed")

    monkeypatch.setattr(Scheduler, "train", collapsing)
    made = headstart.index(target, out=tmp_path / "shelf", shared_start=False, **options)
    assert "films has no adapter" in made.warnings[0]
    assert "only 0% of their variance" in made.warnings[0]
    assert Library.open(tmp_path / "shelf").catalogue.sources[0].adapter is None


def test_only_the_built_in_library_has_records(library, target, options, monkeypatch):
    def names():
        found = []

        class Seeing(Default):
            def predictors(self, target, sources, seed):
                found.extend(source.signature.built_in_name for source in sources)
                return super().predictors(target, sources, seed)

        headstart.rank(target, library, method=Seeing(), **options)
        return set(found)

    assert names() == {None}
    monkeypatch.setattr("headstart.pools.library_sources.BUILT_IN_FOLDER", library.parent)
    assert names() == {"food_reviews", "topics", "entities", "questions"}


def test_it_holds_no_text_and_no_word(library):
    content = b"".join(path.read_bytes() for path in library.rglob("*") if path.is_file())
    assert b"food_reviews" in content
    assert not [word for word in ("superb", "broken", "bread", "coach") if word.encode() in content]


def test_a_search_trains_no_source_and_its_model_outlives_the_library(
    library, target, options, jobs, tmp_path
):
    copy = shutil.copytree(library, tmp_path / "copy")
    test = toy.write(tmp_path / "test.csv", toy.reviews(40, seed=5))
    found = headstart.search(target, copy, test=test, out=tmp_path / "run", **options)
    assert "source training" not in {job.stage for job in jobs}
    assert ["food_reviews"] in [trial.sources for trial in found.trials]
    shutil.rmtree(copy)
    assert headstart.predict(tmp_path / "run", test, quiet=True).score == found.test_score


def test_a_search_by_folds_applies_only_the_adapters_that_rank_best(
    library, raw, target, options, jobs, tmp_path
):
    pool = [library, raw / "topics.jsonl"]
    found = headstart.search(target, pool, out=tmp_path / "run", top=1, preset="grid", **options)
    passes = [job for job in jobs if getattr(job, "gives", "") == "points"]
    as_for_grids = headstart.rank(target, pool, learner=BUILT_IN, **options)
    assert scores(found) == pytest.approx(scores(as_for_grids))
    alone = [trial.name for trial in found.trials if trial.sources == [trial.name]]
    assert (alone, len(passes)) == ([found.ranking[0].source], 1)


def test_a_long_ranking_is_cut_short_only_in_the_terminal(library, target, options):
    found = headstart.rank(target, library, method="tfidf", **options)
    entries = [replace(found.ranking[0], source=f"source{n}") for n in range(1, 151)]
    many = replace(found, ranking=entries)
    assert ("source100" in repr(many), "source101" in repr(many)) == (True, False)
    assert "first 100 of 150" in repr(many)
    assert len(many.to_json()["ranking"]) == 150


def test_without_labels_a_librarys_model_answers_as_the_raw_one(raw, options, tmp_path):
    headstart.index(raw / "food_reviews.csv", out=tmp_path / "one", **options)
    texts, test = [{"text": row["text"]} for row in toy.reviews(20)], toy.reviews(60, seed=3)
    found, expected = (
        headstart.search(texts, pool, test=test, budget="1m", out=tmp_path / name, **options)
        for name, pool in (("a", tmp_path / "one"), ("b", raw / "food_reviews.csv"))
    )
    assert found.test_score == pytest.approx(expected.test_score, abs=0.04)
    assert found.test_score > 0.8


def test_it_grows_one_source_at_a_time(raw, target, options, jobs, tmp_path):
    out, credit = tmp_path / "shelf", {"authors": "Toy", "origin": "tests", "licence": "CC0"}
    headstart.index(raw / "topics.jsonl", out=out, adapters=False, **options)
    assert not jobs
    with pytest.raises(HeadstartError, match="holds none"):
        headstart.search(target, out, out=tmp_path / "run", **options)
    pool = [raw / "topics.jsonl", Data(raw / "food_reviews.csv", **credit)]
    grown = headstart.index(pool, out=out, adapters=False, **options)
    assert grown.added == ["food_reviews"]
    assert [entry.source for entry in grown.sources] == ["food_reviews", "topics"]
    ranked = headstart.rank(target, out, **options)
    assert "food_reviews: Toy; from tests; licence: CC0." in repr(ranked)
    assert "topics: not stated" in repr(ranked)

    changed = {"topics": toy.topics(40, seed=9)}
    with pytest.raises(HeadstartError, match=r"topics from other rows.*--overwrite"):
        headstart.index(changed, out=out, **options)
    replaced = headstart.index(changed, out=out, overwrite=True, **options)
    assert [(entry.rows, entry.adapter_rows) for entry in replaced.sources] == [
        (80, None),
        (40, 40),
    ]
    assert len(list((out / "arrays").iterdir())) == 3


def test_pools_mix_and_keep_equal_names_apart(library, raw, target, tiny, cli):
    pools = ["--pool", library, "--pool", raw / "topics.jsonl"]
    code, found, _ = cli("rank", target, *pools, "--model", tiny, "--json")
    names = {entry["source"] for entry in found["ranking"]}
    assert (code, names) == (0, {"topics", "shelf/topics", "food_reviews", "entities", "questions"})


def test_overlap_is_found_by_hashes(library, options):
    shouted = [{**row, "text": row["text"].upper() + "!"} for row in toy.reviews(80, toy.FOODS)]
    found = headstart.rank(shouted[:10] + toy.reviews(20), library, **options)
    assert [w for w in found.warnings if "food_reviews: The target seems to overlap it, in 10" in w]
    assert not headstart.rank(toy.reviews(20), library, **options).warnings
    assert "food_reviews" not in scores(headstart.rank(shouted, library, **options))


def test_the_stored_hash_of_a_text_never_changes():
    # printf helloworld | b2sum -l 64
    found = Fingerprints.of(Examples(("Hello, +World",), None, (None,)))
    assert found.of_letters.tobytes().hex() == "6a4e8c267246645e"
    signed = hashlib.blake2b(b"hello+world", digest_size=8, person=b"with signs")
    assert found.whole.tobytes() == signed.digest()


@pytest.mark.parametrize("method", ["taskemb", "esm", "textemb", "tf:renyi"])
def test_other_methods_ask_for_raw_data(method, library, target, options):
    with pytest.raises(HeadstartError, match="needs raw data"):
        headstart.rank(target, library, method=method, **options)


def test_another_encoder_is_refused_and_a_copy_is_not(library, target, tiny, options, tmp_path):
    other = toy.build_encoder(tmp_path / "other", seed=1)
    with pytest.raises(HeadstartError, match=r"your own datasets.*headstart index"):
        headstart.rank(target, library, **{**options, "model": other})
    with pytest.raises(HeadstartError, match="was made for"):
        headstart.index({"more": toy.topics(9)}, out=library, **{**options, "model": other})
    copy = shutil.copytree(tiny, tmp_path / "copy")
    (copy / "notes.txt").write_text("The same weights under another revision.")
    assert len(headstart.rank(target, library, **{**options, "model": copy}).ranking) == 4


def test_commands_that_need_texts_refuse_it(library, options, target, tmp_path):
    with pytest.raises(HeadstartError, match="grid needs raw data"):
        headstart.grid(library, out=tmp_path / "grid", **options)
    with pytest.raises(HeadstartError, match="do not fit this --tuning"):
        headstart.search(target, library, tuning="full", out=tmp_path / "run", **options)
    with pytest.raises(HeadstartError, match="not from a Headstart library"):
        headstart.index(target, out=tmp_path, **options)


@pytest.mark.parametrize(
    ("fault", "message"),
    [("cut", "damaged"), ("gone", "Copy the whole"), ("newer", "Upgrade"), ("outside", "damaged")],
)
def test_a_broken_library_says_so(fault, message, library, target, options, tmp_path):
    copy = shutil.copytree(library, tmp_path / "copy")
    catalogue = json.loads((copy / "library.json").read_text())
    file = copy / "arrays" / f"{catalogue['sources'][0]['signature']}.safetensors"
    if fault == "cut":
        file.write_bytes(file.read_bytes()[:-9])
    if fault == "gone":
        file.unlink()
    if fault == "newer":
        catalogue["format_version"] = 99
    if fault == "outside":
        catalogue["sources"][0]["signature"] = "../../films"
    (copy / "library.json").write_text(json.dumps(catalogue))
    with pytest.raises(HeadstartError, match=message):
        headstart.rank(target, copy, **options)


def test_workers_encode_a_source_as_this_process_does(library, raw, options, jobs, tmp_path):
    def workers_here(address, device, count):
        return nullcontext(local_workers(device, count, LoadedEncoders(device).get, 1))

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("headstart.runtime.scheduler.ray_workers", workers_here)
        headstart.index(raw, out=tmp_path / "out", adapters=False, ray="stand-in", **options)
    assert Counter(job.gives for job in jobs) == {"semb": 4, "points": 2}
    found, expected = (
        [shelf.arrays(entry.signature) for entry in shelf.catalogue.sources]
        for shelf in map(Library.open, (tmp_path / "out", library))
    )
    for ours, theirs in zip(found, expected, strict=True):
        for name, array in theirs.items():
            np.testing.assert_allclose(ours[name], array, atol=1e-3, err_msg=name)
