"""Every model of the catalogue on every target: their records, and how good the choice is.

Each joins the small encoder, as do the pairs of the best-ranked three, with nothing tuned; a
reader answers by itself, and is also tuned. Plain encoders of their size stand beside them. With
--data it measures (and resumes); without, it gives the tables from the stored rows. --records
writes what development targets say into the catalogue.
"""

import json
from functools import partial
from pathlib import Path

import polars as pl

from benchmarks.few_labels.harness import run
from benchmarks.few_labels.targets import (
    KEY,
    Draw,
    draws,
    family_of,
    is_reported,
    measure_once,
    paired_lead,
    parser_for,
    with_families,
)
from headstart.display.document import Number, Table
from headstart.display.exports import as_markdown
from headstart.pools.published import RECORDS, catalogue
from headstart.ranking.published import Situation
from headstart.searching.settings import LOW, NORMAL

FILE = "models.csv"
PLAIN = ("intfloat/e5-base-v2", "FacebookAI/roberta-base")
#: By their cards, the targets that models of the catalogue have learnt.
LEARNT = {
    *("ag_news", "amazon_stars", "app_reviews", "banking77", "financial_phrasebank"),
    *("imdb", "sms_spam", "stsb", "yahoo_topics"),
}
#: A record's mean and deviation are drawn towards these, as by so many more targets.
_USUAL_GAIN, _USUAL_DEVIATION, _USUAL_TARGETS = 0.0, 0.05, 1


def measured(draw: Draw, only: list[str] | None, *, pairs: bool) -> list[dict[str, object]]:
    """Score each candidate on the labelled rows, and on the test rows and each half of them."""
    english = family_of(draw.target) != "language"
    names = [model.name for model in catalogue() if model.multilingual != english]
    names = [name for name in names if not only or name.rpartition("/")[2] in only]
    pool, effort = [f"hf://models/{n}" for n in names], LOW if draw.kind.head else NORMAL
    found = run(draw.kind, draw.train, draw.test, pool=pool, effort=effort)
    problem, trials, lines = found.problem, found.decision.trials, []
    places = {forecast.model.name: n for n, forecast in enumerate(problem.models, start=1)}
    for candidate in trials.candidates.values():
        if candidate.is_plain and candidate.name != found.decision.baseline:
            continue
        if len(candidate.sources) > 1 and not pairs:
            continue
        (model,), test = trials.fitter.finish([candidate]), problem.test
        labels, half = model.kind.decode(model.test_outputs, test), len(test) // 2
        parts = {"test": slice(None), "first_half": slice(half), "second_half": slice(half, None)}
        lines.append(
            {
                "type": Situation.of(problem.summary, problem.kind, problem.descriptions).type,
                "candidate": candidate.name,
                "models": " ".join(candidate.sources),
                "place": max(map(places.get, candidate.sources), default=0),
                "slowness": candidate.slowness,
                "test_rows": len(test),
                "held_out": trials.score(candidate.name),
                **{n: model.kind.score(test.labels[p], labels[p]) for n, p in parts.items()},
            }
        )
    return lines


def same_size(draw: Draw) -> dict[str, float]:
    """Score plain base-size encoders: joined as a published model is or, for QA, trained."""
    if draw.kind.head is None:
        return {name: run(draw.kind, draw.train, draw.test, model=name).score() for name in PLAIN}
    found = run(draw.kind, draw.train, draw.test, pool=[f"hf://models/{name}" for name in PLAIN])
    trials, scores = found.decision.trials, {}
    for name in PLAIN:
        best = next(c for c in map(trials.candidates.get, trials.ranked()) if c.sources == (name,))
        scores[name] = found.score_of(*trials.fitter.finish([best]))
    return scores


def alone(grid: pl.DataFrame) -> pl.DataFrame:
    """Keep each single model in the reading that the labels prefer, and add its `gain`."""
    base = grid.filter(place=0).select(*KEY, base="test")
    single = grid.filter(~pl.col("models").fill_null("").str.contains(" "))
    single = single.sort("held_out", descending=True)
    best = single.unique([*KEY, "models"], keep="first", maintain_order=True)
    return best.join(base, on=KEY).with_columns(gain=pl.col("test") - pl.col("base"))


