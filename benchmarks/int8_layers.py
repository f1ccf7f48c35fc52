"""What int8 products in the frozen layers would save in encoding and training, on one core.

Weights have a scale for each output, and inputs and gradients one for each token.
"""

import argparse
import time
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
import torch
from machine import record
from torch import Tensor, nn
from training_speed import SOURCES, Case, case_for, warm_up

from headstart.base.arrays import Array
from headstart.models.encoding.checkpoint import DEFAULT_MODEL, find_checkpoint
from headstart.models.encoding.encoder import Encoder
from headstart.models.encoding.spec import EncoderSpec
from headstart.models.tunings import lower_layers
from headstart.profiles.embedding import embed
from headstart.runtime.jobs import OUTPUTS, ApplyJob
from headstart.runtime.running import run_job


def packed(weight: Tensor) -> object:
    scales = (weight.abs().amax(dim=1) / 127).clamp_min(1e-8).double()
    zeros = torch.zeros(len(weight), dtype=torch.long)
    rounded = torch.quantize_per_channel(weight.contiguous(), scales, zeros, 0, torch.qint8)
    return torch.ops.quantized.linear_prepack(rounded, None)


def product(rows: Tensor, weight: object) -> Tensor:
    """Rows get seven bits, since sums of eight overflow on a CPU without VNNI."""
    scales = rows.abs().amax(dim=1, keepdim=True).clamp_min(1e-30)
    return torch.ops.quantized.linear_dynamic(rows / scales, weight, True).mul_(scales)


class Int8Product(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, rows: Tensor, layer: "Int8Linear") -> Tensor:
        ctx.layer = layer
        return product(rows, layer.forwards).add_(layer.bias)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return product(gradient, ctx.layer.backwards), None


class Int8Linear(nn.Module):
    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        self.forwards, self.backwards = packed(linear.weight), packed(linear.weight.T)
        self.bias = linear.bias

    def forward(self, rows: Tensor) -> Tensor:
        return Int8Product.apply(rows, self)


def quantise(model: nn.Module) -> None:
    for name, module in list(model.named_modules()):
        if isinstance(module, nn.Linear):
            model.set_submodule(name, Int8Linear(module))
    lower_layers._recent.clear()  # their key does not tell int8 from float32


def measure(encoder: Encoder, cases: list[Case]) -> tuple[dict[str, float], Array]:
    run_job(encoder, warm_up(cases[0][0]))
    start = time.perf_counter()
    vectors = [found["semb"] for found in embed(encoder, [test for _, test in cases], 1)]
    encoding, training, scores = time.perf_counter() - start, 0.0, []
    for job, test in cases:
        done = run_job(encoder, ApplyJob(job, test))
        training += done.costs[job.stage].seconds
        scores.append(job.kind.score(test.labels, job.kind.decode(done.arrays[OUTPUTS], test)))
    figures = {"encoding_seconds": encoding, "training_seconds": training, "score": fmean(scores)}
    return figures, np.concatenate(vectors)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder that holds mixed/")
    parser.add_argument("--rows", type=int, default=1000)
    given = parser.parse_args()
    spec = EncoderSpec(find_checkpoint(DEFAULT_MODEL), "float32")
    cases = [case_for(given.data, spec, source, given.rows, 0) for source in SOURCES]
    encoder = Encoder(spec, "cpu")
    plain, exact = measure(encoder, cases)
    quantise(encoder.stack.model)
    int8, rounded = measure(encoder, cases)
    cosines = (exact * rounded).sum(axis=1)
    agreement = {"mean_cosine": float(cosines.mean()), "lowest_cosine": float(cosines.min())}
    record("int8_layers", {"float32": plain, "int8": int8, **agreement})


if __name__ == "__main__":
    main()
