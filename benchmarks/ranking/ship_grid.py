"""Add the folder of a grid to `headstart evaluate built-in`, or replace the grid of that name."""

import argparse
import re
import shutil
import zlib
from collections.abc import Iterator
from dataclasses import asdict
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl
from safetensors.numpy import save_file

import headstart
from benchmarks.ranking.fit_default_ranker import (
    GRIDS,
    Row,
    held_out_rankings,
    shots_of,
    without_targets,
)
from benchmarks.ranking.pools import save, study_of
from benchmarks.ranking.restore_grids import LICENCES, MeasuredGrid, measured_grids
from headstart.base.arrays import Array, Arrays
from headstart.base.digests import digest
from headstart.pools.licences import allows_commercial_use
from headstart.profiles.probe import probe_of
from headstart.profiles.profile import Need, Profile
from headstart.ranking.selectors.catalogue import find_selector
from headstart.ranking.selectors.default import Default
from headstart.ranking.selectors.feature import nearness, parse_feature
from headstart.ranking.selectors.learners import LEARNERS
from headstart.research.built_in import stored
from headstart.research.built_in.descriptions import Description
from headstart.research.evaluation.methods import MethodTable
from headstart.research.features.table import read_features
from headstart.research.grids.folder import SCORES_FILE, GridFolder, SettingTasks, measurements
from headstart.research.study import Study

COUNTING = ("datasize", "tf", "tfidf")
EMBEDDING = ("semb", "textemb", "probe", "fusion")
#: The feature by which each representation ranks, as a selector of that name does.
NEAREST = {
    **{name: f"{name}:cosine" for name in ("tf", "tfidf", "semb", "contextual", "pwe")},
    **{name: f"{name}:bhattacharyya" for name in ("upos", "xpos", "dep", "ner")},
    "topics": "topics:wasserstein-1",
    "dce": "dce:distance",
}
_COPYLEFT = re.compile(r"(?i)\bsa\b|sharing|odbl|gpl|gfdl|[em]pl|eupl|osl")


def setting_name(tasks: SettingTasks, folder: GridFolder) -> str:
    """Grids are pooled by how many labels their targets have, whatever they call that."""
    return shots_of(max(len(folder.rows.get(target.train)) for target in tasks.targets.values()))


def allows_row_vectors(licence: str) -> bool:
    """Say whether what amounts to the texts may be part of a package under the MIT licence."""
    return allows_commercial_use(licence) and not _COPYLEFT.search(licence)


def describe(task: Profile, *, is_target: bool) -> tuple[Description, Arrays]:
    """Describe a task by its terms and by any vectors that it has."""
    totals, counts = task.term_totals, dict[int, Array]()
    for term, occurrences in totals.occurrences.items():
        key = zlib.crc32(term.encode())
        counts[key] = counts.get(key, 0) + np.array([occurrences, totals.documents_with[term]])
    # In the order of the hashes, since that of first use would spell out the first text.
    terms = sorted(counts)
    arrays = {
        "terms": np.array(terms, dtype=np.uint32),
        "term_counts": np.array([counts[key] for key in terms], dtype=np.uint32).reshape(-1, 2),
    }
    if task.vectors:
        rows = task.vectors["semb"]
        arrays["semb"] = rows.astype(np.float16) if is_target else rows.mean(axis=0)[None]
    if task.vectors and task.kind:
        arrays["probe"] = probe_of(task).astype(np.float16)
    if task.vectors and task.kind and is_target:
        points = task.points()
        arrays |= {"labels": points.labels.astype(np.float32), "rows": points.rows}
        if task.kind.by_word:
            arrays["words"] = points.vectors.astype(np.float16)
    paired = task.examples.pairs is not None
    return Description(task.name, task.kind, task.size, task.sampled, paired), arrays


def without_row_vectors(target: Arrays) -> Arrays:
    """Keep only the mean of a target's vectors, since a text can be recovered from its own.

    The probe goes too: among so few rows, a rare class's weights are nearly one row's vector.
    """
    kept = {name: array for name, array in target.items() if name not in ("semb", "words", "probe")}
    if "semb" in target:
        kept["mean"] = target["semb"].mean(axis=0, dtype=np.float32)
    return kept


class Descriptions:
    """A task that several targets or settings share is kept once."""

    def __init__(self, licence: str) -> None:
        self.listed, self.arrays, self._positions = [], {}, {}
        self._by_row = allows_row_vectors(licence)

    def add(self, task: Profile, *, is_target: bool) -> int:
        key = (task.name, task.examples.digest, is_target, bool(task.vectors))
        if key not in self._positions:
            position = self._positions[key] = len(self.listed)
            description, arrays = describe(task, is_target=is_target)
            if is_target and not self._by_row:
                arrays = without_row_vectors(arrays)
            self.listed.append(description)
            self.arrays |= {f"{position}.{name}": a.copy(order="C") for name, a in arrays.items()}
        return self._positions[key]


