"""Reading all that a search is about."""

from dataclasses import asdict, dataclass, replace
from typing import Any

from headstart.base.digests import digest
from headstart.base.errors import HeadstartError
from headstart.data.kinds import Kind
from headstart.data.language import other_languages
from headstart.display.progress import Messages
from headstart.models.encoding.checkpoint import knows_only_english
from headstart.models.encoding.spec import EncoderSettings
from headstart.models.recipe import Recipe
from headstart.pools.descriptions import Credit
from headstart.pools.exclusions import Exclusions
from headstart.pools.finding import NO_POOL, built_in_libraries, has_catalogue, split_models
from headstart.pools.languages import for_languages, languages_of_sources, tell_of_languages
from headstart.pools.pool import Pool
from headstart.pools.published import Published
from headstart.pools.shared_start import SharedStart
from headstart.pools.sources import RawSource, Source
from headstart.profiles.profile import Need
from headstart.profiles.profiler import Profiler
from headstart.ranking.ordering import check_choices, check_encoder
from headstart.ranking.published import Forecast, Situation, forecasts
from headstart.ranking.result import TargetSummary
from headstart.ranking.selectors.default import Default
from headstart.runtime.jobs import TrainJob
from headstart.runtime.scheduler import Scheduler
from headstart.searching.settings import LOW, SearchSettings
from headstart.searching.target import Inputs, Target, kind_of, read_target, with_one_label_set


@dataclass(frozen=True)
class Problem(Target):
    """Without labels, `train` is empty, and `kind` has the named classes or the sources' own.

    The sources and `starts` are for `pool_encoder`, and `recipe` trains them. With `linear`, the
    candidates are frozen backbones under a head.
    """

    kind: Kind
    summary: TargetSummary
    encoders: list[EncoderSettings]
    pool_encoder: EncoderSettings
    recipe: Recipe
    sources: list[Source]
    starts: list[SharedStart]
    #: The published models that suit it, best first.
    models: list[Forecast]
    linear: bool

    def source_jobs(self) -> list[TrainJob]:
        """Of the sources that no library has trained."""
        raw = (source for source in self.sources if isinstance(source, RawSource))
        return [source.model(self.pool_encoder.spec, self.recipe) for source in raw]

    @property
    def credits(self) -> dict[str, Credit]:
        """By source, of those that have one."""
        every: list[Source | Published] = [*self.sources, *(one.model for one in self.models)]
        return {source.name: source.credit for source in every if source.credit}

    def for_record(self) -> dict[str, Any]:
        first, *others = (encoder.spec for encoder in self.encoders)
        more = {"other_models": [spec.checkpoint.name for spec in others]} if others else {}
        return {
            **first.for_record(),
            **more,
            "recipe": asdict(self.recipe),
            "linear": self.linear,
        }

    @property
    def digest(self) -> str:
        parts = (self.train, self.profile.examples, self.test)
        sources = {source.name: source.digest for source in self.sources}
        starts = [start.model.cache_identity for start in self.starts]
        rows = [part.digest if part else None for part in parts]
        sources |= {f.model.name: f.model.revision or "" for f in self.models}
        return digest(self.kind, self.descriptions, rows, self.train.groups, sources, starts)


