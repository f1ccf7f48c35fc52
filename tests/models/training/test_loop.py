from dataclasses import replace

import numpy as np
import pytest
import toy
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression

from headstart.data.kinds import Classification, Regression
from headstart.models.recipe import Recipe
from headstart.models.training import lower_layers
from headstart.models.training.loop import rate_share
from headstart.models.training.objectives import fit_linear_head
from headstart.models.training.trained import TrainingFailed
from headstart.models.training.tunings import Bottleneck
from headstart.runtime.jobs import target_job

TRAIN, TEST = toy.examples(toy.reviews(80)), toy.examples(toy.reviews(60, seed=1))
KIND = Classification(("neg", "pos"))


def job(encoder, **changes):
    return replace(target_job(encoder.spec, Recipe(), TRAIN, KIND, seed=0), **changes)


def outputs(encoder, model=None):
    return toy.outputs(encoder, model or job(encoder), TEST)


def score(encoder, model=None):
    return KIND.score(TEST.labels, KIND.decode(outputs(encoder, model), TEST))


def carried(encoder, start, *classes):
    untrained = job(encoder, rows=TRAIN.take([]), start=start, kind=Classification(classes))
    return toy.train(encoder, untrained)


@pytest.fixture(scope="module")
def trained(encoder):
    return toy.train(encoder, job(encoder))


@pytest.fixture(scope="module")
def expected(encoder, trained):
    return outputs(encoder, trained)


def test_an_adapter_learns_and_the_encoder_stays_frozen(encoder, trained, tiny):
    assert score(encoder, trained) > 0.9
    assert all(np.abs(tensor).max() > 0 for tensor in trained.tensors.values())
    fresh = toy.load_encoder(tiny).stack.model.state_dict()
    used = encoder.stack.model.state_dict()
    assert all(value.equal(used[name]) for name, value in fresh.items() if "pooler" not in name)


@pytest.mark.parametrize("precision", ["bfloat16", "float16"])
def test_mixed_precision_learns_too(tiny, precision):
    assert score(toy.load_encoder(tiny, precision=precision)) > 0.9


def test_an_encoder_outside_the_bert_family_learns_too(tmp_path):
    assert score(toy.load_encoder(toy.build_encoder(tmp_path, "mpnet"))) > 0.9


def test_the_seed_alone_decides_the_result(encoder, expected):
    assert np.array_equal(outputs(encoder), expected)
    assert not np.array_equal(outputs(encoder, job(encoder, seed=1)), expected)


def test_reusing_the_lower_layers_changes_nothing(encoder, trained, expected, monkeypatch):
    def recomputed(self, tokens, *, repeated):
        return lambda batch: self.stack.states(batch, self.adapters)

    with monkeypatch.context() as patch:
        patch.setattr(lower_layers, "_MEMORY", 0)
        lower_layers._recent.clear()
        assert np.array_equal(outputs(encoder), expected)
    monkeypatch.setattr(Bottleneck, "layers", recomputed)
    np.testing.assert_allclose(toy.train(encoder, job(encoder)).losses, trained.losses, atol=1e-3)


def test_the_head_is_carried_only_where_the_labels_agree(encoder, trained, expected):
    same, other = carried(encoder, trained, "NEG", "Pos"), carried(encoder, trained, "a", "b")
    assert np.array_equal(outputs(encoder, same), expected)
    for name, tensor in trained.tensors.items():
        assert np.array_equal(other.tensors[name], tensor) != name.startswith("head")


def test_the_head_is_carried_by_name_where_one_task_has_all_the_others_classes(
    encoder, trained, expected
):
    wider = carried(encoder, trained, "mixed", "NEG", "pos")
    np.testing.assert_allclose(outputs(encoder, wider)[:, 1:], expected, atol=1e-5)
    narrower = carried(encoder, wider, "mixed", "pos")
    np.testing.assert_allclose(
        outputs(encoder, narrower), outputs(encoder, wider)[:, [0, 2]], atol=1e-5
    )
    assert KIND.shared_outputs(Classification(("mixed", "pos"))) == ([], [])
    assert Classification(("0", "1")).shared_outputs(Classification(("0", "1", "2"))) == ([], [])


def test_a_loss_that_is_not_a_number_stops_the_run(encoder):
    wild = replace(Recipe().target, learning_rate=1e30, head_learning_rate=1e30)
    with pytest.raises(TrainingFailed, match="loss became"):
        toy.train(encoder, job(encoder, schedule=wild))


def test_the_rate_rises_then_falls():
    shares = [rate_share(step, 20) for step in range(20)]
    assert shares[:3] == pytest.approx([0.5, 1, 18 / 19])
    assert shares[-1] == pytest.approx(1 / 19)


@pytest.mark.parametrize("classes", [2, 3])
def test_the_frozen_head_is_scikit_learns_logistic_regression(classes):
    rng = np.random.default_rng(0)
    vectors, wanted = 7 + 3 * rng.normal(size=(30, 5)), rng.integers(classes, size=30)
    # One more class than training sees, as when a fold holds out a class's only row.
    kind = Classification(tuple("abcd"[: classes + 1]))
    weight, bias = fit_linear_head(vectors, np.eye(classes + 1)[wanted], kind, None)
    scaled = vectors - vectors.mean(axis=0)
    scaled /= np.linalg.norm(scaled, axis=1).mean()
    peer = LogisticRegression(C=10, class_weight="balanced").fit(scaled, wanted)
    found = softmax(vectors @ weight.T + bias, axis=1)
    np.testing.assert_allclose(found[:, :classes], peer.predict_proba(scaled), atol=1e-6)


def test_the_frozen_head_recovers_a_line():
    vectors = np.random.default_rng(0).normal(5, size=(200, 3))
    wanted = vectors @ [[1], [-2], [0]] + 4
    weight, bias = fit_linear_head(vectors, wanted, Regression(0, 1), None)
    np.testing.assert_allclose([*weight[0], bias[0]], [1, -2, 0, 4], atol=0.01)
