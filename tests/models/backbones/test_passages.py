from itertools import chain

import numpy as np
import pytest
import torch
import toy
from hypothesis import given
from hypothesis import strategies as st
from transformers import AutoModel

from headstart.data.examples import Examples
from headstart.data.kinds import Classification, Tagging
from headstart.models.backbones.building import network_for
from headstart.models.recipe import FROZEN, UPPER_LAYERS, Architecture, Passages

ARCHITECTURE = Architecture(FROZEN, 0, 0, UPPER_LAYERS)


@pytest.fixture(scope="module")
def prompted(tiny):
    return toy.load_encoder(tiny, prompt="this is ", max_length=20)


def passages_of(encoder, texts, whole, size):
    """Gives each text's passages as words, after checking what frames them."""
    network = network_for(
        encoder, ARCHITECTURE, Classification(("a", "b")), Passages(1, False, whole, size)
    )
    windows = network.windows(Examples(tuple(texts), None, (None,) * len(texts)))
    found = [[] for _ in texts]
    for row, ids in zip(
        windows.row, np.split(windows.tokens.ids, windows.tokens.starts[1:]), strict=True
    ):
        tokens = encoder.tokenizer.convert_ids_to_tokens(ids.tolist())
        assert [*tokens[:3], tokens[-1]] == ["[CLS]", "this", "is", "[SEP]"]
        found[row].append(tokens[3:-1])
    return found


@given(
    st.lists(st.lists(st.sampled_from([*toy.FOODS, "."]), max_size=70), min_size=1, max_size=4),
    st.integers(1, 30),
    st.integers(1, 30),
)
def test_every_token_is_read_once_in_a_passage_that_fits(prompted, texts, whole, size):
    found = passages_of(prompted, [" ".join(text) for text in texts], whole, size)
    assert [[*chain(*own)] for own in found] == texts
    assert max(len(passage) for own in found for passage in own) <= 16
    assert all(
        len(own) == 1 for own, text in zip(found, texts, strict=True) if len(text) <= min(whole, 16)
    )


def test_a_long_text_is_cut_between_its_sentences(prompted):
    text = "soup . cake rice . bread . salad soup cake rice . goal"
    by_sentence, by_five = (passages_of(prompted, [text], 8, size)[0] for size in (1, 5))
    assert list(map(" ".join, by_sentence)) == [
        "soup .",
        "cake rice .",
        "bread .",
        "salad soup cake rice .",
        "goal",
    ]
    assert list(map(" ".join, by_five)) == [
        "soup . cake rice .",
        "bread . salad soup cake rice .",
        "goal",
    ]


def test_a_words_vector_is_the_mean_of_its_pieces_in_the_upper_layers(encoder, tiny):
    rows = Examples(("the cakes was soups",), None, (None,))
    network = network_for(encoder, ARCHITECTURE, Tagging(("FOOD",), "IOB2"), None)
    inputs = encoder.tokenizer(rows.texts[0], return_tensors="pt")
    with torch.no_grad():
        layers = AutoModel.from_pretrained(tiny)(**inputs, output_hidden_states=True).hidden_states
    states = torch.cat(layers[2:], dim=-1)[0].numpy()
    expected = [states[pieces].mean(axis=0) for pieces in ([1], [2, 3], [4], [5, 6])]
    np.testing.assert_allclose(network.vectors(network.windows(rows)), expected, atol=1e-5)
