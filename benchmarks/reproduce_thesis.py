"""The thesis's experiment on one collection: split, grid, features and tables.

With --data it measures (and resumes); without, it rebuilds the tables from the stored CSV files.
--preset thesis trains BERT-base as published, once a pilot has shown that it learns at this size.
"""

import argparse
import shutil
from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl

import headstart
from headstart.models.encoding.checkpoint import DEFAULT_MODEL
from headstart.profiles.profiler import DEFAULT_SAMPLE
from headstart.profiles.tagging import DEFAULT_PIPELINE
from headstart.ranking.selectors.feature_sets import feature_names, representation_of

STORED = Path(__file__).parent / "thesis"
SHOTS = ("zero-shot", "few-shot")
PRESET_ROWS, PRESET_SEEDS = {"train_rows": 100, "test_rows": 300, "unlabelled_rows": 250}, 3
#: HuffPost's sections have 900 rows each, which leaves a source about this many.
PRESET_TASKS, PRESET_SOURCE_ROWS = 6, 1000


@dataclass(frozen=True)
class Collection:
    by: str
    tasks: int
    source_rows: int
    train_rows: int
    settings: tuple[str, ...]
    test_rows: int = 200
    unlabelled_rows: int = 100
    max_length: int | None = 64
    preset: str = "default"
    seeds: int = 1
    #: The rows of a source that features see; 0 for all.
    sample: int = DEFAULT_SAMPLE


COLLECTIONS = {
    "amazon_fdu": Collection("domain", 8, 400, 100, SHOTS, max_length=48),
    "trec_is": Collection("label", 10, 500, 100, SHOTS),
    "huffpost": Collection("label", 8, 500, 1000, (*SHOTS, "limited")),
}


def write_tasks(name: str, plan: Collection, data: Path, out: Path) -> None:
    sizes = {key: value for key, value in vars(plan).items() if key.endswith("_rows")}
    collection = data / "topics" / f"{name}.jsonl.gz"
    headstart.split(collection, by=plan.by, out=out, tasks=plan.tasks, **sizes)


def at_preset(
    plan: Collection,
    tasks: int = PRESET_TASKS,
    source_rows: int = PRESET_SOURCE_ROWS,
    seeds: int = PRESET_SEEDS,
) -> Collection:
    """The thesis's own model and recipe. DCE and PWE then see all of a source's rows."""
    sizes = {"tasks": tasks, "source_rows": source_rows, **PRESET_ROWS}
    own = {"preset": "thesis", "max_length": None, "sample": 0, "seeds": seeds}
    return replace(plan, settings=SHOTS, **sizes, **own)


def stored_folder(name: str, plan: Collection) -> Path:
    size = f"-bert-{plan.tasks}x{plan.source_rows}" if plan.preset == "thesis" else ""
    return STORED / f"{name}{size}"


def pilot(plan: Collection, tasks: Path, work: Path) -> dict[str, float]:
    """Scores on the first task. The grid later takes this source's model from the cache."""
    first = min((tasks / "targets").iterdir())
    # Under another name, since a grid leaves out a task's transfer to itself.
    shutil.copytree(tasks / "sources" / first.name, work / "own", dirs_exist_ok=True)
    found = headstart.grid(
        [work / "own"], [first], out=work / "grid", setting=SHOTS, preset=plan.preset
    )
    ((zero_shot,), (few_shot,)) = (found.gains[setting] for setting in SHOTS)
    return {
        "always answering yes": few_shot.trivial_score,
        "trained on its source's rows": zero_shot.best_score,
        "trained on its few rows": few_shot.baseline,
    }


def require_learning(scores: dict[str, float], stored: Path, *, anyway: bool) -> None:
    lines = [f"- {name}: {score:.3f}" for name, score in scores.items()]
    write_page(stored / "pilot.md", "F1 on one task's test rows", ["\n".join(lines)])
    print(*lines, sep="\n")
    trivial, *trained = scores.values()
    if min(trained) <= trivial and not anyway:
        raise SystemExit(
            "At this size the preset does not beat a trivial answer, so a grid would measure "
            "noise. Raise --source-rows, choose another collection, or pass --anyway."
        )


