"""`grid`: measure the transfer from every source to every target.

Cells that failed are listed in `failures.csv`, and are tried again by the next run. Edited data is
measured again only in its own cells.
"""

import contextlib
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from headstart.base import output
from headstart.base.digests import digest
from headstart.base.energy import WORLD
from headstart.base.errors import HeadstartError, counted, require_at_least
from headstart.base.record import RECORD, RECORD_FILE, REPORT_FILE, RunRecord
from headstart.data.dataset import Data
from headstart.data.language import Languages, other_languages
from headstart.data.loading import load_task
from headstart.display.costs import duration
from headstart.display.page.rendering import try_report
from headstart.display.progress import Messages
from headstart.models.encoding.checkpoint import MULTILINGUAL_MODEL, knows_only_english
from headstart.models.encoding.spec import EncoderSettings
from headstart.models.presets import choose_preset, with_own_pooling
from headstart.pools.exclusions import Exclusions
from headstart.pools.finding import refuse_libraries
from headstart.pools.languages import for_languages, tell_of_languages
from headstart.pools.raw_pool import list_pool, list_targets
from headstart.research.grids.folder import FAILURES_FILE, GridFolder, measurements
from headstart.research.grids.measuring import CellRunner
from headstart.research.grids.page import grid_report
from headstart.research.grids.planning import GridDesign, Plan, Planner
from headstart.research.grids.result import Failure, GridResult, gain_of, triviality_warnings
from headstart.research.grids.scores import BASELINE, gather
from headstart.research.grids.settings import FEW_SHOT, find_setting
from headstart.runtime.hardware import Hardware
from headstart.runtime.invocation import invocation
from headstart.runtime.scheduler import Scheduler

# The revision and the recipe stand for these, so an encoder's folder may move.
_NAMES = ("model", "preset")


def grid(
    pool: Any,
    targets: Any = None,
    *,
    out: str | Path,
    exclude: str | Sequence[str] = (),
    commercial: bool = False,
    setting: str | Sequence[str] = FEW_SHOT,
    seeds: int = 1,
    source_seeds: int | None = None,
    data_seed: int = 0,
    source_rows: int | None = None,
    target_rows: int | None = None,
    test_rows: int | None = None,
    tuning: str = "adapter",
    preset: str = "default",
    dry_run: bool = False,
    ray: str | None = None,
    model: str | Path | None = None,
    device: str = "auto",
    precision: str = "auto",
    max_length: int | None = None,
    workers: int | None = None,
    region: str = WORLD,
    quiet: bool = False,
) -> GridResult:
    """Train every source, then every target from it and from scratch. Run it again to resume.

    Arguments not listed here are those of `search`.

    Args:
        targets: Given like a pool. By default the targets of a `split` folder, or else the pool.
        out: The folder for `scores.csv`, `costs.csv`, `report.html` and the state of the grid.
        setting: One or more of `zero-shot`, `few-shot`, `limited`, `full-full`, `full-limited`,
            `limited-limited`, or a number of target rows as in `100-shot`.
        seeds: How many training seeds to run, counting from 0.
        source_seeds: How many of those also train the sources anew; by default all.
        data_seed: Chooses the rows, which are the same for every training seed.
        source_rows: The most rows of a source to train on; 0 for all.
        target_rows: The most rows of a target to train on, where the setting allows more.
        test_rows: The most rows of a target to score on; 0 for all.
        dry_run: Only plan the grid and estimate its time.
        ray: The address of a Ray cluster to run on.

    Example:
        >>> measured = headstart.grid("examples/pool", out="study", setting="8-shot", seeds=1)
    """
    asked = invocation(grid, locals())
    chosen, out = choose_preset(preset, tuning), Path(out).expanduser()
    hardware, messages = Hardware(device, workers, region, ray), Messages(quiet=quiet)
    require_at_least(1, "--seeds", seeds)
    require_at_least(1, "--source-seeds", source_seeds)
    require_at_least(0, "--data-seed", data_seed)
    for option, rows in (("--source-rows", source_rows), ("--test-rows", test_rows)):
        require_at_least(2, f"{option} (or 0, for every row)", rows or None)
    require_at_least(2, "--target-rows", target_rows)
    names = dict.fromkeys([setting] if isinstance(setting, str) else setting)
    sizes = [find_setting(name, source_rows, chosen.source_rows, target_rows) for name in names]
    refuse_libraries([pool, targets], "grid")
    sources = Exclusions.of(exclude, commercial=commercial).apply(list_pool(pool), messages)
    listed = sources, list_targets(pool if targets is None else targets)
    hardware.require_device()
    output.settle(out)
    # A grid that has begun goes on reading texts as it did, whatever the encoder's own way.
    used = RECORD.read(out / RECORD_FILE).settings if GridFolder(out).cells() else {}
    max_length = used.get("max_length") if max_length is None else max_length
    prompt = used.get("prompt", "") if used else None
    encoder = EncoderSettings(model or chosen.model, precision, max_length, prompt=prompt)
    if not model and used.get("model") == MULTILINGUAL_MODEL:
        encoder = replace(encoder, model=MULTILINGUAL_MODEL)
    elif not used and knows_only_english(encoder.model):
        languages = _languages(listed[1])
        encoder = encoder if model else for_languages(encoder, list(languages.values()))
        tell_of_languages(encoder.model, languages, messages)
    recipe = chosen.recipe
    if used.get("recipe") != asdict(recipe):
        recipe = with_own_pooling(recipe, encoder.spec.checkpoint)
    design = GridDesign(
        encoder=encoder.spec,
        recipe=recipe,
        settings=sizes,
        seeds=list(range(seeds)),
        source_seeds=source_seeds or seeds,
        test_rows=chosen.test_rows if test_rows is None else test_rows or None,
        data_seed=data_seed,
    )
    with output.claim(out), Scheduler(hardware, messages) as scheduler:
        settings = {
            **encoder.spec.for_record(),
            "preset": preset,
            "recipe": asdict(design.recipe),
            "source_rows": source_rows,
            "target_rows": target_rows,
            "test_rows": design.test_rows,
            "data_seed": data_seed,
        }
        work = _fix_recipe(out, settings, asked)
        folder = GridFolder(out)
        with scheduler.ledger.stage("reading"):
            plan = Planner(messages, folder, design).plan(*listed)
        result = _run(scheduler, folder, plan, design, dry_run)
        if dry_run:
            return result
        result = replace(result, report_file=str(out / REPORT_FILE))
        record = RunRecord.now("grid", work, settings, result.to_json(), asked)
        with output.replacing(out, only=[RECORD_FILE, REPORT_FILE]) as new:
            RECORD.write(new / RECORD_FILE, record)
            written = try_report(new, lambda: grid_report(out, record)[1], messages)
    return result if written else replace(result, report_file=None)


