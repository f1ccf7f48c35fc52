"""TaskEmb (Vu et al. 2020): the diagonal empirical Fisher of a tuned model, example by example.

Examples in a batch do not touch, so one backward pass of their summed loss gives each one's own
gradient at every module's output. Its gradient for a weight follows from that and the module's
input, without a pass of its own. An example here is a window.
"""

import contextlib
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from headstart.base.arrays import Array, Arrays
from headstart.base.errors import HeadstartError
from headstart.models.encoding.batches import Batch
from headstart.models.encoding.stacks import PackedStack
from headstart.models.encoding.windows import Windows
from headstart.models.training.network import Network
from headstart.models.training.tunings import Tuning

_ROUNDING = 1e-9
_FLOAT16_SCALE = 256.0  # or small gradients would underflow


@dataclass(frozen=True)
class _Call:
    module: nn.Module
    given: Tensor
    output: Tensor


def fisher(
    network: Network, windows: Windows, targets: Array, check_in: Callable[[], None]
) -> Arrays:
    """One vector a component: each weight tensor, and the activations of each layer."""
    owners = _owners(network.tuning)
    sums: dict[str, Tensor] = defaultdict(lambda: torch.zeros(()))
    for module, names in owners.items():
        for part, name in names.items():
            sums[name] = torch.zeros_like(module.get_parameter(part), dtype=torch.float32)
    scale = _FLOAT16_SCALE if network.encoder.dtype == torch.float16 else 1.0
    for batch in network.encoder.batches(windows.tokens):
        check_in()
        loss, calls, activations = _forward(network, owners, windows, targets, batch)
        tensors = [*activations.values(), *(call.output for call in calls)]
        gradients = torch.autograd.grad(scale * loss, tensors, allow_unused=True)
        if any(gradient is None for gradient in gradients[: len(activations)]):
            raise _refusal(network, "gives only copies of its layers' outputs")
        used = [call.module for call in calls if _is_by_token(call.output, batch)]
        if len(set(used)) < len(used):
            raise _refusal(network, "shares its weights between layers")
        with torch.no_grad():
            for name, gradient in zip(activations, gradients, strict=False):
                sums[name] = sums[name] + _mean_squares(gradient, batch, pooled=name == "pooled")
            for call, gradient in zip(calls, gradients[len(activations) :], strict=True):
                if gradient is not None and _is_by_token(gradient, batch):
                    totals = {part: sums[name] for part, name in owners[call.module].items()}
                    given, by_token = _packed(call.given, batch), _packed(gradient, batch).float()
                    _add_squares(call.module, given, by_token, batch, totals)
    share = 1 / (scale**2 * len(windows))
    found = {name: total.mul_(share).flatten().cpu().numpy() for name, total in sums.items()}
    # Some gradients are zero but for rounding, such as that of the keys' bias.
    floor = _ROUNDING * np.median([values.max() for values in found.values()])
    return {name: values for name, values in found.items() if values.max() >= floor}


def _refusal(network: Network, cause: str) -> HeadstartError:
    return HeadstartError(
        f"TaskEmb cannot be computed for '{network.encoder.spec.checkpoint.name}', which {cause}. "
        "Choose another --method or --model."
    )


def _owners(tuning: Tuning) -> dict[nn.Module, dict[str, str]]:
    """For each module whose weight counts, the full names of its `weight` and any `bias`."""
    names = {id(p): name for name, p in tuning.fisher_parameters().items()}
    return {
        module: {part: names[id(p)] for part, p in module.named_parameters() if id(p) in names}
        for module in tuning.modules()
        if isinstance(module, nn.Linear | nn.LayerNorm | nn.Embedding)
        and id(module.weight) in names
    }


def _forward(
    network: Network, owners: Iterable[nn.Module], windows: Windows, targets: Array, batch: Batch
) -> tuple[Tensor, list[_Call], dict[str, Tensor]]:
    stack, objective = network.tuning.stack, network.objective
    calls: list[_Call] = []
    activations: dict[str, Tensor] = {}

    def track(module: nn.Module, given: tuple[Tensor], output: Tensor) -> Tensor:
        """No weight below may need a gradient, and then autograd would record nothing."""
        return output if output.requires_grad else output.requires_grad_().clone()

    def record(module: nn.Module, given: tuple[Tensor], output: Tensor) -> Tensor:
        calls.append(_Call(module, given[0].detach(), track(module, given, output)))
        return calls[-1].output

    def attended(layer: int, module: nn.Module, given: tuple[Tensor]) -> None:
        activations[f"attention.{layer}"] = given[0].requires_grad_()

    with contextlib.ExitStack() as hooks, network.encoder.autocast():
        for module in owners:
            hooks.enter_context(module.register_forward_hook(record))
        if isinstance(stack, PackedStack):
            for layer, module in enumerate(stack.attention_outputs()):
                hooks.enter_context(module.register_forward_pre_hook(partial(attended, layer)))
        else:
            table = stack.model.get_input_embeddings()
            hooks.enter_context(table.register_forward_hook(track))
        layers = stack.layer_outputs(batch, network.tuning.adapters)
    activations |= {f"layer.{layer}": output for layer, output in enumerate(layers)}
    pooling = network.architecture.pooling
    vectors = objective.vectors(_packed(layers[-1], batch), batch, windows, pooling)
    if not network.kind.by_word:
        activations["pooled"] = vectors
    gold = torch.as_tensor(targets[windows.readouts(batch.rows)], device=vectors.device)
    loss = objective.losses(network.head(vectors), gold, windows.counts[batch.rows]).sum()
    return loss, calls, activations


def _is_by_token(gradient: Tensor, batch: Batch) -> bool:
    """False for what a model computes once for the whole batch, such as relative positions."""
    return gradient.shape[:-1] in (batch.ids.shape, batch.mask.shape)


def _packed(tensor: Tensor, batch: Batch) -> Tensor:
    padded = tensor.ndim == 2 + tensor.is_floating_point()
    return batch.unpad(tensor) if padded else tensor


def _mean_squares(gradient: Tensor, batch: Batch, *, pooled: bool) -> Tensor:
    """Averaged over each example's tokens, and summed over the examples."""
    if pooled:
        return gradient.square().sum(dim=0)
    return batch.pool(_packed(gradient, batch).float().square(), "mean").sum(dim=0)


def _add_squares(
    module: nn.Module, given: Tensor, gradient: Tensor, batch: Batch, totals: dict[str, Tensor]
) -> None:
    """Add each example's squared gradients for the module's weight and bias to `totals`."""
    if "bias" in totals:
        totals["bias"] += batch.pad(gradient).sum(dim=1).square().sum(dim=0)
    total = totals["weight"]
    if isinstance(module, nn.LayerNorm):
        normalised = functional.layer_norm(given.float(), module.normalized_shape, eps=module.eps)
        total += batch.pad(gradient * normalised).sum(dim=1).square().sum(dim=0)
    elif isinstance(module, nn.Embedding):
        # A token that recurs in an example has its gradients summed before they are squared.
        example = torch.as_tensor(np.repeat(range(len(batch.rows)), batch.lengths)).to(given)
        pairs, pair_of = torch.unique(example * len(total) + given, return_inverse=True)
        summed = gradient.new_zeros(len(pairs), total.shape[1]).index_add_(0, pair_of, gradient)
        total.index_add_(0, pairs % len(total), summed.square())
    else:
        inputs, product = given.float(), torch.empty_like(total)
        for start, end in pairwise([0, *np.cumsum(batch.lengths)]):
            torch.mm(gradient[start:end].T, inputs[start:end], out=product)
            total.addcmul_(product, product)
