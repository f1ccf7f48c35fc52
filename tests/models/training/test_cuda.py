import pytest
import torch
import toy

import headstart
from headstart.data.kinds import Classification
from headstart.models.recipe import Recipe
from headstart.profiles.embedding import embed
from headstart.runtime.jobs import target_job

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")


@pytest.mark.parametrize("precision", ["auto", "float16", "float32"])
def test_a_gpu_encodes_like_the_cpu_and_learns(encoder, tiny, precision):
    gpu = toy.load_encoder(tiny, device="cuda", precision=precision)
    rows, kind = toy.examples(toy.reviews(80)), Classification(("neg", "pos"))
    here, there = (next(embed(each, [rows], 1))["semb"] for each in (encoder, gpu))
    assert (here * there).sum(axis=1).min() > 0.995
    outputs = toy.outputs(gpu, target_job(gpu.spec, Recipe(), rows, kind, 0), rows)
    assert kind.score(rows.labels, kind.decode(outputs, rows)) > 0.9


def test_attention_avoids_the_kernel_that_plans_each_shape_and_only_for_our_passes(tiny):
    gpu, rows = toy.load_encoder(tiny, device="cuda"), toy.examples(toy.reviews(8))
    allowed = torch.backends.cuda.cudnn_sdp_enabled
    assert next(gpu.map_batches([gpu.tokenize(rows)], lambda *_: allowed(), 1)) == [False]
    assert allowed()


def test_a_model_from_gpu_workers_predicts_on_the_cpu(tiny, target, pool, tmp_path):
    test = toy.reviews(40, seed=5)
    found = headstart.search(
        target, pool, test=test, out=tmp_path / "run", model=tiny, device="cuda", workers=2
    )
    again = headstart.predict(tmp_path / "run", test, device="cpu")
    assert again.score == pytest.approx(found.test_score, abs=0.06)
