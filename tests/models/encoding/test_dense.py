import pytest
import torch
from torch import nn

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
