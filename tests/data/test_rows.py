"""Samples, folds, overlap and scores."""

from hashlib import blake2b

import numpy as np
import pytest
import toy
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import f1_score, precision_recall_fscore_support

from headstart.data.examples import Examples
from headstart.data.kinds import Classification, Regression
from headstart.data.overlap import Fingerprints
from headstart.data.sampling import stratified_folds, stratified_sample

strata = st.lists(st.integers(0, 4), min_size=6, max_size=60).map(np.array)


def test_a_sample_of_a_sorted_file_keeps_the_shares_and_the_rare_class():
    classes = np.repeat([0, 1, 2], [750, 249, 1])
    counts = np.bincount(classes[stratified_sample(classes, 40, seed=0)])
    assert counts[2] == 1
    assert counts[:2] == pytest.approx([30, 10], abs=1)
    assert set(stratified_sample(classes, 40, 1)) != set(stratified_sample(classes, 40, 0))


@given(strata, st.integers(0, 9))
def test_a_larger_sample_contains_a_smaller(classes, seed):
    small, large = (set(stratified_sample(classes, size, seed)) for size in (5, 6))
    assert small < large
    assert set(classes[list(small)]) == set(classes)


@given(strata, st.integers(0, 9))
def test_folds_share_out_every_class_evenly(classes, seed):
    folds = stratified_folds(classes, np.arange(len(classes)), 3, seed)
    for chosen in [classes >= 0, *(classes == value for value in set(classes))]:
        assert np.ptp(np.bincount(folds[chosen], minlength=3)) <= 1


def test_copies_of_a_text_stay_in_one_fold():
    folds = stratified_folds(np.zeros(20, int), np.arange(20) % 10, 3, seed=0)
    assert folds[:10].tolist() == folds[10:].tolist()


def test_overlap_ignores_case_and_punctuation_and_sees_either_side_of_a_pair():
    long = "the plot was very dull and poor"
    target = Fingerprints.of(toy.examples(["Don't go!", long, "yes", "👍"]))
    singles = Fingerprints.of(toy.examples(["do n't go", "do go", "👎"]))
    pairs = toy.examples([{"text": "a", "text_pair": side} for side in (long.upper(), "yes")])
    assert singles.shared_with(target).tolist() == [True, False, False]
    assert Fingerprints.of(pairs).shared_with(target).tolist() == [True, False]


@given(st.lists(st.tuples(st.sampled_from("abcd"), st.sampled_from("abc")), min_size=1))
def test_f1_agrees_with_scikit_learn(pairs):
    gold, predicted = zip(*pairs, strict=True)
    kind = Classification(("a", "b", "c"))
    assert kind.score(gold, predicted) == pytest.approx(f1_score(gold, predicted, average="macro"))
    table = [[c.precision, c.recall, c.f1, c.rows] for c in kind.per_class(gold, predicted)]
    expected = precision_recall_fscore_support(gold, predicted, zero_division=0)
    assert np.allclose(table, np.transpose(expected))
    only_b = f1_score(gold, predicted, labels=["b"], average="macro", zero_division=0)
    assert Classification(("a", "b", "c"), "b").score(gold, predicted) == pytest.approx(only_b)


def test_a_test_file_may_spell_the_classes_differently():
    assert Classification(("1", "Good")).score(["good", "1.0"], ["Good", "1"]) == 1


def test_spearman_by_hand():
    kind = Regression.fit([1, 2, 3, 4], "t")
    assert kind.score([1, 2, 3, 4], [1, 30, 20, 40]) == pytest.approx(1 - 6 * 2 / (4 * 15))
    assert kind.score([1, 2, 3], [5, 5, 5]) == 0
    rows = Examples(("a", "b"), None, (1.5, 9))
    assert kind.decode(kind.matrix(rows), rows) == pytest.approx([1.5, 4])  # the highest label


@pytest.mark.parametrize(
    "texts",
    [
        ["Gold +2%", "Gold -2%", "Gold 2%", "Gold 2", "Gold $2", "Gold -$2", "Gold €2", "Gold .2"],
        ["up 1.5", "up 15", "up 1/5", "up 1-5", "up -1.5"],
        ["fine 👍", "fine 👎", "fine", "fine :)", "fine :(", "fine :/", "fine ★★", "fine ★"],
        ["C", "C#", "C++", "C-", "a < b", "a > b", "a = b", "a != b"],
        ["黄金-2%", "黄金2%", "黄金+2%"],
    ],
)
def test_signs_symbols_and_emoji_tell_texts_apart(texts):
    assert len(set(Fingerprints.of(toy.examples(texts)).whole)) == len(texts)


@pytest.mark.parametrize(
    "texts",
    [
        ["Gold -2.5%", "gold \N{MINUS SIGN}2.5 %.", "GOLD \N{EN DASH}2 . 5%", "Ｇｏｌｄ －２.５％"],
        ["Covid-19, again", "covid 19 again", "covid - 19 -- again!"],
        ['"Love it" ❤\ufe0f', "`` love it '' ❤", "“Love it”❤"],
    ],
)
def test_spelling_and_punctuation_do_not_tell_texts_apart(texts):
    assert len(set(Fingerprints.of(toy.examples(texts)).whole)) == 1


def test_the_hashes_of_older_files_still_find_their_texts():
    stored = Fingerprints(np.frombuffer(blake2b(b"gold2", digest_size=8).digest(), "<u8")[:, None])
    target = Fingerprints.union([Fingerprints.of(toy.examples(["Gold +2%"]))])
    assert stored.shared_with(target).tolist() == [True]
    new = Fingerprints.of(toy.examples(["Gold 2", "Gold -2%", "gold +2 %"]))
    assert new.shared_with(target).tolist() == [False, False, True]
