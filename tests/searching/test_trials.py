"""Choosing among candidates, on made-up labels and with no model."""

from types import SimpleNamespace

import numpy as np
import pytest

from headstart import HeadstartError
from headstart.base.cost import Cost
from headstart.data.examples import Examples
from headstart.data.kinds import Classification
from headstart.display.progress import Messages
from headstart.models.training.trained import TrainingFailed
from headstart.ranking.selectors.gain_model import GainPrior
from headstart.searching.budget import Clock
from headstart.searching.candidates import Candidate
from headstart.searching.diagnosis.estimate import estimate
from headstart.searching.fitting.fitter import Scored
from headstart.searching.trials import Trials

KIND = Classification(("a", "b"))


def tried(accuracies, priors=None, rows=90, seed=0, every_round=False):
    """The first, and "frozen", have no source. An accuracy of None fails; a list is by round."""
    rng, gold = np.random.default_rng(seed), np.array(KIND.classes * (rows // 2))
    rounds = np.array_split(np.arange(rows), 3)

    def one(name, number):
        if accuracies[name] is None:
            return TrainingFailed("out of memory")
        held = gold[rounds[number]]
        right = rng.random(len(held)) < np.broadcast_to(accuracies[name], 3)[number]
        return Scored(np.where(right, held, np.where(held == "a", "b", "a")).tolist(), Cost())

    fitter = SimpleNamespace(
        problem=SimpleNamespace(
            kind=KIND, train=Examples(("",) * rows, None, tuple(gold.tolist()))
        ),
        rounds=rounds,
        groups=np.arange(rows),
        clock=Clock(None),
        messages=Messages(quiet=True),
        score=lambda running, number: [one(c.name, number) for c in running],
    )
    (plain, *sources), trials = accuracies, Trials(fitter)
    others = [
        Candidate(n, (), (priors or {}).get(n, GainPrior(0, 0.05)), (n,) * (n != "frozen"))
        for n in sources
    ]
    trials.run([Candidate(plain, ()), *others], every_round=every_round)
    return trials


def test_a_measured_lead_is_weighed_against_the_prior_by_their_variances():
    trials = tried(
        {"plain": 0.7, "a": 0.8}, {"a": GainPrior(-0.02, 0.04)}, rows=300, every_round=True
    )
    lead, noise = trials.score("a") - trials.score("plain"), (0.7 * 0.3 + 0.8 * 0.2) / 300
    weight = 0.04**2 / (0.04**2 + noise)
    assert trials.gain("a", "plain").expected == pytest.approx(
        -0.02 + weight * (lead + 0.02), abs=0.012
    )
    assert trials.gain("plain", "a").expected == pytest.approx(-trials.gain("a", "plain").expected)


def test_a_narrow_prior_gives_way_to_a_lead_far_beyond_it():
    trials = tried({"plain": 0.05, "reader": 0.9}, {"reader": GainPrior(0.1, 0.05)}, rows=30)
    gain, lead = trials.gain("reader", "plain"), trials.score("reader", 1) - trials.score("plain")
    assert len(trials.scored["plain"]) == 1 and lead > 0.7 and gain.low > 0.25


def test_only_those_that_may_still_win_run_again_and_the_winner_runs_every_round():
    accuracies = {"plain": 0.7, "good": 0.95, "bad": 0.3}
    trials = tried(accuracies, rows=600)
    assert trials.ranked() == ["good", "plain", "bad"]
    assert [len(trials.round_scores(name)) for name in trials.ranked()] == [3, 1, 1]
    assert {len(rounds) for rounds in tried(accuracies, every_round=True).scored.values()} == {3}


def test_later_rounds_decide_between_sources_after_no_transfer_was_dropped():
    trials = tried({"plain": 0.3, "lucky": [1, 0.6, 0.6], "steady": [1, 0.95, 0.95]}, rows=300)
    assert len(trials.scored["plain"]) == 1
    assert trials.ranked() == ["steady", "lucky", "plain"]
    assert trials.baseline() == "plain"


def test_one_that_was_dropped_never_wins():
    priors, dropped = {"unknown": GainPrior(0, 0.2), "known": GainPrior(0.03, 0.02)}, 0
    for seed in range(10):
        trials = tried(dict.fromkeys(["plain", *priors], 0.7), priors, seed=seed)
        dropped += any(len(rounds) < 3 for rounds in trials.scored.values())
        assert len(trials.scored[trials.ranked()[0]]) == 3
    assert dropped >= 5


def test_a_perfect_first_round_does_not_bring_a_dropped_one_back():
    trials = tried({"plain": [1, 0.8, 0.8], "frozen": 1}, {"frozen": GainPrior(-0.1, 0.01)})
    assert (trials.score("frozen"), trials.ranked()) == (1, ["plain", "frozen"])


def test_no_source_is_chosen_where_no_transfer_made_no_mistake():
    assert tried({"plain": 1, "a": 1}, {"a": GainPrior(0.5, 0.01)}).ranked()[0] == "plain"


def test_a_failure_leaves_the_others_and_is_an_error_only_if_there_are_none():
    trials = tried({"plain": None, "a": 0.8})
    assert (trials.ranked(), trials.failures) == (["a"], {"plain": "out of memory"})
    with pytest.raises(HeadstartError, match="out of memory"):
        tried({"plain": None})


def test_the_estimate_of_the_luckiest_of_equal_candidates_is_not_its_lucky_score():
    """All six are right on 70% of rows, so 70 is the score to expect of any."""
    lucky, estimates, names = [], [], "uvwxyz"
    for seed in range(20):
        priors = dict.fromkeys(names, GainPrior(0, 0.02))
        trials = tried(dict.fromkeys(names, 0.7), priors, seed=seed, every_round=True)
        winner, fitter = trials.ranked()[0], trials.fitter
        predicted = [label for scored in trials.scored[winner] for label in scored.labels]
        lucky.append(trials.score(winner))
        given = (KIND, fitter.problem.train.labels, predicted, fitter.groups)
        estimates.append(estimate(*given, shift=-trials.luck(winner)))
    assert np.mean(lucky) > 0.74
    assert np.mean([found.score for found in estimates]) == pytest.approx(0.7, abs=0.02)
    assert np.mean([found.low < 0.7 < found.high for found in estimates]) > 0.8


def test_a_lead_far_beyond_the_prior_is_not_taken_for_luck():
    assert tried({"plain": 0.5, "a": 0.95}, every_round=True).luck("a") == 0