def records(grid: pl.DataFrame) -> dict[str, dict[str, dict[str, float]]]:
    """Keep only the types of task on which a model has gained."""
    developed = grid.filter(~pl.Series(map(is_reported, grid["target"])), rows=100)
    gains = (
        alone(developed)
        .filter(pl.col("place") > 0)
        .group_by("models", "type", "target")
        .agg(pl.col("gain").mean())
    )
    found: dict[str, dict] = {}
    for (model, type_), own in sorted(gains.group_by("models", "type")):
        count = len(own) + _USUAL_TARGETS
        mean = (own["gain"].sum() + _USUAL_TARGETS * _USUAL_GAIN) / count
        squares = ((own["gain"] - mean) ** 2).sum() + _USUAL_TARGETS * _USUAL_DEVIATION**2
        record = {"mean": round(mean, 4), "deviation": round((squares / count) ** 0.5, 4)}
        if mean > 0:
            found.setdefault(model, {})[type_] = record | {"targets": len(own)}
    return found


def gain_table(grid: pl.DataFrame) -> Table:
    runs, lines = alone(grid).filter(pl.col("place") > 0), []
    runs = runs.with_columns(reported=pl.Series(map(is_reported, runs["target"])))
    for (reported, type_, model), own in sorted(runs.group_by("reported", "type", "models")):
        about = ["report" if reported else "development", type_, model, own["target"].n_unique()]
        lines.append([*about, *paired_lead(own, "test", "base")])
    return Table("Each model's gain", ["targets", "type", "model", "count", "gain", "±"], lines)


def choice_table(grid: pl.DataFrame, searches: pl.DataFrame) -> Table:
    """Set the search's winner against the best candidate by one half of the test rows.

    Each half picks for the other in turn. A cost is rows read, times a backbone's arithmetic.
    """
    chosen = searches.filter(pool="default").select(*KEY, "winner", "tried")
    runs = []
    for key, own in grid.join(chosen, on=KEY).group_by(KEY):
        halves = ("first_half", "second_half")
        ours = own.filter(pl.col("candidate") == pl.col("winner"))
        ours = ours if len(ours) else own.filter(place=0)
        picked = [own.sort(by)[on][-1] for by, on in (halves, halves[::-1])]
        single = own.filter(pl.col("place") > 0, ~pl.col("models").str.contains(" "))
        extra = single["slowness"] - (own["type"][0] != "qa")
        tried = extra.filter(single["models"].is_in((own["tried"][0] or "").split())).sum()
        read = 1 + own["test_rows"][0] / 2 / key[1]
        scores = {"ours": sum(ours[h][0] for h in halves) / 2, "every": sum(picked) / 2}
        runs.append({"target": key[0], **scores, "cost": (1 + tried) / (1 + extra.sum()) / read})
    runs = with_families(pl.DataFrame(runs))
    lines = [
        [family, len(own), *paired_lead(own, "ours", "every"), Number(own["cost"].mean(), ".0%")]
        for (family,), own in [*sorted(runs.group_by("family")), (("all",), runs)]
    ]
    return Table("The choice against trying all", ["kind", "runs", "lead", "±", "cost"], lines)


def same_size_table(plain: pl.DataFrame, grid: pl.DataFrame) -> Table:
    runs = with_families(plain.join(grid.filter(place=0), on=KEY))
    lines = [
        [family, *(cell for name in PLAIN for cell in paired_lead(own, name, "test"))]
        for (family,), own in sorted(runs.group_by("family"))
    ]
    return Table("Plain encoders' gain", ["kind", PLAIN[0], "±", PLAIN[1], "±"], lines)


def tables(stored: Path) -> list[Table]:
    grid = pl.read_csv(stored / FILE)
    found = [gain_table(grid)]
    if (path := stored / "same_size.csv").exists():
        found.append(same_size_table(pl.read_csv(path), grid))
    if (path := stored / "search.csv").exists():
        found.append(choice_table(grid, pl.read_csv(path)))
    return found


def main() -> None:
    parser = parser_for(__doc__, rows=[100])
    parser.add_argument("--records", action="store_true", help="refresh the catalogue's records")
    parser.add_argument("--models", nargs="+", help="only these, without their owners' names")
    given = parser.parse_args()
    for draw in (draw for draw in draws(given) if draw.target not in LEARNT):
        reported = is_reported(draw.target)
        measure = partial(measured, draw, given.models, pairs=reported)
        measure_once(given.stored / FILE, draw.key, measure)
        if reported and family_of(draw.target) != "language":
            measure_once(given.stored / "same_size.csv", draw.key, partial(same_size, draw))
    if given.records:
        found = records(pl.read_csv(given.stored / FILE))
        RECORDS.write_text(json.dumps(found, indent=1) + "\n", encoding="utf-8")
    print(as_markdown(tables(given.stored)))


if __name__ == "__main__":
    main()