def _languages(targets: Sequence[Data]) -> dict[str, Languages]:
    found = {}
    for data in targets:
        with contextlib.suppress(HeadstartError):  # planning reads it again, and says what is wrong
            task = load_task(data)
            found[task.name] = other_languages(task.training())
    return found


def _fix_recipe(out: Path, settings: dict[str, Any], asked: str) -> str:
    """A folder holds one recipe. Sources, targets, settings and seeds may be added to it."""
    earlier = output.earlier_run(out, "grid")
    fixed = {key: value for key, value in settings.items() if key not in _NAMES}
    work = digest(fixed)
    if earlier and earlier.work != work and GridFolder(out).cells():
        changed = [key for key in fixed if earlier.settings.get(key) != fixed[key]]
        raise HeadstartError(
            f"{out} holds a grid with another {' and '.join(changed).replace('_', ' ')}, whose "
            "scores would not be comparable. Give --out a new folder; the cache is shared."
        )
    if not earlier or earlier.work != work:
        RECORD.write(out / RECORD_FILE, RunRecord.now("grid", work, settings, {}, asked))
    return work


def _run(
    scheduler: Scheduler, folder: GridFolder, plan: Plan, design: GridDesign, dry_run: bool
) -> GridResult:
    runner, messages = CellRunner(scheduler, folder, plan, design), scheduler.messages
    if outdated := len(runner.cells) - len(runner.done()):
        messages.warn(f"The data of {counted(outdated, 'earlier cell')} changed; dropped.")
    pending, estimate = runner.pending, runner.estimate()
    planned = counted(len(plan.cells), "cell")
    messages.say(f"{planned}, {len(pending):,} to measure: about {duration(estimate)}.")
    if not dry_run:
        runner.run()
    done = runner.done()
    failures = [Failure(**vars(cell.place), cause=cell.failure) for cell in done if cell.failure]
    if failures:
        messages.warn(
            f"{counted(len(failures), 'cell')} failed; see {folder.path / FAILURES_FILE}. "
            "Running the same command tries them again."
        )
    scores = {
        name: gather(found, BASELINE, str(folder.path))
        for name, found in measurements(done, plan.tasks).items()
    }
    for name, targets in scores.items():
        messages.warn_about(name, triviality_warnings(targets))
    return GridResult(
        cells=sum(cell.score is not None for cell in done),
        pending=len(pending) if dry_run else 0,
        measured=0 if dry_run else sum(not runner.cells[cell.place].failure for cell in pending),
        estimated_seconds=estimate,
        failures=failures,
        gains={name: list(map(gain_of, targets)) for name, targets in scores.items()},
        folder=str(folder.path),
        cost=scheduler.cost(),
        warnings=messages.warnings,
    )
