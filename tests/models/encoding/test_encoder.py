import shutil
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
import toy
from transformers import AutoModel, AutoTokenizer

from headstart import HeadstartError
from headstart.models.encoding import devices, stacks
from headstart.models.encoding.batches import Batch
from headstart.models.encoding.tokens import Tokens
from headstart.models.training.tunings import Adapter
from headstart.profiles.embedding import embed

SINGLES = toy.examples([*toy.reviews(150), {"text": "film " * 200}])
PAIRS = toy.examples([{"text": row["text"], "text_pair": "so dull"} for row in toy.topics(9)])


def one_by_one(folder, rows, length):
    """Last-layer states from transformers alone, with no batching."""
    tokenizer, model = AutoTokenizer.from_pretrained(folder), AutoModel.from_pretrained(folder)
    for index, text in enumerate(rows.texts):
        pair = rows.pairs and rows.pairs[index]
        inputs = tokenizer(text, pair, truncation=True, max_length=length, return_tensors="pt")
        if getattr(model.config, "type_vocab_size", 0) < 2:
            inputs.pop("token_type_ids", None)
        yield model(**inputs).last_hidden_state[0].detach().numpy()


@pytest.mark.parametrize("family", ["bert", "roberta", "distilbert", "mpnet", "electra"])
def test_vectors_equal_those_of_transformers(tmp_path, family):
    encoder = toy.load_encoder(toy.build_encoder(tmp_path, family))
    packed = isinstance(encoder.stack, stacks.PackedStack)
    assert packed == (family in ("bert", "roberta", "distilbert"))
    for rows, found in zip([SINGLES, PAIRS], embed(encoder, [SINGLES, PAIRS], 2), strict=True):
        expected = [
            states.mean(axis=0) for states in one_by_one(tmp_path, rows, encoder.max_length)
        ]
        np.testing.assert_allclose(found["textemb"], expected, atol=1e-5)


def test_the_number_of_threads_changes_no_bit(encoder):
    one, three = (next(embed(encoder, [SINGLES], threads))["semb"] for threads in (1, 3))
    assert np.array_equal(one, three)


def test_bfloat16_keeps_the_direction(encoder, tiny):
    narrow = toy.load_encoder(tiny, precision="bfloat16")
    exact, rounded = (next(embed(e, [PAIRS], 1))["semb"] for e in (encoder, narrow))
    assert not np.array_equal(exact, rounded)
    assert (exact * rounded).sum(axis=1).min() > 0.995


@pytest.mark.parametrize(
    ("flags", "dtype"),
    [({"avx2": True}, torch.float32), ({"amx_bf16": True}, torch.bfloat16)],
)
def test_bfloat16_is_chosen_only_with_its_instructions(monkeypatch, flags, dtype):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: flags, raising=False)
    assert devices.choose_dtype(torch.device("cpu"), "auto") == dtype


def test_batches_keep_to_the_budget_and_hold_every_row_once(encoder):
    tokens = encoder.tokenize(SINGLES)
    groups = tokens.by_budget(100)
    assert sorted(np.concatenate(groups)) == list(range(len(SINGLES)))
    assert all(len(rows) * tokens.lengths[rows].max() <= 100 for rows in groups)


@pytest.mark.parametrize("threads", [1, 3])
def test_few_rows_make_the_same_several_batches_for_any_cores(encoder, threads):
    ids = np.ones(1000, np.int32)
    tokens = Tokens(ids, 0 * ids, np.full(40, 25))
    (sizes,) = encoder.map_batches([tokens], lambda _, batch: len(batch.rows), threads)
    assert sizes == [10] * 4


def test_the_gpus_attention_equals_the_cpus(encoder):
    batch = Batch(encoder.tokenize(SINGLES), range(12), encoder.device)
    parts = torch.randn(3, len(batch.ids), 4, 8, generator=torch.Generator().manual_seed(0))
    torch.testing.assert_close(
        stacks.attend_padded(*parts, batch, 0.0), stacks.attend_by_length(*parts, batch, 0.0)
    )


def test_adapters_act_alike_on_both_stacks(encoder, tiny):
    adapter, batch = Adapter(32, 4), Batch(encoder.tokenize(PAIRS), range(9), encoder.device)
    torch.nn.init.normal_(adapter.up.weight)
    packed, padded = encoder.stack, stacks.PaddedStack(AutoModel.from_pretrained(tiny))
    adapted = packed.states(batch, {1: adapter})[-1]
    torch.testing.assert_close(adapted, padded.states(batch, {1: adapter})[-1], atol=1e-5, rtol=0)
    assert not torch.allclose(adapted, padded.states(batch)[-1], atol=1e-3)


def test_a_pass_is_not_touched_by_the_adapters_of_another_threads_pass(encoder, tiny):
    padded = stacks.PaddedStack(AutoModel.from_pretrained(tiny))
    batch, meanwhile = Batch(encoder.tokenize(PAIRS), range(9), encoder.device), []
    plain, main = padded.states(batch)[-1], threading.current_thread()

    def adapter(hidden):
        if threading.current_thread() is main:
            with ThreadPoolExecutor(1) as other:
                meanwhile.extend(other.submit(padded.states, batch).result())
        return hidden.flip(-1)

    assert not torch.allclose(padded.states(batch, {1: adapter})[-1], plain, atol=1e-3)
    torch.testing.assert_close(meanwhile[-1], plain)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda folder: (folder / "config.json").unlink(), "no config.json"),
        (lambda folder: (folder / "model.safetensors").write_bytes(b"cut"), "Cannot load"),
        (lambda folder: [p.unlink() for p in folder.glob("tokenizer*")], "tokenizer"),
    ],
)
def test_a_broken_model_folder_gets_a_message(tiny, tmp_path, damage, message):
    folder = shutil.copytree(tiny, tmp_path / "model")
    damage(folder)
    with pytest.raises(HeadstartError, match=message):
        toy.load_encoder(folder)


@pytest.mark.parametrize("stack", [stacks.stack_for, stacks.PaddedStack])
def test_dropout_on_mps_does_without_torchs_attention_kernel(tiny, stack, monkeypatch):
    """On the CPU, passing for MPS. With next to no dropout, the states must be the usual ones."""
    rates = {"hidden_dropout_prob": 1e-12, "attention_probs_dropout_prob": 1e-12}
    running = stack(AutoModel.from_pretrained(tiny, **rates))
    batch = Batch(toy.load_encoder(tiny).tokenize(PAIRS), range(9), torch.device("cpu"))
    expected = running.states(batch)[-1]
    monkeypatch.setattr(torch.Tensor, "is_mps", True, raising=False)
    monkeypatch.setattr(torch.Tensor, "is_cpu", False, raising=False)
    monkeypatch.delattr(torch.nn.functional, "scaled_dot_product_attention")
    running.set_dropout(True)
    torch.testing.assert_close(running.states(batch)[-1], expected, atol=1e-5, rtol=0)
