from dataclasses import replace

import numpy as np
import pytest
import toy

import headstart
from headstart.data.columns import Columns
from headstart.data.kinds import Classification
from headstart.models.encoding.sentence_config import POOLINGS
from headstart.models.presets import PRESETS, TUNINGS, choose_preset, with_pooling, with_tuning
from headstart.models.saved.manifest import Manifest
from headstart.models.saved.saving import load_model, save_model
from headstart.runtime.jobs import target_job

ROWS, KIND = toy.examples(toy.reviews(60)), Classification(("neg", "pos"))


def train_and_save(encoder, recipe, folder):
    job = target_job(encoder.spec, recipe, ROWS, KIND, 0)
    model = toy.train(encoder, job)
    checkpoint = encoder.spec.checkpoint
    settings = (64, "float32", recipe.architecture, KIND, Columns("text"), [])
    manifest = Manifest(checkpoint.name, checkpoint.revision, *settings)
    save_model(folder, encoder, manifest, model)
    return toy.outputs(encoder, job, ROWS), model.losses, manifest


@pytest.mark.parametrize("tuning", TUNINGS)
def test_each_tuning_learns_reloads_and_leaves_the_shared_encoder_alone(encoder, tmp_path, tuning):
    before = {name: value.clone() for name, value in encoder.stack.model.state_dict().items()}
    outputs, losses, manifest = train_and_save(
        encoder, choose_preset("default", tuning).recipe, tmp_path / "m"
    )
    assert np.mean(losses[-6:]) < 0.9 * np.mean(losses[:6])
    loaded = load_model(tmp_path / "m", encoder, manifest)
    np.testing.assert_allclose(loaded.outputs(ROWS), outputs, atol=1e-6)
    after = encoder.stack.model.state_dict()
    assert list(after) == list(before)
    assert all(after[name].equal(value) for name, value in before.items())


@pytest.mark.parametrize(
    ("tuning", "pooling"), [("lora", "mean"), ("full", "cls"), *(("frozen", p) for p in POOLINGS)]
)
def test_the_code_in_a_models_readme_gives_its_logits(
    encoder, tmp_path, monkeypatch, tuning, pooling
):
    recipe = with_pooling(with_tuning(PRESETS["default"].recipe, tuning), pooling)
    outputs, *_ = train_and_save(encoder, recipe, tmp_path / "m")
    monkeypatch.chdir(tmp_path / "m")
    code = (tmp_path / "m" / "README.md").read_text().split("```python")[1].split("```")[0]
    exec(code, scope := {})
    np.testing.assert_allclose(scope["outputs"](list(ROWS.texts)), outputs, atol=1e-4)


def test_the_thesis_preset_has_an_adapter_in_every_layer_and_seeded_dropout(encoder):
    recipe = PRESETS["thesis"].recipe
    job = target_job(encoder.spec, recipe, ROWS.take(range(8)), KIND, 0)
    first, again, plain = (toy.train(encoder, j) for j in (job, job, replace(job, dropout=False)))
    assert list(first.losses) == list(again.losses) != list(plain.losses)
    assert sum("adapter_up.weight" in name for name in first.tensors) == 3
    assert not encoder.stack.model.training


def test_search_takes_a_tuning(target, pool, options, tmp_path):
    found = headstart.search(target, pool, out=tmp_path / "run", tuning="lora", top=1, **options)
    assert "fresh LoRA" in {trial.name for trial in found.trials}


def test_a_missing_extra_names_its_install_command(monkeypatch):
    monkeypatch.setattr("headstart.base.errors.find_spec", lambda _: None)
    with pytest.raises(headstart.HeadstartError, match=r'pip install "\.\[lora\]"'):
        choose_preset("default", "lora")
