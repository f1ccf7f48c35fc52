"""Measure two more grids for fit_default_ranker.py, and store their predictors and gains.

`library-adapters` tunes the built-in library's own adapters on development targets.
`newsgroups` is a one-vs-rest collection, which is in no fit. Both resume.
"""

import argparse
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import headstart
from benchmarks.few_labels.targets import shuffled
from benchmarks.ranking.fit_default_ranker import CHECK, store
from benchmarks.ranking.pools import FEW_ROWS, TEST_ROWS, WORK, study_of
from headstart.data.kinds.classification import Classification
from headstart.data.overlap import Fingerprints
from headstart.display.progress import Messages
from headstart.models.encoding.checkpoint import DEFAULT_MODEL
from headstart.models.encoding.spec import EncoderSettings
from headstart.models.recipe import Recipe
from headstart.pools.exclusions import Exclusions
from headstart.pools.library_sources import library_sources
from headstart.pools.pool import Pool, profiles_of
from headstart.profiles.profile import Profile
from headstart.profiles.profiler import Profiler
from headstart.profiles.tagging import DEFAULT_PIPELINE
from headstart.profiles.tuned import with_models
from headstart.ranking.selectors.default import Default, WithAdapters
from headstart.ranking.selectors.gain_model import Observation
from headstart.ranking.selectors.predictors import ROWS, setting_of
from headstart.research.learning.observations import grid_observations
from headstart.runtime.hardware import Hardware
from headstart.runtime.jobs import OUTPUTS, ApplyJob, target_job
from headstart.runtime.scheduler import Scheduler

#: The ten development targets with the shortest texts.
TARGETS = (
    *("atis", "product_categories", "sms_spam", "liar", "global_warming_stance"),
    *("discourse_relations", "numeric_claims", "humaid", "logical_fallacies", "health_advice"),
)
LIBRARY_TOKENS, NEWSGROUP_TOKENS = 48, 32
NEWSGROUPS = {"tasks": 10, "source_rows": 500, "train_rows": FEW_ROWS, "test_rows": 200}


def library(given: argparse.Namespace) -> Iterator[Observation]:
    with Scheduler(Hardware(workers=given.workers), Messages(quiet=False)) as scheduler:
        for name in TARGETS:
            yield from _from_library(scheduler, given.data, name)


def _from_library(scheduler: Scheduler, data: Path, name: str) -> Iterator[Observation]:
    """From the sources that have a label a row."""
    messages, nothing = Messages(quiet=True), Exclusions.of([], commercial=False)
    encoder = EncoderSettings(DEFAULT_MODEL, max_length=LIBRARY_TOKENS)
    pool = Pool(None, encoder, nothing, messages, named=True, adapters=True)
    spec, recipe, rows = pool.encoder.spec, pool.fitted(Recipe()), shuffled(data, name)
    test, train = rows.take(range(TEST_ROWS)), rows.take(range(TEST_ROWS, TEST_ROWS + FEW_ROWS))
    kind = Classification.fit(rows.labels, name)
    target, texts = Profile(name, train, kind, len(train)), Fingerprints.of(train + test)
    listed = library_sources(messages, pool.libraries[0], target, texts, (), nothing, adapters=True)
    sources = [source for source in listed if setting_of(source.kind) == ROWS]
    models = [source.model(spec, recipe) for source in sources]
    profiler = Profiler(scheduler, pool.encoder, DEFAULT_PIPELINE)
    profiles = profiles_of(profiler, Default.needs, target, sources)
    applied = with_models(scheduler, WithAdapters.needs, *profiles, models, recipe)

    def score(start: object) -> float:
        job = ApplyJob(replace(target_job(spec, recipe, train, kind, seed=0), start=start), test)
        outputs = scheduler.apply(job, keep_model=False).arrays[OUTPUTS]
        return kind.score(test.labels, kind.decode(outputs, test))

    baseline, *scores = scheduler.map(name, score, [None, *models])
    predictors = WithAdapters().predictors(*applied, seed=0)
    for source, known, found in zip(sources, predictors, scores, strict=True):
        yield Observation(ROWS, name, source.name, len(train), known, found - baseline)


def newsgroups(given: argparse.Namespace) -> Iterator[Observation]:
    tasks, grid = given.work / CHECK / "tasks", given.work / CHECK / "grid"
    collection = given.data / "topics" / "newsgroups20.jsonl.gz"
    headstart.split(collection, by="label", out=tasks, unlabelled_rows=0, **NEWSGROUPS)
    headstart.grid(tasks, out=grid, max_length=NEWSGROUP_TOKENS, workers=given.workers)
    with study_of(grid, "few-shot", given.workers) as study:
        yield from grid_observations(study)


def main() -> None:
    grids = {"library-adapters": library, CHECK: newsgroups}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("grid", choices=grids)
    parser.add_argument("--data", type=Path, required=True, help="that of fetch_data.py")
    parser.add_argument("--work", type=Path, default=WORK)
    parser.add_argument("--workers", type=int)
    given = parser.parse_args()
    store(given.grid, grids[given.grid](given))


if __name__ == "__main__":
    main()
