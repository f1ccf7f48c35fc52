"""Saving a search's model."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import cast

from headstart.data.kinds import StoredKind
from headstart.data.overlap import Fingerprints
from headstart.display.progress import Messages
from headstart.models.saved.manifest import Manifest, TrainedOn, member_folders
from headstart.pools.sources import RawSource
from headstart.runtime.scheduler import Scheduler
from headstart.searching.decision import Decision
from headstart.searching.familiarity import familiar_to
from headstart.searching.problem import Problem


def _trained_on(problem: Problem, chosen: list[str]) -> TrainedOn:
    raw = [s for s in problem.sources if isinstance(s, RawSource) and s.name in chosen]
    parts = (problem.train, *(source.to_train.rows for source in raw))
    wholes = Fingerprints.union(Fingerprints(Fingerprints.of(p).whole) for p in parts)
    return TrainedOn(wholes.as_text(), [source.name for source in raw])


def save_winner(
    folder: Path, problem: Problem, decision: Decision, scheduler: Scheduler, messages: Messages
) -> None:
    fitted, sources = decision.model, list(decision.winner.sources)
    encoders = [scheduler.load(model.encoder) for model in fitted.models]
    from headstart.models.saved.saving import save_combination, save_model

    credits = {s.name: asdict(s.credit) for s in problem.sources if s.credit and s.name in sources}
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
        )
        for model, encoder in zip(fitted.models, encoders, strict=True)
    ]
    whole = replace(manifests[0], models=len(manifests), joined=fitted.joined)
    for rows in filter(None, (problem.train, problem.test)):
        if unread := whole.unread_warning(rows):
            messages.warn(unread)
    familiar = familiar_to(decision)
    with scheduler.ledger.stage("saving"):
        if whole.models > 1:
            save_combination(folder, whole)
        members = (member_folders(folder, whole), encoders, manifests, fitted.models)
        for member, encoder, manifest, model in zip(*members, strict=True):
            save_model(member, encoder, manifest, replace(model, kind=fitted.kind))
        if familiar:
            familiar.write(folder)
