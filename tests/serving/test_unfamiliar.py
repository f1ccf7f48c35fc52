"""Flagging a text that is unlike all that a model learnt from."""

import numpy as np
import pytest
import toy
from saved_models import KINDS, TEXTS, make

import headstart
from headstart.data.examples import Examples
from headstart.models.recipe import UPPER_LAYERS
from headstart.runtime.hardware import Hardware
from headstart.serving.loading import Saved


@pytest.mark.parametrize(
    ("kind", "pooling", "paired"),
    [
        ("classification", UPPER_LAYERS, True),
        ("regression", "mean", False),
        ("tagging", UPPER_LAYERS, False),
        ("qa", "mean", True),
    ],
)
def test_a_graph_embeds_rows_as_torch_does(kind, pooling, paired, encoder, tmp_path):
    make(tmp_path / "m", encoder, KINDS[kind], pooling=pooling, paired=paired)
    texts = (*TEXTS[:3], " . ".join(TEXTS))
    rows, saved = Examples(texts, texts if paired else None, (None,) * 4), Saved.at(tmp_path / "m")
    graph, with_torch = saved.engine(Hardware()), saved.with_torch("cpu", "float32", 1)
    assert graph.name == "onnxruntime"
    np.testing.assert_allclose(graph.read(rows)[1], with_torch.read(rows)[1], atol=1e-4)


def test_a_search_flags_other_topics_and_so_do_its_exports(options, tmp_path):
    headstart.search(toy.reviews(100), "none", out=tmp_path / "run", effort="low", **options)
    texts = [row["text"] for row in toy.reviews(200, seed=1) + toy.topics(100)]
    flags = [one.unfamiliar for one in headstart.predict(tmp_path / "run", texts).predictions]
    assert np.mean(flags[:200]) < 0.15
    assert np.mean(flags[200:]) > 0.6
    for format in ("onnx", "headstart"):
        headstart.export(tmp_path / "run", out=tmp_path / format, format=format, quiet=True)
        found = headstart.load(tmp_path / format).predict_details(texts)
        assert [one.unfamiliar for one in found] == flags
