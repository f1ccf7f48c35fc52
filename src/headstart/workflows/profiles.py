"""Giving profiles what their selectors need, from the cache where possible."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from headstart.base.cost import Stopwatch
from headstart.base.digests import digest
from headstart.execution.store import Entry
from headstart.representations.profile import Profile
from headstart.selection.selector import Need
from headstart.tasks.examples import Examples
from headstart.tasks.task import Task
from headstart.workflows.session import Session

DEFAULT_SAMPLE = 256
# Probe evidence is cubic in the target's rows, and gains nothing past this many.
_TARGET_ROWS = 1000
_SECTION = "embeddings"


def target_profile(task: Task, train: Examples, unlabelled: Examples, seed: int) -> Profile:
    labelled = task.sample(train, _TARGET_ROWS, seed)
    chosen = np.random.default_rng(seed).permutation(len(unlabelled))[:_TARGET_ROWS]
    kind = task.describe(train) if train else None
    return Profile(task.name, labelled + unlabelled.take(np.sort(chosen)), kind, len(train))


def stages_for(needs: frozenset[Need]) -> frozenset[str]:
    """The entries of `Profile.costs` that a selector with these needs is charged."""
    return frozenset({"encoding"} if Need.EMBEDDINGS in needs else ())


def complete(
    session: Session, profiles: Sequence[Profile], needs: frozenset[Need]
) -> list[Profile]:
    if Need.EMBEDDINGS not in needs:
        return list(profiles)
    entries = _embeddings(session, [profile.examples for profile in profiles])
    return [
        replace(p, vectors=entry.arrays, costs={**p.costs, **entry.costs})
        for p, entry in zip(profiles, entries, strict=True)
    ]


def _embeddings(session: Session, datasets: Sequence[Examples]) -> list[Entry]:
    keys = [digest(session.spec.identity, rows.text_digest) for rows in datasets]
    with session.ledger.stage("encoding"):
        found = {key: entry for key in keys if (entry := session.store.get(_SECTION, key))}
        for key, entry in found.items():
            session.account(key, entry.costs, cached=True)
        missing = {key: rows for key, rows in zip(keys, datasets, strict=True) if key not in found}
        if missing:
            encoder = session.encoder
            from headstart.representations.embedding import embed

            watch = Stopwatch()
            with session.messages.bar("Encoding tasks", len(missing)) as advance:
                embedded = embed(encoder, missing.values(), session.threads)
                for key, arrays in zip(missing, embedded, strict=True):
                    found[key] = Entry(arrays, {"encoding": watch.lap()})
                    session.store.put(_SECTION, key, found[key])
                    session.account(key, found[key].costs, cached=False)
                    advance()
    return [found[key] for key in keys]
