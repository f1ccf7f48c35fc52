"""A linear layer for packed batches on a CPU, whose number of tokens differs at every step.

It uses private operators of torch. Where one is gone or has changed, torch's own layer stands in.
"""

from collections.abc import Callable
from functools import cache, cached_property
from typing import Any

import torch
from torch import Tensor, nn
from torch.jit import is_tracing  # type: ignore[attr-defined]
from torch.nn import functional

from headstart.models.encoding.devices import cpu_is_intel

#: oneDNN compiles a kernel for each new shape, so the tokens are rounded up to a multiple of this.
_STEP = 16
_ONEDNN = torch.backends.mkldnn.is_available() and (
    torch.backends.cpu.get_cpu_capability() == "AVX512"
)
#: In float32 MKL is the faster on an Intel processor, and leaves half of an AMD one's AVX-512 idle.
_MKL = torch.backends.mkl.is_available() and torch.backends.mkldnn.is_available() and cpu_is_intel()
_ONEDNN_TYPES = (torch.bfloat16,) if _MKL else (torch.bfloat16, torch.float32)
#: MKL's copies triple a layer's memory in training, which is too much for a wider encoder.
_WIDEST_PREPACKED = 768


def _product(input: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    """One copy casts and pads. Autograd does not see it, or it would make more on the way back."""
    rows, width = input.shape
    if rows % _STEP or input.dtype != weight.dtype or not input.is_contiguous():
        padded = torch.empty(rows + -rows % _STEP, width, dtype=weight.dtype)
        padded[:rows], padded[rows:] = input, 0
        input = padded
    output = torch.ops.mkldnn._linear_pointwise(input, weight, bias, "none", [], "")
    # Not a slice, which autograd would forbid a caller to change in place.
    return output.resize_(rows, output.shape[1])


def _laid_out(weight: Tensor) -> Tensor:
    """Copy a matrix into oneDNN's order, which saves a seventh; in float32, too little to pay."""
    if weight.dtype == torch.float32:
        return weight
    return torch.ops.mkldnn._reorder_linear_weight(weight)


class _OneDnnProduct(torch.autograd.Function):
    """oneDNN's linear layer has no gradient of its own."""

    @staticmethod
    def forward(ctx: Any, input: Tensor, layer: "Dense") -> Tensor:
        ctx.layer = layer
        return _product(input, layer.laid_out, layer.bias)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return _product(gradient, ctx.layer.weight.T, None), None


class _Prepacked:
    """A float32 matrix in MKL's own order, into which MKL would otherwise copy it at every call."""

    def __init__(self, weight: Tensor) -> None:
        self._weight = weight
        # torch asks for the number of rows to come, but the order suits any number.
        self._packed = torch.ops.mkl._mkl_reorder_linear_weight(weight.contiguous(), 256)

    def product(self, input: Tensor, bias: Tensor | None) -> Tensor:
        return torch.ops.mkl._mkl_linear(input, self._packed, self._weight, bias, len(input))


class _PrepackedProduct(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, input: Tensor, layer: "Dense") -> Tensor:
        ctx.layer = layer
        return layer.prepacked.product(input, layer.bias)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return ctx.layer.prepacked_transpose.product(gradient, None), None


def _by_onednn(input: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    return _product(input, _laid_out(weight), bias)


def _by_mkl(input: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    return _Prepacked(weight).product(input, bias)


@cache
def _works(product: Callable[[Tensor, Tensor, Tensor], Tensor], dtype: torch.dtype) -> bool:
    """Try a way to multiply on small whole numbers, which every number format holds exactly."""
    numbers = (torch.arange(24 * 40, device="cpu") % 5 - 2).view(40, 24)
    input, weight, bias = numbers[:3], numbers, numbers[:, 0].contiguous()
    try:
        found = product(input.to(dtype), weight.to(dtype), bias.to(dtype))
        return bool(found.tolist() == (input @ weight.T + bias).tolist())
    except (AttributeError, RuntimeError, TypeError):
        return False


class Dense(nn.Linear):
    @classmethod
    def like(cls, linear: nn.Linear, dtype: torch.dtype) -> "Dense":
        dense = cls(linear.in_features, linear.out_features, linear.bias is not None, "meta")
        dense.weight, dense.bias = linear.weight, linear.bias
        return dense.to(dtype)

    @cached_property
    def laid_out(self) -> Tensor:
        return _laid_out(self.weight)

    @cached_property
    def prepacked(self) -> _Prepacked:
        return _Prepacked(self.weight)

    @cached_property
    def prepacked_transpose(self) -> _Prepacked:
        return _Prepacked(self.weight.T)

    def forward(self, input: Tensor) -> Tensor:
        if input.ndim != 2 or not input.is_cpu or is_tracing():
            return super().forward(input)
        if not (weight := self.weight).requires_grad:
            if _ONEDNN and weight.dtype in _ONEDNN_TYPES and _works(_by_onednn, weight.dtype):
                return _OneDnnProduct.apply(input, self)
            packable = weight.dtype == torch.float32 and min(weight.shape) <= _WIDEST_PREPACKED
            if _MKL and packable and _works(_by_mkl, weight.dtype):
                return _PrepackedProduct.apply(input, self)
        if torch.is_autocast_enabled("cpu") and (spare := -len(input) % _STEP):
            return super().forward(functional.pad(input, (0, 0, 0, spare)))[:-spare]
        return super().forward(input)
