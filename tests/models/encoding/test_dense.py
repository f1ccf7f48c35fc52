import pytest
import torch
from torch import nn

from headstart.models.encoding.dense import Dense


@pytest.mark.parametrize("through_onednn", [True, False])
@pytest.mark.parametrize("bias", [True, False])
@pytest.mark.parametrize("rows", [1, 16, 37])
@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 1e-5), (torch.bfloat16, 0.05)])
def test_a_frozen_layer_gives_the_product_and_its_gradient(
    dtype, tolerance, rows, bias, through_onednn, monkeypatch
):
    monkeypatch.setattr("headstart.models.encoding.dense._ONEDNN_TYPES", [dtype] * through_onednn)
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
