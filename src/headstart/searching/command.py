"""`search`: choose what to learn from, train it, and save it with the evidence."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from headstart.base import output
from headstart.base.digests import digest, file_digest
from headstart.base.energy import WORLD
from headstart.base.record import RECORD, RECORD_FILE, RunRecord
from headstart.data.overlap import Fingerprints
from headstart.display.page.rendering import try_report
from headstart.display.progress import Messages
from headstart.models.encoding.spec import EncoderSettings
from headstart.models.presets import choose_preset
from headstart.pools.exclusions import Exclusions
from headstart.pools.source_samples import Sampling
from headstart.profiles.profiler import DEFAULT_SAMPLE
from headstart.profiles.tagging import DEFAULT_PIPELINE
from headstart.ranking.ordering import choose_selector
from headstart.ranking.selectors.selector import Selector
from headstart.runtime.hardware import Hardware
from headstart.runtime.invocation import invocation
from headstart.runtime.scheduler import Scheduler
from headstart.searching.budget import Clock, parse_budget, workers_for
from headstart.searching.decision import decide
from headstart.searching.diagnosing import diagnose
from headstart.searching.page import search_report
from headstart.searching.problem import read_problem
from headstart.searching.result import SearchResult
from headstart.searching.saving import save_winner
from headstart.searching.settings import (
    DEFAULT_DOWNLOAD_LIMIT,
    DEFAULT_FOLDS,
    NORMAL,
    SearchSettings,
)
from headstart.searching.summary import result_of
from headstart.searching.target import Inputs


def search(
    target: Any,
    pool: Any = None,
    *,
    out: str | Path,
    test: Any = None,
    classes: str | Path | Sequence[str] | Mapping[str, str] | None = None,
    task: str | None = None,
    exclude: str | Sequence[str] = (),
    commercial: bool = False,
    effort: str = NORMAL,
    top: int | None = None,
    budget: str | float | None = None,
    download_limit: float = DEFAULT_DOWNLOAD_LIMIT,
    ensemble: bool = False,
    folds: int = DEFAULT_FOLDS,
    source_rows: int | None = None,
    tuning: str = "adapter",
    preset: str = "default",
    overwrite: bool = False,
    method: str | Selector = "default",
    learner: str | Path | None = None,
    unlabelled: Any = None,
    sample: int = DEFAULT_SAMPLE,
    seed: int = 0,
    model: str | Path | Sequence[str | Path] | None = None,
    pipeline: str = DEFAULT_PIPELINE,
    device: str = "auto",
    precision: str = "auto",
    max_length: int | None = None,
    workers: int | None = None,
    region: str = WORLD,
    quiet: bool = False,
) -> SearchResult:
    """Fit a model for `target`, try the most promising sources against it, and save the best.

    A target without labels takes `classes`, or else those that the sources share. Arguments not
    listed here are those of `rank`.

    Args:
        out: The folder for the model, the run record and the report.
        test: Labelled rows that are only ever scored. By default the target's own test split,
            or its validation split, if it has one.
        pool: As for `rank`, or `none`. Unasked, the catalogue's published models are tried, and
            the built-in datasets only where no such model serves a task that needs a source.
        classes: The classes' names, as a list or as `a,b,c`; or with descriptions, as a dict or a
            file. They guide the model, and are all that it has of a class without rows.
        task: A sentence for an entailment model, such as `The customer wants {}.`, which takes
            each class in place of `{}` or else after it. For numbers, what a high one means.
        effort: `low` keeps to the small encoder, and tunes nothing. `high` also tries a third
            published model, and a base-size encoder.
        model: One encoder or several to choose among. Only the first learns from the pool,
            and the catalogue is then tried only with `pool="built-in"`.
        top: How many of the best-ranked datasets to try; by default three.
        budget: The most time to take, as seconds or as `90s`, `5m`, `1h`.
        download_limit: The most gigabytes of published models to download.
        ensemble: Also consider the best three candidates together, which is slower to apply.
        folds: Into how many folds to cut a target for which every candidate is trained.
        source_rows: How many rows of a source to train on; 0 for all. By default the preset's.
        tuning: `adapter`, `lora` or `full`.
        preset: `default`; `grid`, to train every candidate as `grid` does; or `thesis`, for the
            published recipe. It supplies the default `model`.
        overwrite: Replace a different search that `out` already holds.

    Example:
        >>> found = headstart.search("examples/app_feedback.csv", out="run", effort="low")
    """
    asked = invocation(search, locals())
    chosen = choose_preset(preset, tuning)
    clock = Clock(seconds := None if budget is None else parse_budget(budget))
    hardware = Hardware(device, workers_for(seconds, workers), region)
    source_rows = chosen.source_rows if source_rows is None else source_rows
    settings = SearchSettings(
        encoder=EncoderSettings(chosen.model, precision, max_length),
        models=(model,) if isinstance(model, str | Path) else tuple(model or ()),
        pipeline=pipeline,
        effort=effort,
        selector=choose_selector(method, learner, kernel_width=chosen.kernel_width),
        recipe=chosen.recipe,
        linear=chosen.linear,
        sampling=Sampling(rank_rows=sample, train_rows=source_rows, seed=seed),
        top=top,
        ensemble=ensemble,
        folds=folds,
        task=task,
        download_limit=download_limit,
    )
    inputs = Inputs(
        target=target,
        pool=pool,
        exclusions=Exclusions.of(exclude, commercial=commercial),
        test=test,
        unlabelled=unlabelled,
        classes=classes,
    )
    out, messages = Path(out).expanduser(), Messages(quiet=quiet)
    with output.claim(out, [*settings.models, learner]), Scheduler(hardware, messages) as scheduler:
        earlier = output.earlier_run(out, "search")
        hardware.require_device()
        with scheduler.ledger.stage("reading"):
            problem = read_problem(inputs, settings, scheduler)
        recorded = {**problem.for_record(), **settings.for_record(), "budget_seconds": seconds}
        recorded["learner"] = learner and file_digest(Path(learner).expanduser())
        work = digest(recorded, problem.digest)
        output.refuse_other_work(out, earlier, work, overwrite=overwrite)
        # Small products gain nothing from more threads, and sums then come out alike everywhere.
        with threadpool_limits(1, user_api="blas"):
            decision = decide(problem, settings, scheduler, clock)
            with scheduler.ledger.stage("diagnosing"):
                findings = diagnose(problem, decision)
        with output.replacing(out) as new:
            save_winner(new, decision)
            clock.warn_if_over(messages)
            result = result_of(decision, findings, out)
            record = RunRecord.now("search", work, recorded, result.to_json(), asked)
            labelled = Fingerprints.of(problem.task.rows.labelled()).as_text()
            tested = Fingerprints.of(problem.test).as_text() if problem.test else ""
            record = replace(record, labelled=labelled, tested=tested)
            RECORD.write(new / RECORD_FILE, record)
            written = try_report(new, lambda: search_report(out, record)[1], messages)
    return result if written else replace(result, report_file=None)
