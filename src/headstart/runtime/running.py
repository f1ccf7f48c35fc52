"""Doing a job with a loaded encoder."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from headstart.base.arrays import Arrays
from headstart.base.cost import Cost, Stopwatch
from headstart.models.backbones.building import network_for
from headstart.models.backbones.networks import LayerNetwork
from headstart.models.encoding.devices import one_thread
from headstart.models.encoding.encoder import Encoder
from headstart.models.encoding.sentence_embedding import sentence_embeddings
from headstart.models.training.fisher import fisher
from headstart.models.training.loop import train, tune_under_head
from headstart.models.training.multi_task import train_on_all
from headstart.models.training.network import Network
from headstart.models.training.trained import LOSSES, TrainedModel, TrainingFailed
from headstart.runtime.jobs import OUTPUTS, SOURCE_SEED, AnyJob, ApplyJob, TrainJob
from headstart.runtime.store import Entry


def run_job(
    encoder: Encoder, job: AnyJob, check_in: Callable[[], None] = lambda: None, threads: int = 1
) -> Entry:
    """`check_in` is called at every step, and may raise to stop the run."""
    watch, costs = Stopwatch(), {}
    model = job if isinstance(job, TrainJob) else job.model
    gpus = [encoder.device] if encoder.device.type == "cuda" else []
    with one_thread(), torch.random.fork_rng(devices=gpus):
        torch.manual_seed(model.seed if isinstance(model, TrainJob) else SOURCE_SEED)
        kind = job.kind or model.kind
        network = network_for(encoder, model.architecture, kind, model.passages, model.asking)
        if isinstance(model, TrainedModel):
            network.start_from(model)
        else:
            losses = _train(network, model, check_in)
            costs[model.stage] = watch.lap()
        if isinstance(job, TrainJob):
            return Entry({**network.tensors(), LOSSES: np.array(losses)}, costs)
        arrays = _apply(network, job, check_in, threads)
        if not np.isfinite(arrays.get(OUTPUTS, 0)).all():
            raise TrainingFailed("the model's outputs are not finite")
    return Entry(arrays, {**costs, job.stage: costs.get(job.stage, Cost()) + watch.lap()})


def _train(network: Network, job: TrainJob, check_in: Callable[[], None]) -> list[float]:
    def in_time() -> None:
        check_in()
        if job.deadline is not None and time.time() > job.deadline:
            raise TrainingFailed("the budget ran out")

    start = job.start
    assert not isinstance(start, TrainJob), "the scheduler trains the start first"
    kept_head = start is not None and network.start_from(start)
    if not job.rows:
        return []
    if job.other_tasks:
        return train_on_all(network, job.tasks, job.schedule, in_time, job.seed)
    if isinstance(network, LayerNetwork):
        return tune_under_head(network, job.rows, job.schedule, in_time, job.seed)
    options: dict[str, Any] = {"seed": job.seed, "dropout": job.dropout, "new_head": not kept_head}
    return train(network, job.rows, job.schedule, in_time, **options)


def _apply(network: Network, job: ApplyJob, check_in: Callable[[], None], threads: int) -> Arrays:
    if job.gives == "points":
        return vars(network.points(job.rows, repeated=True))
    if job.gives == "semb":
        return {"semb": sentence_embeddings(network.encoder, job.rows, threads)}
    if job.gives == "fisher":
        windows, targets = network.objective.training_windows(
            network.encoder, job.rows, job.max_length
        )
        return fisher(network, windows, targets, check_in)
    # Lower layers are kept for the next model only where one core would have to redo them.
    return {OUTPUTS: network.outputs(job.rows, repeated=threads == 1, threads=threads)}
