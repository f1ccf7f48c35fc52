"""Make the built-in grid `models` of the report targets' rows that published/models.py stored.

It ranks the models in two ways: by their `record`, before any download, and by their `held-out`
score on the labelled rows.
"""

import argparse
from pathlib import Path

import polars as pl

from benchmarks.few_labels.targets import STORED, family_of, is_reported
from benchmarks.published.models import FILE, alone
from headstart.models.encoding.checkpoint import CLASSIFIER_MODEL
from headstart.research.built_in import stored
from headstart.research.grids.folder import SCORES_FILE
from headstart.research.grids.scores import BASELINE

NAME = SETTING = "models"
CREDIT = "Published models, each joined with the small encoder; see `headstart sources`"


def ship(grid: pl.DataFrame, out: Path) -> None:
    english = [is_reported(name) and family_of(name) != "language" for name in grid["target"]]
    runs = alone(grid.filter(pl.Series(english), rows=100)).sort("target", "models", "seed")
    named = pl.col("models").fill_null("").replace("", BASELINE)
    runs = runs.with_columns(source=named, setting=pl.lit(SETTING))
    out.mkdir(parents=True, exist_ok=True)
    runs.select("setting", "source", "target", "seed", score="test").write_csv(out / SCORES_FILE)
    pairs = runs.filter(pl.col("place") > 0).group_by("setting", "target", "source")
    pairs = pairs.agg(-pl.mean("place").alias("record"), pl.mean("held_out").alias("held-out"))
    about = ["setting", "target", "source"]
    rankings = pairs.unpivot(index=about, variable_name="method", value_name="score")
    rankings.sort("method", *about).write_csv(out / stored.RANKINGS_FILE, float_precision=4)
    settings = {SETTING: stored.StoredSetting(SETTING, "", False, {})}
    contents = stored.Contents(CREDIT, CLASSIFIER_MODEL, settings, [])
    stored.CONTENTS.write(out / stored.CONTENTS_FILE, contents)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stored", type=Path, default=STORED)
    parser.add_argument("--out", type=Path, default=stored.FOLDER / NAME)
    given = parser.parse_args()
    ship(pl.read_csv(given.stored / FILE), given.out)


if __name__ == "__main__":
    main()
