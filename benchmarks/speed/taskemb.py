"""TaskEmb's Fisher against a plain autograd loop, on the same models and rows.

Each describes one task a core. On the whole machine ours works on them side by side, as `rank`
does, and the loop takes them in turn with a thread a core. Both are also timed on a single core.
"""

import argparse
import timeit
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import torch

from benchmarks.machine import record
from headstart.base.arrays import Arrays
from headstart.data.dataset import Data
from headstart.data.examples import Examples
from headstart.data.loading import load_task
from headstart.data.task import Task
from headstart.display.progress import Messages
from headstart.models.encoding.checkpoint import DEFAULT_MODEL, find_checkpoint
from headstart.models.encoding.encoder import Encoder
from headstart.models.encoding.spec import EncoderSpec
from headstart.models.presets import with_tuning
from headstart.models.recipe import Recipe
from headstart.models.training.fisher import fisher
from headstart.models.training.network import Network
from headstart.runtime.hardware import Hardware
from headstart.runtime.jobs import target_job
from headstart.runtime.local import core_count
from headstart.runtime.scheduler import Scheduler

ROWS = 128


def ours(network: Network, rows: Examples) -> Arrays:
    return fisher(network, *network.objective.training_windows(network.encoder, rows), lambda: None)


def plain_loop(network: Network, rows: Examples) -> Arrays:
    """One example at a time through transformers' own forward pass."""
    model, weights = network.tuning.stack.model, network.tuning.fisher_parameters()
    kept: dict[str, torch.Tensor] = {}
    hooks = [
        model.encoder.layer[index].output.LayerNorm.register_forward_hook(
            lambda norm, given, output, adapter=adapter: norm.forward(given[0] + adapter(output))
        )
        for index, adapter in network.tuning.adapters.items()
    ]
    for index, layer in enumerate(model.encoder.layer):
        hooks += [
            layer.attention.output.dense.register_forward_pre_hook(
                lambda _, given, at=f"attention.{index}": kept.update(
                    {at: given[0].requires_grad_()}
                )
            ),
            layer.output.register_forward_hook(
                lambda _, __, output, at=f"layer.{index}": kept.update({at: output})
            ),
        ]
    sums: dict[str, torch.Tensor] = {}
    for text, label in zip(rows.texts, network.kind.matrix(rows).argmax(axis=1), strict=True):
        inputs = network.encoder.tokenizer(text, return_tensors="pt")
        kept["pooled"] = model(**inputs).last_hidden_state[0].mean(dim=0)
        tensors = {**weights, **kept}
        likelihood = network.head(kept["pooled"]).log_softmax(dim=0)[label]
        gradients = torch.autograd.grad(likelihood, list(tensors.values()))
        for name, gradient in zip(tensors, gradients, strict=True):
            squares = gradient[0].square().mean(dim=0) if gradient.ndim == 3 else gradient.square()
            sums[name] = sums[name].add_(squares) if name in sums else squares
    for hook in hooks:
        hook.remove()
    return {name: total.flatten().numpy() / len(rows) for name, total in sums.items()}


def trained(task: Task, rows: Examples, tuning: str) -> Network:
    spec = EncoderSpec(find_checkpoint(DEFAULT_MODEL), "float32")
    few = rows.take(range(20))
    job = target_job(spec, with_tuning(Recipe(), tuning), few, task.describe(rows), 0)
    network = Network(Encoder(spec, "cpu"), job.architecture, job.kind)
    with Scheduler(Hardware("cpu", workers=1), Messages(quiet=True)) as scheduler:
        network.start_from(scheduler.train(job))
    return network


def seconds(work: Callable[[], object], threads: int) -> float:
    """The better of two runs, the first of which also warms up."""
    torch.set_num_threads(threads)
    return min(timeit.repeat(work, repeat=2, number=1))


def compare(data: Path, tuning: str) -> dict[str, float]:
    task, cores = load_task(Data(data / "mixed" / "sst2.jsonl.gz")), core_count()
    rows = task.sample(task.training(), ROWS, 0)
    networks = [trained(task, rows, tuning) for _ in range(cores)]
    with ThreadPoolExecutor(cores, initializer=torch.set_num_threads, initargs=(1,)) as pool:
        machine = seconds(lambda: list(pool.map(ours, networks, [rows] * cores)), 1)
    loop_machine = cores * seconds(lambda: plain_loop(networks[0], rows), cores)
    core, loop_core = (seconds(partial(f, networks[0], rows), 1) for f in (ours, plain_loop))
    found, expected = (f(networks[0], rows) for f in (ours, plain_loop))
    differences = (np.abs(found[n] - expected[n]).max() / expected[n].max() for n in found)
    return {
        "seconds": machine,
        "loop_seconds": loop_machine,
        "speed_up": loop_machine / machine,
        "speed_up_on_one_core": loop_core / core,
        "largest_relative_difference": float(max(differences)),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder that holds mixed/")
    data = parser.parse_args().data
    record("taskemb", {tuning: compare(data, tuning) for tuning in ("adapter", "full")})


if __name__ == "__main__":
    main()
