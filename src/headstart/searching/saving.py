"""Saving a search's model."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import cast

import numpy as np

from headstart.data.kinds import StoredKind
from headstart.data.overlap import Fingerprints
from headstart.models.heads.familiar import Familiar
from headstart.models.saved.manifest import (
    MODEL_FOLDER,
    STUDENT_FOLDER,
    Manifest,
    TrainedOn,
    member_folders,
)
from headstart.pools.sources import RawSource
from headstart.runtime.backbones import LoadedBackbone
from headstart.searching.decision import Decision
from headstart.searching.fitting.fitter import Fitted, Fitter
from headstart.searching.problem import Problem

_FAMILIAR_ROWS = 500


def _trained_on(problem: Problem, chosen: list[str]) -> TrainedOn:
    raw = [s for s in problem.sources if isinstance(s, RawSource) and s.name in chosen]
    parts = (problem.train, *(source.to_train for source in raw))
    wholes = Fingerprints.union(Fingerprints(Fingerprints.of(p).whole) for p in parts)
    return TrainedOn(wholes.as_text(), [source.name for source in raw])


def save_winner(run: Path, decision: Decision) -> None:
    """Save the model and any student in the folder of a run."""
    fitter, model = decision.trials.fitter, decision.model

    def save(folder: Path, fitted: Fitted) -> Manifest:
        manifest = _save(folder, fitted, list(decision.winner.sources), fitter)
        if familiar := familiar_to(fitted, fitter):
            familiar.write(folder)
        return manifest

    manifest = save(run / MODEL_FOLDER, model)
    if model.student:
        save(run / STUDENT_FOLDER, model.student)
    for rows in filter(None, (fitter.problem.train, fitter.problem.test)):
        if unread := manifest.unread_warning(rows):
            fitter.messages.warn(unread)


def _save(folder: Path, fitted: Fitted, sources: list[str], fitter: Fitter) -> Manifest:
    problem, scheduler = fitter.problem, fitter.scheduler
    encoders = [scheduler.load(model.encoder) for model in fitted.models]
    from headstart.models.saved.saving import save_combination, save_model

    credits = {name: asdict(own) for name, own in problem.credits.items() if name in sources}
    trained_on = _trained_on(problem, sources)
    manifests = [
        Manifest(
            encoder=model.encoder.checkpoint.name,
            revision=model.encoder.checkpoint.revision,
            max_length=encoder.max_length,
            precision=model.encoder.precision,
            architecture=model.architecture,
            kind=cast(StoredKind, fitted.kind),
            columns=problem.columns,
            reading=problem.task.reading,
            control=problem.task.control,
            sources=sources,
            credits=credits,
            trained_on=trained_on,
            prompt="" if fitted.kind.by_word else model.encoder.prompt,
            passages=model.passages,
            asking=model.asking,
        )
        for model, encoder in zip(fitted.models, encoders, strict=True)
    ]
    whole = replace(manifests[0], models=len(manifests), joined=fitted.joined)
    if lengths := [own.max_length for own in manifests[1:] if own.asking]:
        whole = replace(whole, apart=True, published_length=min(lengths))
    with scheduler.ledger.stage("saving"):
        if whole.models > 1:
            save_combination(folder, whole)
        members = (member_folders(folder, whole), encoders, manifests, fitted.models)
        for member, encoder, manifest, model in zip(*members, strict=True):
            save_model(member, encoder, manifest, replace(model, kind=fitted.kind))
    return whole


def familiar_to(model: Fitted, fitter: Fitter) -> Familiar | None:
    """Go by the labelled rows, or else the target's texts, as the first backbone reads them."""
    problem = fitter.problem
    rows = problem.train or problem.profile.examples
    groups = fitter.groups if problem.train else np.arange(len(rows))
    kept = np.sort(np.random.default_rng(0).permutation(len(rows))[:_FAMILIAR_ROWS])
    if not (rows := rows.take(kept)):
        return None
    first = LoadedBackbone(fitter.scheduler, model.first, model.kind, rows)
    held_out = np.full((len(groups), model.kind.outputs), np.nan)
    if model.kind.exclusive:
        held_out[model.positions] = model.held_out
    return Familiar.of(first.embeddings(rows), groups[kept], held_out[kept])