def feature_rows(plan: Collection, grid: Path, setting: str, pipeline: str) -> list[dict]:
    """SEmb and topics come from a sentence model in the thesis, whatever model is tuned."""
    options = {"setting": setting, "sample": plan.sample, "pipeline": pipeline}
    names = feature_names(["full", "light"])
    of_sentences = [name for name in names if representation_of(name) in ("semb", "topics")]
    others = [name for name in names if name not in of_sentences]
    first = headstart.features(grid, features=others, **options).rows
    second = headstart.features(grid, features=of_sentences, model=DEFAULT_MODEL, **options).rows
    return [ours | theirs for ours, theirs in zip(first, second, strict=True)]


def measure(plan: Collection, stored: Path, given: argparse.Namespace) -> None:
    work = given.work / stored.name
    tasks, grid = work / "tasks", work / "grid"
    write_tasks(given.collection, plan, given.data, tasks)
    stored.mkdir(parents=True, exist_ok=True)
    if plan.preset == "thesis":
        require_learning(pilot(plan, tasks, work / "pilot"), stored, anyway=given.anyway)
    options = {"preset": plan.preset, "max_length": plan.max_length, "workers": given.workers}
    headstart.grid(
        tasks, out=grid, setting=plan.settings, seeds=plan.seeds, source_seeds=1, **options
    )
    for file in ("scores.csv", "costs.csv"):
        shutil.copy(grid / file, stored / file)
    rows, costs = [], []
    for setting in plan.settings:
        rows += feature_rows(plan, grid, setting, given.pipeline)
        # Costs and our own selectors need the texts, so these tables are made here.
        options = {"setting": setting, "sample": plan.sample, "pipeline": given.pipeline}
        found = headstart.evaluate(
            grid, method="fusion", features="full", learner="lambdamart", trials=0, **options
        )
        costs.append(found.render("markdown", ["methods", "representations", "savings"]))
    table = pl.DataFrame(rows).with_columns(pl.col(pl.Float64).round_sig_figs(5))
    table.write_csv(stored / "features.csv")
    title = f"{stored.name}: our selector, untuned learners and costs"
    write_page(stored / "costs.md", title, costs)


def tabulate(plan: Collection, stored: Path) -> None:
    pages = []
    for setting in plan.settings:
        features = pl.read_csv(stored / "features.csv").filter(setting=setting)
        semb = features.select(
            "source", "target", method=pl.lit("semb"), score=-pl.col("semb:cosine")
        )
        found = headstart.evaluate(
            stored / "scores.csv",
            setting=setting,
            rankings=semb,
            feature_table=features,
            features="full",
            learner="all",
        )
        pages.append(found.render("markdown", ["methods", "details", "correlations"]))
    write_page(stored / "tables.md", stored.name, pages)


def write_page(path: Path, title: str, parts: list[str]) -> None:
    note = "Written by `benchmarks/reproduce_thesis.py`."
    path.write_text("\n\n".join([f"# {title}", note, *parts]) + "\n", encoding="utf-8")
    print(f"Wrote {path}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("collection", choices=COLLECTIONS)
    parser.add_argument("--data", type=Path, help="the folder that holds topics/")
    parser.add_argument("--work", type=Path, default=Path("runs/thesis"))
    parser.add_argument("--pipeline", default=DEFAULT_PIPELINE, help="spaCy's")
    parser.add_argument("--workers", type=int, help="for the grid; several can share a GPU")
    parser.add_argument("--preset", choices=("default", "thesis"), default="default")
    own = parser.add_argument_group("with --preset thesis")
    own.add_argument("--tasks", type=int, default=PRESET_TASKS)
    own.add_argument("--source-rows", type=int, default=PRESET_SOURCE_ROWS)
    own.add_argument("--seeds", type=int, default=PRESET_SEEDS, help="of each target's training")
    own.add_argument("--anyway", action="store_true", help="go on if the pilot learns nothing")
    given = parser.parse_args()
    plan = COLLECTIONS[given.collection]
    if given.preset == "thesis":
        plan = at_preset(plan, given.tasks, given.source_rows, given.seeds)
    stored = stored_folder(given.collection, plan)
    if given.data:
        measure(plan, stored, given)
    elif not (stored / "features.csv").exists():
        parser.error(f"{stored} holds no results yet. Measure them with --data.")
    tabulate(plan, stored)


if __name__ == "__main__":
    main()