def read_problem(inputs: Inputs, settings: SearchSettings, scheduler: Scheduler) -> Problem:
    messages = scheduler.messages
    target = read_target(inputs, settings.sampling.seed, messages)
    task, train, kind = target.task, target.train, target.kind
    linear = settings.linear and kind is not None and kind.head is not None
    if (names_only := kind is not None and not train) and not (linear and target.descriptions):
        raise HeadstartError(
            "Without labels, --classes needs names or descriptions in words, and no --tuning or "
            "--preset."
        )
    if linear and kind and kind.exclusive and target.descriptions and not target.all_named:
        target.warn_of_missing_classes(messages)
    summary, encoder = TargetSummary.of(task, train), settings.pool_encoder(linear=linear)
    encoder = encoder if settings.models else for_languages(encoder, [summary.languages])
    singly = bool(settings.top) or Need.SOURCE_MODELS in settings.selector.needs
    named, listed = split_models(inputs.pool)
    published, exclusions = _published(named, inputs, settings, messages)
    if inputs.pool is None and exclusions.names:  # whose datasets may go unasked, and so unchecked
        exclusions.require_known([], built_in_libraries())
    if kind is None and (named := [model for model in published if model.named]):
        kind, published, listed = kind_of(named[0]), named[:1], NO_POOL
        kind = kind.with_positive(task.positive, task.origin)
    situation = kind and Situation.of(summary, kind, target.descriptions)
    models = forecasts(published, situation) if situation else []
    if linear and published and situation and situation.coded:
        messages.warn(
            "The classes are codes, so a published model cannot be asked about them, and gains "
            "little. Say what each means with --classes."
        )
    if kind and train and not linear:  # a model then answers by itself, which its head must allow
        models = [f for f in models if f.model.head.matching(kind.output_names).any(axis=1).all()]
    # Under a linear head or beside a published model, the built-in datasets gain too little to be
    # worth their time unasked. Names alone give nothing by which to judge a dataset.
    unasked = inputs.pool is None and not singly and settings.selector.name == Default.name
    listed = NO_POOL if names_only or ((linear or models) and unasked) else listed
    singly = singly or not (linear and kind and kind.exclusive)
    pool = Pool(listed, encoder, exclusions, messages, named=bool(settings.models), adapters=singly)
    if pool.is_empty and listed is None and train:
        messages.warn(
            f"No built-in library was made for {encoder.model} and such a search, so this trains "
            "without transfer. Give --pool datasets to learn from, or a library from "
            "`headstart index --model`."
        )
    sources = [] if pool.is_empty else _sources(pool, target, settings)
    if kind is None:
        sources = with_one_label_set(messages, task, sources)
        kind = sources[0].trained_kind().with_positive(task.positive, task.origin)
    target.check_test(kind, messages)
    languages = languages_of_sources(pool.encoder.model, sources)
    # The test rows have no part in any choice, so they can only be warned of.
    if target.test and not summary.languages and knows_only_english(pool.encoder.model):
        languages["the test rows"] = other_languages(target.test)
    tell_of_languages(pool.encoder.model, languages | {task.name: summary.languages}, messages)
    if sources:
        profiler = Profiler(scheduler, pool.encoder, settings.pipeline)
        check_encoder(target.profile, settings.selector, pool.libraries, profiler, trains=True)
    encoders = settings.encoders(pool.encoder, linear=linear)
    profile = replace(target.profile, examples=kind.as_learnt(target.profile.examples))
    test = target.test and kind.as_learnt(target.test)
    target = replace(target, kind=kind, profile=profile, test=test)
    return Problem(
        **vars(target),
        summary=summary,
        encoders=encoders if train else encoders[:1],
        pool_encoder=pool.encoder,
        recipe=pool.fitted(settings.recipe),
        sources=sources,
        starts=pool.shared_starts(sources) if train and not kind.by_word else [],
        models=models,
        linear=linear,
    )


def _published(
    named: list[Published], inputs: Inputs, settings: SearchSettings, messages: Messages
) -> tuple[list[Published], Exclusions]:
    """Give the models of the pool."""
    if named and not settings.linear:
        raise HeadstartError(
            f"{named[0].name} is a published model, which keeps its own head. Leave out --preset "
            "and --tuning, or give it as --model to train it."
        )
    wanted = has_catalogue(inputs.pool, own_encoder=bool(settings.models))
    built_in = wanted and settings.linear and settings.effort != LOW
    return inputs.exclusions.models_in(named, messages, built_in=built_in)


def _sources(pool: Pool, target: Target, settings: SearchSettings) -> list[Source]:
    selector = settings.selector
    check_choices(target.profile, selector, pool, settings.recipe)
    # A shared start stands in for the adapters of its sources.
    shared = any(library.catalogue.start for library in pool.libraries)
    adapters = target.kind is None or Need.SOURCE_MODELS in selector.needs or not shared
    return pool.sources(
        target.task, target.profile, target.texts, settings.sampling, adapters=adapters
    )
