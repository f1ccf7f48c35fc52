"""A linear layer for packed batches on a CPU, whose number of tokens differs at every step.

It uses private operators of torch. Where one is gone or has changed, torch's own layer stands in.
"""

from collections.abc import Callable
from functools import cache, cached_property, partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.jit import is_tracing  # type: ignore[attr-defined]
from torch.nn import functional

from headstart.models.encoding.devices import cpu_is_intel

#: Multiplies an input by one matrix, and adds any bias.
_Product = Callable[[Tensor, Tensor | None], Tensor]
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


def _onednn_product(weight: Tensor, input: Tensor, bias: Tensor | None) -> Tensor:
    """One copy casts and pads. Autograd does not see it, or it would make more on the way back."""
    rows, width = input.shape
    if rows % _STEP or input.dtype != weight.dtype or not input.is_contiguous():
        padded = torch.empty(rows + -rows % _STEP, width, dtype=weight.dtype)
        padded[:rows], padded[rows:] = input, 0
        input = padded
    output = torch.ops.mkldnn._linear_pointwise(input, weight, bias, "none", [], "")
    # Not a slice, which autograd would forbid a caller to change in place.
    return output.resize_(rows, output.shape[1])


def _by_onednn(weight: Tensor) -> _Product:
    """Copy a matrix into oneDNN's order, which saves a seventh; in float32, too little to pay."""
    if weight.dtype != torch.float32:
        weight = torch.ops.mkldnn._reorder_linear_weight(weight)
    return partial(_onednn_product, weight)


def _by_mkl(weight: Tensor) -> _Product:
    """Copy a float32 matrix into MKL's own order, as MKL would otherwise do at every call."""
    # torch asks for the number of rows to come, but the order suits any number.
    packed = torch.ops.mkl._mkl_reorder_linear_weight(weight.contiguous(), 256)
    return lambda input, bias: torch.ops.mkl._mkl_linear(input, packed, weight, bias, len(input))


@cache
def _works(way: Callable[[Tensor], _Product], dtype: torch.dtype) -> bool:
    """Try a way to multiply on small whole numbers, which every number format holds exactly."""
    numbers = (torch.arange(24 * 40, device="cpu") % 5 - 2).view(40, 24)
    input, weight, bias = numbers[:3], numbers, numbers[:, 0].contiguous()
    try:
        found = way(weight.to(dtype))(input.to(dtype), bias.to(dtype))
        return bool(found.tolist() == (input @ weight.T + bias).tolist())
    except (AttributeError, RuntimeError, TypeError):
        return False


class _FrozenProduct(torch.autograd.Function):
    """The private operators have no gradient of their own."""

    @staticmethod
    def forward(ctx: Any, input: Tensor, layer: "Dense", product: _Product) -> Tensor:
        ctx.layer = layer
        return product(input, layer.bias)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        return ctx.layer.by_transpose(gradient, None), None, None


class Dense(nn.Linear):
    @classmethod
    def like(cls, linear: nn.Linear, dtype: torch.dtype) -> "Dense":
        dense = cls(linear.in_features, linear.out_features, linear.bias is not None, "meta")
        dense.weight, dense.bias = linear.weight, linear.bias
        return dense.to(dtype)

    @cached_property
    def way(self) -> Callable[[Tensor], _Product] | None:
        """The fastest for these weights, if any beats torch's own."""
        dtype = self.weight.dtype
        if _ONEDNN and dtype in _ONEDNN_TYPES and _works(_by_onednn, dtype):
            return _by_onednn
        packable = dtype == torch.float32 and min(self.weight.shape) <= _WIDEST_PREPACKED
        return _by_mkl if _MKL and packable and _works(_by_mkl, dtype) else None

    @cached_property
    def by_weight(self) -> _Product | None:
        return self.way(self.weight) if self.way else None

    @cached_property
    def by_transpose(self) -> _Product:
        """oneDNN reads the transpose where it lies, and MKL needs a copy."""
        transpose = self.weight.T
        return _by_mkl(transpose) if self.way is _by_mkl else partial(_onednn_product, transpose)

    def forward(self, input: Tensor) -> Tensor:
        if input.ndim != 2 or not input.is_cpu or is_tracing():
            return super().forward(input)
        if not self.weight.requires_grad and self.by_weight:
            return _FrozenProduct.apply(input, self, self.by_weight)
        if torch.is_autocast_enabled("cpu") and (spare := -len(input) % _STEP):
            return super().forward(functional.pad(input, (0, 0, 0, spare)))[:-spare]
        return super().forward(input)
