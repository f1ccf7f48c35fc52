"""Making candidates of the best-ranked published models, which are downloaded if need be."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np

from headstart.base.errors import HeadstartError
from headstart.models.encoding.checkpoint import find_checkpoint
from headstart.models.encoding.spec import DEFAULT_MAX_LENGTH, EncoderSpec
from headstart.models.own_head import ANSWERS, ENTAILMENT
from headstart.models.presets import reader_architecture
from headstart.models.recipe import FROZEN, UPPER_LAYERS, WORD_ENDS, Architecture, Asking
from headstart.pools.published import Published
from headstart.ranking.published import MOST_ASKED, Forecast
from headstart.ranking.selectors.gain_model import GainPrior
from headstart.runtime.backbones import Backbone
from headstart.runtime.pace import Work, token_estimates
from headstart.searching.candidates import Candidate, short_name
from headstart.searching.fitting.fitter import Fitter
from headstart.searching.settings import HIGH, LOW

#: In tokens: of a single text, and of a question with its context. The small encoder reads all.
_TEXT_LENGTH, _CONTEXT_LENGTH = 128, 384
#: Two cores take some ten minutes for this many tokens through the small encoder.
_MOST_WORK = 1_600_000
#: Whether a pair's texts are swapped. Which of them a model expects first shows in its scores.
_ORDERS = (False, True)
#: A second model adds this share of what it gains alone.
_SECOND_SHARE = 0.4
#: Of the best one's expected gain. With less, a further model is not worth its download.
_LEAST_SHARE = 1 / 3
#: What a budget allows for, in megabytes a second.
_DOWNLOAD_PACE = 10
_USUAL_HYPOTHESIS = "This example is {}."


def published_candidates(
    fitter: Fitter, plain: Candidate
) -> tuple[list[Candidate], dict[str, str]]:
    """Give the candidates that join `plain` with one model or two, and why any other is none."""
    settings, failures = fitter.settings, {}
    ready: list[tuple[Forecast, list[Backbone]]] = []
    allowance, limit = 1000 * settings.download_limit, settings.shortlisted_models
    for forecast in fitter.problem.models:
        model = forecast.model
        minor = _adds_little(forecast, [earlier for earlier, _ in ready])
        if not model.named and (len(ready) >= limit or (minor and settings.effort != HIGH)):
            continue
        try:
            _require_affordable(fitter, forecast, allowance)
            if megabytes := model.to_download:
                fitter.messages.say(f"Downloading {model.name} ({megabytes:,.0f} MB)...")
            backbones = _backbones(fitter, model)
            if not fitter.scheduler.load(backbones[0].encoder).stack.takes_adapters:
                backbones = [backbone for backbone in backbones if not backbone.is_tuned]
        except HeadstartError as error:
            fitter.messages.warn(f"Left out {model.name}: {error}")
            failures[model.name] = str(error).rstrip(".")
        else:
            ready.append((forecast, backbones))
            allowance -= megabytes
    found = [_joined(fitter, plain, [(f, own)]) for f, each in ready for own in each]
    if fitter.problem.linear and fitter.problem.train:
        firsts = [(forecast, each[0]) for forecast, each in ready]
        found += [_joined(fitter, plain, two) for two in combinations(firsts[:3], 2)]
    return found, failures


def _adds_little(forecast: Forecast, better: Sequence[Forecast]) -> bool:
    """Two entailment models together did no better than the better one alone."""
    alike = any(f.model.head.role == forecast.model.head.role == ENTAILMENT for f in better)
    return alike or (bool(better) and forecast.prior.mean < _LEAST_SHARE * better[0].prior.mean)


def _require_affordable(fitter: Fitter, forecast: Forecast, allowance: float) -> None:
    problem, clock, model = fitter.problem, fitter.clock, forecast.model
    if (megabytes := model.to_download) > allowance:
        raise HeadstartError(f"its {megabytes:,.0f} MB would pass --download-limit.")
    longest = DEFAULT_MAX_LENGTH if problem.columns.text_pair else _TEXT_LENGTH
    tokens = token_estimates(problem.train, np.inf if problem.kind.by_word else longest).sum()
    work = Work(read=_slowness(fitter, model) * float(tokens))
    if clock.cost([work]) + megabytes / _DOWNLOAD_PACE > clock.left:
        raise HeadstartError("the budget leaves no time for it.")
    wanted = model.named or fitter.settings.effort == HIGH or not problem.linear
    if forecast.slowness * tokens > _MOST_WORK and not wanted:
        raise HeadstartError("it would take long over so many rows. --effort high tries it.")


def _slowness(fitter: Fitter, model: Published) -> float:
    """Foresee its time for a short row over the plain encoder's, whose pace the clock knows."""
    asked = sum(map(bool, _hypotheses(fitter, model)))
    return model.slowness(asked, fitter.problem.encoders[0].spec.checkpoint.cost())


