from functools import cache
from types import SimpleNamespace

import pytest
import torch
from torch import nn

from headstart.models.encoding import dense as layers
from headstart.models.encoding import devices
from headstart.models.encoding.dense import Dense


@pytest.mark.parametrize("library", ["oneDNN", "MKL", "torch"])
@pytest.mark.parametrize("bias", [True, False])
@pytest.mark.parametrize("rows", [1, 16, 37, 700])
@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 1e-5), (torch.bfloat16, 0.05)])
def test_a_frozen_layer_gives_the_product_and_its_gradient(
    dtype, tolerance, rows, bias, library, monkeypatch
):
    if library == "MKL" and not torch.backends.mkl.is_available():
        pytest.skip("this torch has no MKL")
    module = "headstart.models.encoding.dense"
    monkeypatch.setattr(f"{module}._ONEDNN_TYPES", [dtype] if library == "oneDNN" else [])
    monkeypatch.setattr(f"{module}._MKL", library == "MKL")
    torch.manual_seed(0)
    linear = nn.Linear(24, 40, bias).requires_grad_(False)
    weight, added = linear.weight.double(), linear.bias.double() if bias else 0
    given, above = torch.randn(rows, 24, requires_grad=True), torch.randn(rows, 40)
    dense = Dense.like(linear, dtype)
    with torch.autocast("cpu", enabled=dtype != torch.float32):
        with torch.inference_mode():  # a layer's first use must not spoil it for training
            dense(given)
        output = dense(given)
    output *= 1  # as an activation in place does
    (output * above).sum().backward()
    assert (output - (given.double() @ weight.T + added)).abs().max() < tolerance
    assert (given.grad - above.double() @ weight).abs().max() < tolerance


@pytest.mark.parametrize("library", ["mkldnn", "mkl"])
@pytest.mark.parametrize(
    "operator",
    [None, lambda: None, lambda first, *_: torch.zeros(len(first), 40)],
    ids=["gone", "other arguments", "other results"],
)
def test_a_torch_with_other_private_operators_gives_the_same_product(
    library, operator, monkeypatch
):
    names = ["_linear_pointwise", "_mkl_linear", "_mkl_reorder_linear_weight"] if operator else []
    monkeypatch.setattr(torch.ops, library, SimpleNamespace(**dict.fromkeys(names, operator)))
    monkeypatch.setattr(layers, "_works", cache(layers._works.__wrapped__))
    monkeypatch.setattr(layers, "_ONEDNN", library == "mkldnn")
    monkeypatch.setattr(layers, "_ONEDNN_TYPES", [torch.float32])
    monkeypatch.setattr(layers, "_MKL", library == "mkl")
    linear, given = nn.Linear(24, 40).requires_grad_(False), torch.randn(5, 24)
    assert torch.equal(Dense.like(linear, torch.float32)(given), linear(given))


def test_this_torch_has_the_fast_operators():
    assert layers._works(layers._by_mkl, torch.float32) == torch.backends.mkl.is_available()
    assert not layers._ONEDNN or layers._works(layers._by_onednn, torch.bfloat16)


def test_a_torch_that_cannot_tell_of_bfloat16_gets_float32(monkeypatch):
    for name in ("get_capabilities", "_is_avx512_bf16_supported"):
        monkeypatch.delattr(torch.cpu, name, raising=False)
    assert devices.choose_dtype(torch.device("cpu"), "auto") == torch.float32
