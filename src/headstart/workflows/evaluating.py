"""`evaluate`: score selection methods against measured transfer."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from headstart.base.cost import Cost, Stopwatch, total
from headstart.base.energy import WORLD, carbon_intensity
from headstart.base.errors import HeadstartError, listing, require_at_least, require_one_of
from headstart.encoding.checkpoint import DEFAULT_MODEL
from headstart.encoding.spec import DEFAULT_MAX_LENGTH
from headstart.evaluation import contenders
from headstart.evaluation.contenders import RANDOM, STATIC_PRIOR, Contender
from headstart.evaluation.correlation import correlations
from headstart.evaluation.quality import Judge
from headstart.evaluation.savings import PairCosts, savings
from headstart.evaluation.scores import BASELINE, ByPair, Measurement, TargetScores, gather
from headstart.evaluation.tables import read_rankings, read_scores
from headstart.execution.progress import Messages
from headstart.metrics.ranking import RELEVANCE
from headstart.reporting.costs import power_source
from headstart.reporting.evaluation_result import Evaluation, TargetGain
from headstart.reporting.record import RECORD, RECORD_FILE
from headstart.selection.catalogue import selectors
from headstart.selection.selector import Need, Selector, checked_scores
from headstart.workflows.grids.folder import Cell, GridFolder, current
from headstart.workflows.grids.pairs import Matchup, matchups, pair_costs
from headstart.workflows.grids.settings import FEW_SHOT
from headstart.workflows.profiles import DEFAULT_SAMPLE, stages_for
from headstart.workflows.ranking import checked_selector
from headstart.workflows.session import Compute, Session

_USUAL_METHODS = ("default", "probe", "semb", "textemb", "tf", "tfidf", "datasize")


@dataclass
class _Field:
    """All that is compared, and the features behind it."""

    contenders: list[Contender] = field(default_factory=list)
    features: dict[str, ByPair] = field(default_factory=dict)


def evaluate(
    scores: Any,
    *,
    setting: str | None = None,
    method: str | Selector | Sequence[str | Selector] = (),
    rankings: Any = None,
    relevance: str = "minmax",
    k: int | None = None,
    against: str | None = None,
    baseline: str = BASELINE,
    sample: int = DEFAULT_SAMPLE,
    seed: int = 0,
    model: str | Path | None = None,
    device: str = "auto",
    workers: int | None = None,
    region: str = WORLD,
    quiet: bool = False,
) -> Evaluation:
    """Compare ways of ranking sources by how well they foresee measured transfer.

    Arguments not listed here are those of `rank`.

    Args:
        scores: The folder of a grid; or a table (a file or a frame) with the columns `source`,
            `target` and `score`, and optionally `setting` and `seed`.
        setting: Which setting to evaluate; by default few-shot, or the only one.
        method: The selectors to run on a grid's texts; by default the quick ones. Random, the
            static prior and SEmb are always there.
        rankings: A table, or a list of them, with the columns `source`, `target`, `score` or
            `rank`, and optionally `method`.
        relevance: What NDCG counts: `minmax`, `grade` or `percent`.
        k: Cut NDCG at this rank.
        against: The method that the paired tests compare with; by default the static prior.
        baseline: The source name that stands for no transfer in a table.
        model: The encoder for the selectors; by default the grid's.
    """
    require_one_of("relevance", relevance, RELEVANCE)
    require_at_least(1, "--k", k)
    named = [method] if isinstance(method, str | Selector) else method
    chosen = [checked_selector(each, sample, seed) for each in named]
    folder = _grid_folder(scores)
    if chosen and folder is None:
        raise HeadstartError(
            "A table of scores holds no texts for --method to rank. "
            "Give the folder of a grid, or pass your own rankings with --rankings."
        )
    used = RECORD.read(folder.path / RECORD_FILE).settings if folder else {}
    encoder = model or used.get("model", DEFAULT_MODEL)
    precision, length = used.get("precision", "auto"), used.get("max_length", DEFAULT_MAX_LENGTH)
    compute = Compute(encoder, device, precision, length, workers, region)
    with Session(compute, quiet=quiet, revision=None if model else used.get("revision")) as session:
        messages = session.messages
        cells = [] if folder is None else current(folder.cells().values(), folder.tasks())
        by_setting, origin, notes = _measured(cells, folder) if folder else read_scores(scores)
        for note in notes:
            messages.warn(note)
        setting = _choose_setting(setting, list(by_setting), origin, messages)
        every = gather(by_setting[setting], baseline, origin)
        targets = _rankable(every, origin, messages)
        compared = _Field([contenders.random_orders(targets)])
        if len(targets) > 1:
            compared.contenders.append(contenders.static_prior(targets))
        for table in _as_list(rankings):
            _add_rankings(compared, read_rankings(table, setting), targets, messages)
        costs: PairCosts = {}
        if folder:
            costs = pair_costs([c for c in cells if c.place.setting == setting and not c.failure])
            wanted = chosen or [selectors()[name] for name in _USUAL_METHODS]
            wanted = list({s.name: s for s in [*wanted, selectors()["semb"]]}.values())
            needs = frozenset().union(*(selector.needs for selector in wanted))
            tasks = folder.tasks().settings[setting]
            met = list(matchups(session, folder, tasks, targets, needs, sample, seed))
            for selector in wanted:
                if Need.TARGET_LABELS in selector.needs and met[0].target.kind is None:
                    if chosen:
                        messages.warn(f"Left out '{selector.name}': it needs target labels.")
                elif selector.name != RANDOM:
                    _add_selector(compared, selector, met, targets, seed)

    names = [contender.name for contender in compared.contenders]
    if repeated := {name for name in names if names.count(name) > 1}:
        raise HeadstartError(f"Two methods are called {listing(repeated)}. Rename yours.")
    reference = against or (STATIC_PRIOR if STATIC_PRIOR in names else RANDOM)
    require_one_of("method", reference, names)
    judge = Judge(relevance, k)
    methods = judge.compare(compared.contenders, targets, reference)
    priced = {c.name: c for c in compared.contenders if costs and c.costs}
    gains = [_gain(target) for target in every]
    helped = [gain.sources_helping for gain in gains if gain.sources_helping is not None]
    if not helped:
        messages.warn(
            f"No source is called '{baseline}'. Name the no-transfer rows with --baseline."
        )
    return Evaluation(
        methods=methods,
        noise_ceiling=judge.noise_ceiling(targets),
        pairs=sum(len(target.sources) for target in every),
        pairs_helped=sum(helped) if helped else None,
        setting=setting,
        relevance=relevance,
        k=k,
        reference=reference,
        gains=gains,
        correlations=correlations(compared.features, targets),
        savings=[
            savings(priced[each.name], targets, costs, carbon_intensity(region))
            for each in methods
            if each.name in priced
        ],
        power=power_source(total(cost for own in costs.values() for cost in own.values())),
        region=region,
        warnings=messages.warnings,
    )


def _as_list(tables: Any) -> list[Any]:
    if tables is None:
        return []
    several = isinstance(tables, list | tuple) and not (tables and isinstance(tables[0], dict))
    return list(tables) if several else [tables]


def _grid_folder(scores: Any) -> GridFolder | None:
    if not isinstance(scores, str | os.PathLike) or not Path(scores).expanduser().is_dir():
        return None
    path = Path(scores).expanduser()
    if not (path / RECORD_FILE).is_file() or RECORD.read(path / RECORD_FILE).command != "grid":
        raise HeadstartError(f"{path} is not the --out folder of a grid. Give one, or a CSV file.")
    return GridFolder(path)


def _measured(
    cells: Sequence[Cell], folder: GridFolder
) -> tuple[dict[str, list[Measurement]], str, list[str]]:
    by_setting: dict[str, list[Measurement]] = {}
    for cell in cells:
        if cell.score is not None:
            place = cell.place
            found = Measurement(place.source, place.target, str(place.seed), cell.score)
            by_setting.setdefault(place.setting, []).append(found)
    failed = sum(cell.score is None for cell in cells)
    return by_setting, str(folder.path), [f"Left out {failed:,} failed cells."] * bool(failed)


def _choose_setting(wanted: str | None, held: list[str], origin: str, messages: Messages) -> str:
    if not held:
        raise HeadstartError(f"{origin} holds no scores yet.")
    setting = wanted or (FEW_SHOT if FEW_SHOT in held else held[0])
    require_one_of("setting", setting, held)
    if wanted is None and len(held) > 1:
        others = listing(name for name in held if name != setting)
        messages.warn(f"Evaluating {setting}; --setting also takes {others}.")
    return setting


def _rankable(targets: list[TargetScores], origin: str, messages: Messages) -> list[TargetScores]:
    rankable = [target for target in targets if np.ptp(target.scores)]
    if not rankable:
        raise HeadstartError(f"No target in {origin} has two sources that score differently.")
    if flat := [target.name for target in targets if not np.ptp(target.scores)]:
        messages.warn(f"Not ranked, since all their sources score alike: {listing(flat)}.")
    return rankable


def _add_rankings(
    compared: _Field, methods: dict[str, ByPair], targets: list[TargetScores], messages: Messages
) -> None:
    pairs = [(target.name, source) for target in targets for source in target.sources]
    for name, ranked in methods.items():
        missing = [(t, source) for t, source in pairs if source not in ranked.get(t, {})]
        if len(missing) == len(pairs):
            raise HeadstartError(
                f"'{name}' ranks none of the measured pairs, such as {pairs[0][1]} to "
                f"{pairs[0][0]}. Use the same names in both tables."
            )
        if missing:
            messages.warn(
                f"'{name}' omits {len(missing):,} of {len(pairs):,} pairs; they tie for last."
            )
        else:
            compared.features[name] = ranked
        compared.contenders.append(contenders.from_scores(name, ranked, targets))


def _add_selector(
    compared: _Field, selector: Selector, met: list[Matchup], targets: list[TargetScores], seed: int
) -> None:
    scores: ByPair = {}
    costs: dict[str, Cost] = {}
    for target, matchup in zip(targets, met, strict=True):
        watch = Stopwatch()
        found = checked_scores(selector, matchup.target, matchup.sources, seed)
        costs[target.name] = watch.lap() + matchup.cost(stages_for(selector.needs))
        scores[target.name] = dict(zip(target.sources, found.tolist(), strict=True))
    compared.features[selector.name] = scores
    compared.contenders.append(contenders.from_scores(selector.name, scores, targets, costs))
    if selector.name == "semb" and len(targets) > 2:
        fitted = contenders.through_regression("semb by regression", scores, targets, costs)
        compared.contenders.append(fitted)


def _gain(target: TargetScores) -> TargetGain:
    best, baseline = int(target.scores.argmax()), target.baseline
    score = float(target.scores[best])
    if baseline is None:
        return TargetGain(target.name, None, target.sources[best], score, None, None, None)
    relative = (score - baseline) / baseline if baseline > 0 else None
    helping = int((target.scores > baseline).sum())
    points = 100 * (score - baseline)
    return TargetGain(target.name, baseline, target.sources[best], score, points, relative, helping)
