from dataclasses import fields, is_dataclass, replace
from pathlib import Path

import numpy as np
import pytest
import toy

from headstart.data.examples import Examples
from headstart.data.kinds import Classification, Tagging
from headstart.display.progress import Messages
from headstart.models.encoding import encoder as encoders
from headstart.models.encoding.checkpoint import Checkpoint, find_checkpoint
from headstart.models.encoding.spec import EncoderSpec
from headstart.models.recipe import Recipe
from headstart.runtime.hardware import Hardware
from headstart.runtime.jobs import OUTPUTS, ApplyJob, source_job, target_job
from headstart.runtime.scheduler import Scheduler

ROWS, KIND = Examples(("a", "b"), ("c", "d"), ("neg", "pos")), Classification(("neg", "pos"))
SPEC = EncoderSpec(Checkpoint("name", "revision", Path("folder")))
SOURCE = source_job(SPEC, Recipe(), ROWS, KIND)
TRAINING = replace(target_job(SPEC, Recipe(), ROWS, KIND, 0), start=SOURCE)
APPLYING = ApplyJob(TRAINING, ROWS, kind=KIND)


def variants(value, path=()):
    """A copy for each field at any depth, with that field alone changed; and the field's path."""
    if is_dataclass(value):
        for field in fields(value):
            for where, other in variants(getattr(value, field.name), (*path, field.name)):
                yield where, replace(value, **{field.name: other})
    elif isinstance(value, tuple):
        yield path, value[::-1] or ("more",)
    elif isinstance(value, str | Path):
        yield path, type(value)(f"{value}2")
    else:
        yield path, not value if isinstance(value, bool) else (value or 0) + 1


@pytest.mark.parametrize("job", [TRAINING, APPLYING], ids=["training", "applying"])
def test_every_field_changes_the_key_except_deadlines_groups_and_where_the_encoder_lies(job):
    keys = {path: other.cache_identity for path, other in variants(job)}
    assert {path[0] for path in keys} == {field.name for field in fields(job)}
    same = {path for path, key in keys.items() if key == job.cache_identity}
    moved = {("checkpoint", "name"), ("checkpoint", "folder")}
    assert same == {
        path
        for path in keys
        if path[-1] in ("deadline", "groups", "originals") or path[-2:] in moved
    }
    assert len(set(keys.values())) == len(keys) - len(same) + 1


def test_kinds_with_the_same_classes_have_different_keys():
    assert replace(SOURCE, kind=Tagging(KIND.classes, None)).cache_identity != SOURCE.cache_identity


def test_a_model_and_the_job_that_trains_it_give_one_key(encoder):
    job = replace(SOURCE, encoder=encoder.spec)
    with Scheduler(Hardware("cpu", 1), Messages(quiet=True)) as scheduler:
        model = scheduler.train(job)
    assert ApplyJob(model, ROWS).cache_identity == ApplyJob(job, ROWS).cache_identity


def test_one_worker_serves_several_encoders_and_keeps_the_last_ones(tmp_path, monkeypatch):
    monkeypatch.setattr("headstart.runtime.worker.KEPT_ENCODERS", 2)
    rows, loaded, real = toy.examples(toy.reviews(10)), [], encoders.Encoder
    folders = {name: toy.build_encoder(tmp_path / name, seed=n) for n, name in enumerate("abc")}
    specs = {name: EncoderSpec(find_checkpoint(path), "float32") for name, path in folders.items()}
    jobs = {name: target_job(spec, Recipe(), rows, KIND, 0) for name, spec in specs.items()}
    expected = {name: toy.outputs(real(specs[name], "cpu"), jobs[name], rows) for name in jobs}
    assert not np.allclose(expected["a"], expected["b"], atol=1e-3)

    def counting(spec, device):
        loaded.append(spec.checkpoint.folder.name)
        return real(spec, device)

    monkeypatch.setattr(encoders, "Encoder", counting)
    with Scheduler(Hardware("cpu", 1), Messages(quiet=True)) as scheduler:
        for name in "abacab":
            found = scheduler.run(ApplyJob(jobs[name], rows)).arrays[OUTPUTS]
            np.testing.assert_array_equal(found, expected[name])
    assert loaded == ["a", "b", "c", "b"]
