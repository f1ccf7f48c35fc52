"""`rank`: order the sources for one target."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from headstart.base.energy import WORLD
from headstart.base.errors import HeadstartError, require_at_least
from headstart.encoding.checkpoint import DEFAULT_MODEL
from headstart.encoding.spec import DEFAULT_MAX_LENGTH
from headstart.reporting.results import RankedSource, Ranking, TargetSummary
from headstart.representations.profile import Profile
from headstart.selection.catalogue import selectors
from headstart.selection.selector import Need, Selector, checked_scores
from headstart.tasks.data import as_data
from headstart.tasks.examples import Examples
from headstart.tasks.overlap import Fingerprints
from headstart.tasks.pool import list_pool
from headstart.tasks.task import Task
from headstart.workflows.inputs import Source, read_sources, read_task
from headstart.workflows.profiles import DEFAULT_SAMPLE, complete, target_profile
from headstart.workflows.session import Compute, Session


def rank(
    target: Any,
    pool: Any = None,
    *,
    method: str | Selector = "default",
    sample: int = DEFAULT_SAMPLE,
    seed: int = 0,
    model: str | Path = DEFAULT_MODEL,
    device: str = "auto",
    precision: str = "auto",
    max_length: int = DEFAULT_MAX_LENGTH,
    workers: int | None = None,
    region: str = WORLD,
    quiet: bool = False,
) -> Ranking:
    """Order the datasets of `pool` by how much learning from them first should help `target`.

    Args:
        target: A path, a frame, a list of dicts, a `datasets` object, or `Data` around one.
            Without labels, the sources are ranked for zero-shot use.
        pool: A file, a folder of datasets or a TOML file; a list of those or of datasets; or a
            dict from names to datasets.
        method: A name that `methods()` lists, or a `Selector`.
        sample: How many rows of each source to look at; 0 for all.
        seed: Chooses those rows.
        model: A Hugging Face encoder, by name or as a folder.
        device: `auto`, `cpu`, `cuda`, `cuda:N` or `mps`.
        precision: `auto`, `float32`, `bfloat16` or `float16`.
        max_length: Texts are cut at this many tokens, or at the model's own limit.
        workers: How many cores or GPUs to use; by default all.
        region: A three-letter country code, for turning energy into CO2e.
        quiet: Print no progress or warnings. The result holds the warnings either way.
    """
    compute = Compute(model, device, precision, max_length, workers, region)
    selector = checked_selector(method, sample, seed)
    with Session(compute, quiet=quiet) as session:
        with session.ledger.stage("reading"):
            task = read_task(as_data(target), session.messages)
            train, listed = task.training(), list_pool(pool)
            profile = target_profile(task, train, task.unlabelled(), seed)
            check_needs(selector, profile)
            model_name = session.spec.checkpoint.name if Need.EMBEDDINGS in selector.needs else None
            texts = Fingerprints.of(task.rows)
            sources = read_sources(session, listed, task, texts, [sample], seed)
        ranking = rank_sources(session, selector, profile, sources, seed)
        return Ranking(
            ranking=ranking,
            target=summarise(task, train),
            method=selector.name,
            model=model_name,
            sample=sample,
            seed=seed,
            cost=session.cost(),
            warnings=session.messages.warnings,
        )


def checked_selector(method: str | Selector, sample: int, seed: int) -> Selector:
    require_at_least(0, "--seed", seed)
    require_at_least(2, "--sample (or 0, for every row)", sample or None)
    return selectors()[method] if isinstance(method, str) else method


def check_needs(selector: Selector, target: Profile) -> None:
    if Need.TARGET_LABELS in selector.needs and target.kind is None:
        raise HeadstartError(
            f"The method '{selector.name}' needs target labels, and {target.name} has none. "
            "Name their column with --label, or use the default method."
        )


def summarise(task: Task, train: Examples) -> TargetSummary:
    return TargetSummary(task.name, task.kind, task.columns, len(train), len(task.unlabelled()))


def rank_sources(
    session: Session, selector: Selector, target: Profile, sources: Sequence[Source], seed: int
) -> list[RankedSource]:
    drawn = [Profile(s.name, s.samples[0].drawn, s.kind, s.size) for s in sources]
    target, *drawn = complete(session, [target, *drawn], selector.needs)
    with session.ledger.stage("ranking"):
        profiles = [p.where(s.samples[0].keep) for p, s in zip(drawn, sources, strict=True)]
        scores = checked_scores(selector, target, profiles, seed)
    ranking = [
        RankedSource(source.name, float(score), source.size, len(profile.examples), source.shared)
        for source, profile, score in zip(sources, profiles, scores, strict=True)
    ]
    return sorted(ranking, key=lambda entry: (-entry.score, entry.source))
