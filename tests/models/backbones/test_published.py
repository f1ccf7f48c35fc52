"""Published models, against what transformers gives for them."""

import numpy as np
import pytest
import torch
import toy
from published_models import build, own_outputs

from headstart.data.examples import Examples
from headstart.data.kinds import Answering, Classification, Regression, Tagging
from headstart.models.backbones.building import network_for
from headstart.models.backbones.published import own_head_of
from headstart.models.encoding.deberta import DebertaStack
from headstart.models.encoding.stacks import PaddedStack
from headstart.models.own_head import OwnHead
from headstart.models.recipe import FROZEN, UPPER_LAYERS, WORD_ENDS, Architecture, Asking

FAMILIES = ["deberta-v2", "bert", "roberta", "distilbert", "electra"]
TEXTS = ("the soup was great", "so dull", "a very poor film and a very awful plot with this actor")
HYPOTHESES = ("this is pos.", "this example is very neg.")
TWO, FROZEN_LAYERS = Classification(("neg", "pos")), Architecture(FROZEN, 0, 0, UPPER_LAYERS)


def answers(folder, kind, asking, texts, pairs=None, architecture=FROZEN_LAYERS):
    encoder = toy.load_encoder(folder, max_length=48)
    network = network_for(encoder, architecture, kind, None, asking)
    network.set_head(own_head_of(network, asking), np.empty(0))
    return network.outputs(Examples(texts, pairs, (None,) * len(texts)))


def entailing(logits):
    return logits[..., 1] - (logits[..., 0] + logits[..., 2]) / 2


def test_the_packed_deberta_gives_its_own_states_at_any_distance(tmp_path):
    encoder = toy.load_encoder(build(tmp_path, "nli"))
    tokens = encoder.tokenize(Examples((*TEXTS, " ".join(TEXTS * 4)), None, (None,) * 4))
    (batch,) = encoder.batches(tokens)
    assert isinstance(encoder.stack, DebertaStack) and max(batch.lengths) > 64
    theirs = PaddedStack(encoder.stack.model).states(batch)
    for ours, expected in zip(encoder.stack.states(batch), theirs, strict=True):
        torch.testing.assert_close(ours, expected, atol=1e-4, rtol=0)


@pytest.mark.parametrize("family", FAMILIES)
def test_one_hypothesis_gets_the_models_own_verdict_and_a_blank_gets_none(tmp_path, family):
    folder = build(tmp_path, "nli", family)
    found = answers(folder, TWO, Asking(("", HYPOTHESES[1])), TEXTS)
    logits = torch.cat([own_outputs(folder, text, HYPOTHESES[1])[0].logits for text in TEXTS])
    np.testing.assert_allclose(found[:, 1], entailing(logits), atol=1e-4)
    assert not found[:, 0].any()


@pytest.mark.parametrize("family", FAMILIES)
def test_hypotheses_that_share_a_text_do_not_depend_on_order_or_on_other_rows(tmp_path, family):
    folder = build(tmp_path, "nli", family)
    found = answers(folder, TWO, Asking(HYPOTHESES), TEXTS)
    turned = answers(folder, TWO, Asking(HYPOTHESES[::-1]), TEXTS[1:2])
    np.testing.assert_allclose(found[1], turned[0, ::-1], atol=1e-4)
    assert np.abs(found[:, 0] - found[:, 1]).min() > 1e-3
    # The text attends to two copies of a hypothesis exactly as it does to one.
    twice = answers(folder, TWO, Asking(HYPOTHESES[:1] * 2), TEXTS)
    logits = torch.cat([own_outputs(folder, text, HYPOTHESES[0])[0].logits for text in TEXTS])
    np.testing.assert_allclose(twice.T, [entailing(logits)] * 2, atol=1e-4)


def test_a_batch_keeps_to_its_tokens_with_the_hypotheses_counted(tmp_path, monkeypatch):
    sizes, states = [], DebertaStack.states
    monkeypatch.setattr(
        DebertaStack, "states", lambda stack, b: sizes.append(b.mask.numel()) or states(stack, b)
    )
    many = Classification(tuple(f"topic {n}" for n in range(20)))
    answers(build(tmp_path, "nli"), many, Asking(HYPOTHESES * 10), TEXTS[:1] * 60)
    assert 512 < max(sizes) <= 1024


@pytest.mark.parametrize("swapped", [False, True])
def test_a_pair_is_read_as_one_in_the_order_asked(tmp_path, swapped):
    folder = build(tmp_path, "similarity", "bert")
    found = answers(folder, Regression(0, 1), Asking(swapped=swapped), TEXTS[:1], TEXTS[2:])
    sides = (TEXTS[2], TEXTS[0]) if swapped else (TEXTS[0], TEXTS[2])
    np.testing.assert_allclose(found, own_outputs(folder, *sides)[0].logits, atol=1e-4)


def test_a_taggers_and_a_readers_own_heads_score_each_word(tmp_path):
    plain, tagger = Architecture(FROZEN, 0, 0), build(tmp_path / "t", "tagger", "bert")
    found = answers(tagger, Tagging(("FOOD", "person"), "IOB2"), Asking(), TEXTS[:1], None, plain)
    np.testing.assert_allclose(found, own_outputs(tagger, TEXTS[0])[0].logits[0, 1:-1], atol=1e-4)

    reader, ends = (
        build(tmp_path / "r", "reader", "distilbert"),
        Architecture(FROZEN, 0, 0, WORD_ENDS),
    )
    found = answers(reader, Answering(True, 5), Asking(), ("that is",), ("foods is sports",), ends)
    theirs, inputs = own_outputs(reader, "that is", "foods is sports")
    both = torch.stack([theirs.start_logits[0], theirs.end_logits[0]], dim=1).numpy()
    assert inputs.word_ids()[4:-1] == [0, 0, 1, 2, 2]
    expected = np.column_stack([both[[4, 6, 7], 0], both[[5, 6, 8], 1]]) - both[0]
    np.testing.assert_allclose(found, expected, atol=1e-4)


def test_classes_match_by_their_other_names():
    head = OwnHead("entailment", ("contradiction", "entailment", "neutral"))
    found = head.matching(["SUPPORTS", "not_enough_info", "refutes", "other"])
    assert found.tolist() == [[0, 1, 0], [0, 0, 1], [1, 0, 0], [0, 0, 0]]
