"""The thesis's experiment on one collection: split, grid, features and tables.

With --data it measures (and resumes); without, it rebuilds the tables from the stored CSV files.
--preset thesis trains BERT-base as published, once a pilot has shown that it learns at this size.
Each --part saves its results, so a GPU machine can run `training` and `encoding`, and another the
`rest`, from copies of the grid's folder and the stored one.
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
PRESET_ROWS, PRESET_SEEDS = {"train_rows": 100, "unlabelled_rows": 250}, 3
#: HuffPost's sections have 900 rows each, which leaves a source and a test about this many.
PRESET_TASKS, PRESET_SOURCE_ROWS, PRESET_TEST_ROWS = 6, 1000, 300
PARTS = ("training", "encoding", "rest")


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
    "humaid": Collection("label", 8, 500, 100, SHOTS),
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
    test_rows: int = PRESET_TEST_ROWS,
) -> Collection:
    """The thesis's own model and recipe. DCE and PWE then see all of a source's rows."""
    sizes = {"tasks": tasks, "source_rows": source_rows, "test_rows": test_rows, **PRESET_ROWS}
    own = {"preset": "thesis", "max_length": None, "sample": 0, "seeds": seeds}
    return replace(plan, settings=SHOTS, **sizes, **own)


def stored_folder(name: str, plan: Collection) -> Path:
    size = f"-bert-{plan.tasks}x{plan.source_rows}x{plan.seeds}" if plan.preset == "thesis" else ""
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


def require_learning(scores: dict[str, float], stored: Path) -> None:
    lines = [f"- {name}: {score:.3f}" for name, score in scores.items()]
    write_page(stored / "pilot.md", "F1 on one task's test rows", ["\n".join(lines)])
    print(*lines, sep="\n")
    trivial, *trained = scores.values()
    if min(trained) <= trivial:
        raise SystemExit(
            "At this size the preset does not beat a trivial answer, so a grid would measure "
            "noise. Raise --source-rows, choose another collection, or pass --anyway."
        )


def train(plan: Collection, stored: Path, work: Path, given: argparse.Namespace) -> None:
    tasks = work / "tasks"
    write_tasks(given.collection, plan, given.data, tasks)
    if plan.preset == "thesis" and not given.anyway:
        require_learning(pilot(plan, tasks, work / "pilot"), stored)
    options = {"preset": plan.preset, "max_length": plan.max_length, "workers": given.workers}
    headstart.grid(
        tasks, out=work / "grid", setting=plan.settings, seeds=plan.seeds, source_seeds=1, **options
    )


def add_features(plan: Collection, grid: Path, stored: Path, names: list[str], **options) -> None:
    """Put these columns into the stored table, and keep its others."""
    found = [
        headstart.features(grid, features=names, setting=setting, sample=plan.sample, **options)
        for setting in plan.settings
    ]
    table = pl.DataFrame([row for each in found for row in each.rows])
    table = table.with_columns(pl.col(pl.Float64).round_sig_figs(5))
    if (path := stored / "features.csv").exists():
        keys, earlier = ["source", "target", "setting"], pl.read_csv(path, infer_schema_length=None)
        others = [name for name in earlier.columns if name not in table.columns]
        table = table.join(earlier[keys + others], on=keys, how="left", maintain_order="left")
    table.write_csv(path)


def write_costs(plan: Collection, grid: Path, stored: Path, **options) -> None:
    """Write the tables that need the texts: our own selector's, and what selecting saves."""
    found = [
        headstart.evaluate(grid, method="fusion", setting=setting, sample=plan.sample, **options)
        for setting in plan.settings
    ]
    tables = ["methods", "representations", "savings"] if options else ["methods", "savings"]
    pages = [each.render("markdown", tables) for each in found]
    write_page(stored / "costs.md", f"{stored.name}: our selector and costs", pages)


def measure(plan: Collection, stored: Path, given: argparse.Namespace) -> None:
    # A run with more seeds goes on in the same folder.
    work = given.work / stored_folder(given.collection, replace(plan, seeds=1)).name
    grid, parts, names = work / "grid", given.part or PARTS, feature_names(["full", "light"])
    stored.mkdir(parents=True, exist_ok=True)
    if "training" in parts:
        train(plan, stored, work, given)
    for file in ("scores.csv", "costs.csv"):
        shutil.copy(grid / file, stored / file)
    encoded = [name for name in names if representation_of(name) in ("contextual", "pwe", "dce")]
    if "encoding" in parts:
        add_features(plan, grid, stored, encoded)
        # The learner's cost compares with training's only if one machine does all its work.
        learner = {"features": "full", "learner": "lambdamart", "trials": 0}
        options = learner | {"pipeline": given.pipeline} if "rest" in parts else {}
        write_costs(plan, grid, stored, **options)
    if "rest" in parts:
        # SEmb and topics come from a sentence model in the thesis, whatever model is tuned.
        others = [name for name in names if name not in encoded]
        add_features(plan, grid, stored, others, model=DEFAULT_MODEL, pipeline=given.pipeline)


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
    note = "Written by `benchmarks/papers/reproduce_thesis.py`."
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
    parser.add_argument("--part", action="append", choices=PARTS, help="by default, all in turn")
    own = parser.add_argument_group("with --preset thesis")
    own.add_argument("--tasks", type=int, default=PRESET_TASKS)
    own.add_argument("--source-rows", type=int, default=PRESET_SOURCE_ROWS)
    own.add_argument("--test-rows", type=int, default=PRESET_TEST_ROWS)
    own.add_argument("--seeds", type=int, default=PRESET_SEEDS, help="of each target's training")
    own.add_argument("--anyway", action="store_true", help="go on without the pilot")
    given = parser.parse_args()
    plan = COLLECTIONS[given.collection]
    if given.preset == "thesis":
        plan = at_preset(plan, given.tasks, given.source_rows, given.seeds, given.test_rows)
    stored = stored_folder(given.collection, plan)
    if given.data:
        measure(plan, stored, given)
    elif not (stored / "features.csv").exists():
        parser.error(f"{stored} holds no results yet. Measure them with --data.")
    if "rest" in (given.part or PARTS):
        tabulate(plan, stored)


if __name__ == "__main__":
    main()
