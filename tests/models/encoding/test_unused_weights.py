import shutil

import pytest
import torch
import toy
import transformers
from safetensors.torch import load_file, save_file

from headstart import HeadstartError

RELATIVE = "encoder.layer.0.attention.self.distance_embedding.weight"


def with_weights(tiny, folder, names, prefix):
    path = shutil.copytree(tiny, folder / "encoder") / "model.safetensors"
    weights = load_file(path) | {name: torch.ones(131, 8) for name in names}
    save_file({prefix + name: tensor for name, tensor in weights.items()}, path)
    return path.parent


@pytest.mark.parametrize("prefix", ["", "bert."])
@pytest.mark.parametrize("name", [RELATIVE, "encoder.layer.3.output.dense.weight"])
def test_an_encoder_whose_weights_would_go_unused_is_refused(name, prefix, tiny, tmp_path):
    with pytest.raises(HeadstartError, match=f"without its weight .*{name}"):
        toy.load_encoder(with_weights(tiny, tmp_path, [name], prefix))


def test_heads_and_old_buffers_may_go_unused(tiny, tmp_path):
    whole = shutil.copytree(tiny, tmp_path / "whole")
    transformers.BertForPreTraining.from_pretrained(tiny).save_pretrained(whole)
    buffers = ["embeddings.position_ids", "embeddings.token_type_ids"]
    assert toy.load_encoder(with_weights(whole, tmp_path, buffers, "")).stack.depth == 3