def _backbones(fitter: Fitter, model: Published) -> list[Backbone]:
    """List the ways in which it may read a row: a pair in either order, a question also tuned."""
    problem, given = fitter.problem, fitter.settings.encoder
    checkpoint = find_checkpoint(model.folder or model.name, model.revision)
    paired, role = bool(problem.columns.text_pair), model.head.role
    if problem.kind.by_word:
        length, ways = _CONTEXT_LENGTH if role == ANSWERS else DEFAULT_MAX_LENGTH, [Asking()]
    elif paired:
        orders = _ORDERS if problem.train else _ORDERS[:1]
        length, ways = DEFAULT_MAX_LENGTH, [Asking(swapped=swapped) for swapped in orders]
    else:
        length, ways = _TEXT_LENGTH, [Asking(_hypotheses(fitter, model))]
    length = given.max_length or length
    if ways[0].hypotheses:  # which need room beside the text
        length = min(length, checkpoint.positions() * 3 // 5)
    architectures = [Architecture(FROZEN, 0, 0, UPPER_LAYERS)]
    if not problem.linear and problem.kind.by_word:
        architectures = [Architecture(FROZEN, 0, 0, WORD_ENDS if role == ANSWERS else "mean")]
        if role == ANSWERS and problem.train and fitter.settings.effort != LOW:
            architectures.append(reader_architecture(checkpoint.depth()))
    encoder = EncoderSpec(checkpoint, given.precision, length)
    return [Backbone(encoder, own, asking=way) for own in architectures for way in ways]


def _hypotheses(fitter: Fitter, model: Published) -> tuple[str, ...]:
    """Give the sentences that an entailment model is asked about a single text.

    There is one for each output, or a blank; or none at all, where nothing says what they mean.
    The user's `task` takes a class in place of `{}`, or else after it. For a number, it is the one
    hypothesis.
    """
    problem, kind, task = fitter.problem, fitter.problem.kind, fitter.settings.task
    if model.head.role != ENTAILMENT or kind.by_word or problem.columns.text_pair:
        return ()
    if not problem.descriptions:
        return (task,) if task and kind.outputs == 1 else ()
    template = _USUAL_HYPOTHESIS if not task else task if "{}" in task else f"{task.strip()} {{}}."
    rows = kind.matrix(problem.train).sum(axis=0)
    asked = set((-rows).argsort(kind="stable")[:MOST_ASKED].tolist())
    return tuple(
        template.replace("{}", text.rstrip(".")) if number in asked else ""
        for number, text in enumerate(problem.descriptions)
    )


def _joined(
    fitter: Fitter, plain: Candidate, parts: Sequence[tuple[Forecast, Backbone]]
) -> Candidate:
    """Under a linear head they join the small encoder. Otherwise one answers by itself."""
    small = plain.backbones if fitter.problem.linear else ()
    names = [short_name(backbone.encoder) for backbone in small]
    for forecast, backbone in parts:
        swapped = " (second text first)" if backbone.asking and backbone.asking.swapped else ""
        names.append(forecast.model.short_name + swapped + " (tuned)" * backbone.is_tuned)
    first, *others = (forecast.prior for forecast, _ in parts)
    mean = first.mean + _SECOND_SHARE * sum(prior.mean for prior in others)
    return replace(
        plain,
        name=" + ".join(names),
        backbones=(*small, *(backbone for _, backbone in parts)),
        prior=GainPrior(mean, max(prior.deviation for prior in (first, *others))),
        sources=tuple(forecast.model.name for forecast, _ in parts),
        slowness=len(small) + sum(_slowness(fitter, forecast.model) for forecast, _ in parts),
    )
