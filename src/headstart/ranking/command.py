"""`rank`: order the sources for one target."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from headstart.base.energy import WORLD
from headstart.base.errors import HeadstartError
from headstart.data.class_descriptions import descriptions_of
from headstart.data.dataset import as_data
from headstart.data.held_out import read_task, with_unlabelled
from headstart.data.kinds import KINDS
from headstart.data.overlap import Fingerprints
from headstart.display.progress import Messages
from headstart.models.encoding.checkpoint import CLASSIFIER_MODEL, DEFAULT_MODEL
from headstart.models.encoding.spec import EncoderSettings
from headstart.models.presets import PRESETS
from headstart.pools.exclusions import Exclusions
from headstart.pools.finding import NO_POOL, has_built_in, has_catalogue, split_models
from headstart.pools.languages import for_languages, languages_of_sources, tell_of_languages
from headstart.pools.pool import Pool, profiles_of
from headstart.pools.source_samples import Sampling
from headstart.profiles.profile import Need
from headstart.profiles.profiler import DEFAULT_SAMPLE, Profiler, target_profile, uses_encoder
from headstart.profiles.tagging import DEFAULT_PIPELINE
from headstart.ranking.ordering import check_choices, check_encoder, choose_selector, rank_sources
from headstart.ranking.published import Situation, forecasts, together
from headstart.ranking.result import Ranking, TargetSummary
from headstart.ranking.selectors.default import Default
from headstart.ranking.selectors.learnt import Learnt
from headstart.ranking.selectors.selector import Selector
from headstart.runtime.hardware import Hardware
from headstart.runtime.scheduler import Scheduler


def rank(
    target: Any,
    pool: Any = None,
    *,
    exclude: str | Sequence[str] = (),
    commercial: bool = False,
    method: str | Selector = "default",
    adapters: bool = False,
    learner: str | Path | None = None,
    unlabelled: Any = None,
    sample: int = DEFAULT_SAMPLE,
    source_rows: int | None = None,
    seed: int = 0,
    model: str | Path | None = None,
    pipeline: str = DEFAULT_PIPELINE,
    device: str = "auto",
    precision: str = "auto",
    max_length: int | None = None,
    workers: int | None = None,
    region: str = WORLD,
    quiet: bool = False,
) -> Ranking:
    """Order the datasets and models of `pool` by how much each should help `target`.

    Args:
        target: A path, a frame, a list of dicts, a `datasets` object, or `Data` around one.
            Without labels, the sources are ranked for zero-shot use.
        pool: A file, a folder of datasets, a TOML file or a library; a list of those or of
            datasets; or a dict from names to datasets. A fine-tuned model may be among them, as a
            folder or `hf://models/OWNER/NAME`. By default `built-in`: the library of public tasks
            and the catalogue of published models that come with Headstart.
        exclude: The names of sources to leave out.
        commercial: Keep only sources whose stated licence is known to allow commercial use.
        method: A name that `methods()` lists, a representation with options such as
            `tf:renyi:centroid-domain`, or a `Selector`.
        adapters: Train an adapter on every source, or find it in the cache, to rank better.
        learner: A file from `learn`, in place of a method. One of the thesis's learners brings
            its own `model`, `sample`, `max_length` and `pipeline`.
        unlabelled: More texts of the target; any labels that they have are ignored.
        sample: How many rows of each source to look at; 0 for all.
        seed: Chooses those rows.
        source_rows: For a method that trains sources: on how many rows each; 0 for all.
        model: A Hugging Face encoder, by name or as a folder; by default that of the
            pool's library, or else all-MiniLM-L6-v2, or a multilingual one for other languages.
            For classes, the built-in library's is e5-small-v2.
        pipeline: The spaCy pipeline for the linguistic methods, by name or as a folder.
        device: `auto`, `cpu`, `cuda`, `cuda:N` or `mps`.
        precision: `auto`, `float32`, `bfloat16` or `float16`.
        max_length: Texts are cut at this many tokens, or at the model's last position. By
            default 256, or a sentence-transformers model's own length if that is less.
        workers: How many cores or GPUs to use; by default all.
        region: A three-letter country code, for turning energy into CO2e.
        quiet: Print no progress or warnings. The result holds the warnings either way.

    Example:
        >>> ranked = headstart.rank("examples/app_feedback.csv", "examples/pool")
    """
    selector, revision, prompt = choose_selector(method, learner, adapters=adapters), None, None
    if isinstance(selector, Default):
        selector = selector.for_head(linear=True)
    if isinstance(selector, Learnt):
        saved = selector.saved.conditions
        model, revision, max_length = model or saved.model, saved.revision, saved.max_length
        sample, pipeline, prompt = saved.sample, saved.pipeline, saved.prompt
    preset, trains = PRESETS["default"], Need.SOURCE_MODELS in selector.needs
    source_rows = preset.source_rows if source_rows is None else source_rows
    sampling = Sampling(rank_rows=sample, train_rows=source_rows, seed=seed)
    if not trains:
        sampling = replace(sampling, train_rows=None)
    hardware, messages = Hardware(device, workers, region), Messages(quiet=quiet)
    encoder = EncoderSettings(model or DEFAULT_MODEL, precision, max_length, revision, prompt)
    exclusions = Exclusions.of(exclude, commercial=commercial)
    named, rest = split_models(pool)
    built_in = has_catalogue(pool, own_encoder=bool(model)) and isinstance(selector, Default)
    published, exclusions = exclusions.models_in(named, messages, built_in=built_in)
    with Scheduler(hardware, messages) as scheduler:
        with scheduler.ledger.stage("reading"):
            task = read_task(as_data(target), messages)
            task = with_unlabelled(task, as_data(target), unlabelled, messages)
            summary = TargetSummary.of(task, train := task.training())
            if named and not train:
                raise HeadstartError(f"Ranking {named[0].name} takes a target with labels.")
            models = []
            if train:
                kind = task.describe(train)
                descriptions = descriptions_of(kind.named_classes, {})
                models = forecasts(published, Situation.of(summary, kind, descriptions))
            found = partial(Ranking, target=summary, method=selector.name, sample=sample, seed=seed)
            if models and rest == NO_POOL:
                only = together([], models)
                return found(only, model=None, cost=scheduler.cost(), warnings=messages.warnings)
            if task.has_labels and KINDS[task.kind].exclusive and has_built_in(pool) and not model:
                encoder = replace(encoder, model=CLASSIFIER_MODEL)  # whose library is the largest
            encoder = encoder if model else for_languages(encoder, [summary.languages])
            listed = Pool(rest, encoder, exclusions, messages, named=bool(model), adapters=trains)
            if listed.is_empty and rest is None:
                messages.warn(
                    f"No built-in library was made for {encoder.model}, so this ranks with "
                    f"{DEFAULT_MODEL}. Give --pool datasets to rank with your own encoder."
                )
                usual = EncoderSettings(DEFAULT_MODEL, encoder.precision, encoder.max_length)
                listed = Pool(None, usual, exclusions, messages, named=True, adapters=trains)
            encoder = listed.encoder
            profiler = Profiler(scheduler, encoder, pipeline)
            profile = target_profile(task, train, task.unlabelled(), seed)
            check_choices(profile, selector, listed, preset.recipe if trains else None)
            sources = listed.sources(
                task, profile, Fingerprints.of(task.rows), sampling, adapters=trains
            )
            if uses_encoder(selector.needs):
                others = languages_of_sources(encoder.model, sources)
                tell_of_languages(encoder.model, others | {task.name: summary.languages}, messages)
            model_name = check_encoder(profile, selector, listed.libraries, profiler, trains=trains)
        profile, profiles = profiles_of(profiler, selector.needs, profile, sources)
        with scheduler.ledger.stage("ranking"):
            recipe = listed.fitted(preset.recipe) if trains else preset.recipe
            ranking = rank_sources(selector, profiler, recipe, profile, profiles, sources, seed)
        ranking = together(ranking, models)
        return found(ranking, model=model_name, cost=scheduler.cost(), warnings=messages.warnings)