def from_features(study: Study, features: object) -> Iterator[Row]:
    """Each representation alone, and the thesis's learners, untuned, leaving one target out."""
    table, methods = read_features(features, study.setting, study.targets), MethodTable(study)
    learnt = [methods.learnt(name, name, table, list(table.values), 0) for name in LEARNERS]
    for target in study.targets:
        found = {ranking.name: ranking.predicted[target.name][0] for ranking in learnt}
        for method, feature in NEAREST.items():
            if feature in table.values:
                found[method] = nearness(parse_feature(feature), target.pick(table.values[feature]))
        for method, scores in found.items():
            for source, score in zip(target.sources, scores.tolist(), strict=True):
                yield {"method": method, "target": target.name, "source": source, "score": score}


def earlier_rankings(study: Study, name: str, grid: MeasuredGrid, setting: str) -> list[Row]:
    """What the script that measured this grid left beside its scores."""
    rows = []
    if (path := grid.stored / "features.csv").exists():
        features = pl.read_csv(path, infer_schema_length=None).filter(setting=study.setting)
        rows += from_features(study, features) if len(features) else []
    if (path := grid.stored / "rankings.csv").exists() and setting != "zero-shot":
        rows += pl.read_csv(path).to_dicts()
    # The default ranker has learnt from these, so it is fitted again without the collection.
    if study.setting in GRIDS.get(name, ("", []))[1]:
        rows += held_out_rankings(name, setting)
    return rows


def computed_rankings(
    study: Study, name: str, methods: list[str], features: list[str]
) -> list[Row]:
    rows, table, with_sources = [], MethodTable(study), cache(study.with_sources)
    if features:
        found = headstart.features(study.folder.path, setting=study.setting, features=features)
        rows += from_features(study, found.rows)
    for selector in map(find_selector, methods):
        if isinstance(selector, Default):  # the shipped ranker may have learnt from these targets
            selector = type(selector)(without_targets(name, (t.name for t in study.targets)))
        profiled = with_sources(selector.needs)
        if profiled[0].target.kind or Need.TARGET_LABELS not in selector.needs:
            table.add_selector(selector, profiled)
    return rows + [
        {"method": method, "target": target, "source": source, "score": score}
        for method, by_target in table.scores.items()
        for target, by_source in by_target.items()
        for source, score in by_source.items()
    ]


def ship(path: Path, given: argparse.Namespace) -> None:
    name, folder, known = given.name or path.name, GridFolder(path), measured_grids()
    credit = given.credit or (known[name].credit if name in known else None)
    if not credit:
        raise SystemExit("Say whose data this is with --credit.")
    licence = given.licence or LICENCES.get(name, "")
    settings, scores, rankings, descriptions = {}, [], {}, Descriptions(licence)
    for measured_as, tasks in folder.tasks().settings.items():
        setting = setting_name(tasks, folder)
        if setting in settings:
            raise SystemExit(f"{path} has two settings that both count as {setting}.")
        embedded = setting not in given.terms_only
        with study_of(path, measured_as, workers=1) as study:
            needs = frozenset({Need.EMBEDDINGS, Need.POINTS} if embedded else ())
            targets = {
                each.target.name: stored.StoredTarget(
                    descriptions.add(each.target, is_target=True),
                    {s.name: descriptions.add(s, is_target=False) for s in each.sources},
                )
                for each in study.with_sources(needs)
            }
            methods = [*COUNTING, *EMBEDDING * embedded, *given.method]
            rows = earlier_rankings(study, name, known[name], setting) if name in known else []
            rows += computed_rankings(study, name, list(dict.fromkeys(methods)), given.features)
            encoder = study.profiler.encoder.model
        rankings |= {(setting, r["method"], r["target"], r["source"]): r["score"] for r in rows}
        settings[setting] = stored.StoredSetting(measured_as, digest(tasks), embedded, targets)
        measured = measurements(study.cells, folder.tasks())[measured_as]
        scores += [{"setting": setting, **asdict(m)} for m in measured if m.target in targets]
    out = given.out / name
    shutil.rmtree(out, ignore_errors=True)
    out.mkdir(parents=True)
    pl.DataFrame(scores).write_csv(out / SCORES_FILE)
    columns = ("setting", "method", "target", "source", "score")
    rows = [dict(zip(columns, (*key, score), strict=True)) for key, score in rankings.items()]
    save(rows, out / stored.RANKINGS_FILE, figures=8)
    save_file(descriptions.arrays, out / stored.ARRAYS_FILE)
    contents = stored.Contents(credit, str(encoder), settings, descriptions.listed)
    stored.CONTENTS.write(out / stored.CONTENTS_FILE, contents)
    print(f"Wrote {out}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("grid", type=Path, help="the --out folder of a grid")
    parser.add_argument("--name", help="by default the folder's")
    parser.add_argument("--credit", help="the authors of its data")
    parser.add_argument("--licence", help="its targets'; a permissive one ships each row's vector")
    repeated = {"action": "append", "default": []}
    parser.add_argument("--method", **repeated, help="a further selector to store, such as logme")
    parser.add_argument("--features", **repeated, help="light or full, to store the learners")
    parser.add_argument("--terms-only", **repeated, metavar="SETTING", help="do not encode this")
    parser.add_argument("--out", type=Path, default=stored.FOLDER, help="by default, the package's")
    given = parser.parse_args()
    ship(given.grid, given)


if __name__ == "__main__":
    main()
