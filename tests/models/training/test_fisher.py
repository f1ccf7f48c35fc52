from collections import defaultdict
from dataclasses import replace

import numpy as np
import pytest
import torch
import toy
from torch.nn import functional

from headstart.data.dataset import Data
from headstart.data.loading import load_task
from headstart.models.presets import with_tuning
from headstart.models.recipe import Recipe
from headstart.models.training.fisher import fisher
from headstart.models.training.network import Network
from headstart.runtime.jobs import target_job

TASKS = {
    "classification": toy.reviews(12),
    "tagging": toy.sentences(12),
    "qa": toy.questions(12, unanswerable=0.3),
    "multilabel": toy.label_sets(12),
}


def trained(encoder, name, tuning):
    task = load_task(Data(TASKS[name]))
    job = target_job(
        encoder.spec, with_tuning(Recipe(), tuning), task.rows, task.describe(task.rows), 0
    )
    job = replace(job, schedule=replace(job.schedule, epochs=2))
    network = Network(encoder, job.architecture, job.kind)
    network.start_from(toy.train(encoder, job))
    return network, task.rows


def ours(network, rows):
    return fisher(network, *network.objective.training_windows(network.encoder, rows), lambda: None)


def log_likelihood(network, row, inputs, states, kept):
    wanted, name = torch.as_tensor(network.kind.matrix(row)), network.kind.name
    if name in ("classification", "multilabel"):
        kept["pooled"] = states.mean(dim=0)
        logits = network.head(kept["pooled"])
        if name == "multilabel":
            return functional.logsigmoid((2 * wanted[0] - 1) * logits).sum()
        return logits.log_softmax(dim=0) @ wanted[0]
    starts = network.kind.words(row.last_texts[0])[:, 0]
    words = states[[inputs.char_to_token(0, int(s), int(name == "qa")) for s in starts]]
    if name == "tagging":
        return (network.head(words).log_softmax(dim=1) * wanted).sum()
    logits = torch.cat([torch.zeros(1, 2), network.head(words - states[0])])
    return (logits.log_softmax(dim=0) * torch.cat([1 - wanted.sum(0, True), wanted])).sum() / 2


def plain_loop(network, rows):
    """One example at a time through transformers' own forward pass."""
    model, sums, kept = network.tuning.stack.model, defaultdict(float), {}
    weights = network.tuning.fisher_parameters()
    for parameter in (*weights.values(), model.get_input_embeddings().weight):
        parameter.requires_grad_(True)
    for index, layer in enumerate(model.encoder.layer):
        if adapter := network.tuning.adapters.get(index):
            layer.output.LayerNorm.register_forward_hook(
                lambda norm, given, output, adapter=adapter: norm.forward(
                    given[0] + adapter(output)
                )
            )
        layer.output.register_forward_hook(
            lambda _, __, output, name=f"layer.{index}": kept.update({name: output})
        )
        if model.config.model_type == "bert":
            layer.attention.output.dense.register_forward_pre_hook(
                lambda _, given, name=f"attention.{index}": kept.update({name: given[0]})
            )
    for row in (rows.take([index]) for index in range(len(rows))):
        inputs = network.encoder.tokenizer(row.texts, row.pairs, return_tensors="pt")
        total = log_likelihood(network, row, inputs, model(**inputs).last_hidden_state[0], kept)
        tensors = {**weights, **kept}
        for name, gradient in zip(
            tensors, torch.autograd.grad(total, [*tensors.values()]), strict=True
        ):
            squares = gradient.square()[0].mean(dim=0) if gradient.ndim == 3 else gradient.square()
            sums[name] += squares.flatten().numpy() / len(rows)
    return sums


@pytest.mark.parametrize(
    ("name", "tuning", "family"),
    [
        *((name, "adapter", "bert") for name in TASKS),
        ("qa", "full", "bert"),
        ("classification", "frozen", "bert"),
        ("tagging", "lora", "bert"),
        ("classification", "adapter", "electra"),
    ],
)
def test_every_component_agrees_with_a_plain_autograd_loop(tmp_path, name, tuning, family):
    network, rows = trained(toy.load_encoder(toy.build_encoder(tmp_path, family)), name, tuning)
    found, expected = ours(network, rows), plain_loop(network, rows)
    expected = {
        component: squares for component, squares in expected.items() if squares.max() > 1e-14
    }
    assert set(found) == set(expected)
    assert not any("key.bias" in component for component in found)
    assert ("pooled" in found) == (name in ("classification", "multilabel"))
    for component, values in expected.items():
        np.testing.assert_allclose(found[component], values, rtol=2e-3, atol=1e-4 * values.max())


def test_the_batch_size_changes_nothing(encoder, monkeypatch):
    network, rows = trained(encoder, "tagging", "frozen")
    together = ours(network, rows)
    monkeypatch.setattr(encoder, "token_budget", 1)
    for component, values in ours(network, rows).items():
        np.testing.assert_allclose(together[component], values, rtol=1e-3, atol=1e-4 * values.max())
