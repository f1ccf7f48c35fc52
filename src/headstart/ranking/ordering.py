"""Choosing a selector, checking that it can run, and ordering sources by it."""

from collections.abc import Sequence
from pathlib import Path

from headstart.base.errors import HeadstartError
from headstart.models.presets import with_tuning
from headstart.models.recipe import Recipe
from headstart.pools.library import Library
from headstart.pools.pool import Pool
from headstart.pools.sources import Source
from headstart.profiles.profile import Need, Profile
from headstart.profiles.profiler import Profiler
from headstart.profiles.tuned import with_models
from headstart.ranking.result import RankedSource
from headstart.ranking.selectors.catalogue import find_selector
from headstart.ranking.selectors.default import Default, WithAdapters
from headstart.ranking.selectors.gain_model import RANKER, read_ranker
from headstart.ranking.selectors.learnt import LEARNER, Learnt
from headstart.ranking.selectors.selector import Scored, Selector


def choose_selector(
    method: str | Selector,
    learner: str | Path | None,
    *,
    adapters: bool = False,
    kernel_width: float | None = None,
) -> Selector:
    if method != "default":
        if learner is not None or adapters:
            other = "--adapters" if adapters else "--learner"
            raise HeadstartError(f"Give either --method or {other}, not both.")
        return find_selector(method, kernel_width)
    path = None if learner is None else Path(learner).expanduser()
    if path is None or RANKER.holds(path):
        return (WithAdapters if adapters else Default)(read_ranker(path) if path else None)
    saved = LEARNER.read(path)
    if adapters:
        raise HeadstartError(f"--adapters is for the default ranker, not for {saved.learner}.")
    return Learnt(saved)


def check_choices(target: Profile, selector: Selector, pool: Pool, recipe: Recipe | None) -> None:
    """All that can be refused without the encoder's files, which may be a long download.

    `recipe` trains the sources' models, where those are used.
    """
    if Need.TARGET_LABELS in selector.needs and target.kind is None:
        raise HeadstartError(
            f"The method '{selector.name}' needs target labels, and {target.name} has none. "
            "Name their column with --label, or use the default method."
        )
    for library in pool.libraries:
        made, name = library.catalogue, f"the library {library.name}"
        if selector.raw_data:
            raise HeadstartError(
                f"The method '{selector.name}' needs raw data, and {name} holds no text. "
                "Give --pool the datasets themselves, or use the default method."
            )
        if recipe is None:
            continue
        enough = made.start and Need.SOURCE_MODELS not in selector.needs
        if not (enough or made.has_adapters):
            raise HeadstartError(
                f"This needs the sources' adapters, and {name} holds none. "
                "Run `headstart index` again without --no-adapters, or give --pool the datasets."
            )
        if pool.fitted(recipe).architecture != made.architecture:
            raise HeadstartError(
                f"The adapters of {name} do not fit this --tuning or --preset. "
                "Leave those out, or give --pool the datasets themselves."
            )


def check_encoder(
    target: Profile,
    selector: Selector,
    libraries: Sequence[Library],
    profiler: Profiler,
    *,
    trains: bool,
) -> str | None:
    """Fail now if the selector cannot run. Gives the encoder's name, if it uses one."""
    encoder = profiler.encoder
    if trains or selector.needs & {Need.EMBEDDINGS, Need.POINTS}:
        for library in libraries:
            if not library.is_for(encoder):
                raise HeadstartError(
                    f"The library {library.name} was made for {library.catalogue.encoder}, and "
                    f"{encoder.model} has other weights. Give --pool your own datasets, or make a "
                    "library for this encoder with `headstart index --model`."
                )
            library.require_embeddings_of(encoder.spec.checkpoint)
    model = profiler.check(selector.needs)
    if isinstance(selector, Learnt):
        for warning in selector.caveats(target, encoder.spec.checkpoint.revision):
            profiler.scheduler.messages.warn(warning)
    return model


def recipe_for(selector: Selector, recipe: Recipe) -> Recipe:
    return with_tuning(recipe, selector.tuning) if selector.tuning else recipe


def rank_sources(
    selector: Selector,
    profiler: Profiler,
    recipe: Recipe,
    target: Profile,
    profiles: Sequence[Profile],
    sources: Sequence[Source],
    seed: int,
) -> list[RankedSource]:
    """`recipe` trains the sources' models, if the selector needs them."""
    if Need.SOURCE_MODELS in selector.needs:
        recipe = recipe_for(selector, recipe)
        models = [source.model(profiler.encoder.spec, recipe) for source in sources]
        target, profiles = with_models(
            profiler.scheduler, selector.needs, target, profiles, models, recipe
        )
    return ordered(sources, profiles, selector._explained(target, profiles, seed))


def ordered(
    sources: Sequence[Source], profiles: Sequence[Profile], found: Sequence[Scored]
) -> list[RankedSource]:
    ranking = [
        RankedSource(s.name, score, s.size, p.sampled, s.shared, gain, reason, s.credit)
        for s, p, (score, gain, reason) in zip(sources, profiles, found, strict=True)
    ]
    return sorted(ranking, key=lambda entry: (-entry.score, entry.source))
