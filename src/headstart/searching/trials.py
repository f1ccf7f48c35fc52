"""Scoring candidates on held-out rows, and what their scores and priors say together."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import fmean

import numpy as np

from headstart.base.arrays import Array
from headstart.base.errors import HeadstartError
from headstart.data.examples import Label
from headstart.models.training.trained import TrainingFailed
from headstart.ranking.selectors.gain import Gain
from headstart.searching.candidates import Candidate
from headstart.searching.diagnosis.estimate import resampled_scores
from headstart.searching.explanation import Standing
from headstart.searching.fitting.fitter import Fitter, Scored

FINISHED = "every candidate that could still win had been scored on all the held-out rows"
OUT_OF_TIME = "the budget allowed no more trials"
NO_LABELS = "there are no labels to run trials on"
#: A candidate runs a further round only with this chance of beating the leader.
_LEAST_CHANCE = 0.2
#: Two models that agree on every row may still differ in about this many decisions.
_UNSEEN_DIFFERENCES = 1.5
#: A lead of more deviations than this owes little to luck.
_CLOSE = 2.5
#: What a candidate must gain for each doubling of its time.
_PRICE_OF_TIME = 0.002


def failed(cause: object) -> HeadstartError:
    return HeadstartError(
        f"Training failed: {cause}. Try fewer --workers, a smaller --max-length or a larger budget."
    )


@dataclass
class Trials:
    """`scored` holds each candidate's rounds so far. Those in `failures` cannot be chosen."""

    fitter: Fitter
    candidates: dict[str, Candidate] = field(default_factory=dict)
    scored: dict[str, list[Scored]] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)
    standings: list[Standing] = field(default_factory=list)
    stopped: str = NO_LABELS
    _dropped: set[str] = field(default_factory=set, init=False)
    _resampled: dict[tuple[str, int], Array] = field(default_factory=dict, init=False)

    def run(self, candidates: Sequence[Candidate], *, every_round: bool) -> None:
        """After the first round, only those that may still win go on, unless `every_round`."""
        self.candidates |= {candidate.name: candidate for candidate in candidates}
        self.scored |= {candidate.name: [] for candidate in candidates}
        for number in range(len(self.fitter.rounds)):
            running = [c for c in candidates if len(self.scored[c.name]) == number]
            if number and not every_round:
                leader = self.ranked()[0]
                self._dropped |= {c.name for c in running if not self._may_beat(c.name, leader)}
                running = [c for c in running if c.name not in self._dropped]
            running = self._in_time([c for c in running if c.name not in self.failures], number)
            for candidate, found in zip(running, self.fitter.score(running, number), strict=True):
                if isinstance(found, TrainingFailed):
                    self.fitter.messages.warn(f"Training failed for {candidate.name}: {found}.")
                    self.failures[candidate.name] = str(found)
                else:
                    self.scored[candidate.name].append(found)
            if running:
                self._record_standing()

    def ranked(self) -> list[str]:
        """Best first; of equals, the earlier. No transfer leads if it has made no mistake."""
        alive = [name for name in self.candidates if name not in self.failures]
        if not alive:
            raise failed(next(iter(self.failures.values())))
        return self._by_merit(alive)

    def _by_merit(self, names: Sequence[str]) -> list[str]:
        # Against one that was dropped early, the others' later rounds would count for nothing; and
        # against one with a vague prior, so would their priors.
        reference = min(
            names, key=lambda name: (-len(self.scored[name]), self.candidates[name].prior.variance)
        )

        def merit(name: str) -> tuple[bool, bool, float]:
            perfect = self.candidates[name].is_plain and self.score(name) == 1
            price = _PRICE_OF_TIME * math.log2(self.candidates[name].slowness)
            return name not in self._dropped, perfect, self.gain(name, reference).expected - price

        return sorted(names, key=merit, reverse=True)

    def baseline(self) -> str | None:
        """The best single model without a source."""
        plain = [n for n, own in self.candidates.items() if own.is_plain and n not in self.failures]
        return self._by_merit(plain)[0] if plain else None

    def shared_rounds(self, *names: str) -> int:
        return min(len(self.scored[name]) for name in names)

    def score(self, name: str, rounds: int | None = None) -> float | None:
        """Score a candidate's first `rounds`, by default all that it has run."""
        gold, predicted = self._labels(name, slice(rounds))
        return self.fitter.problem.kind.score(gold, predicted) if gold else None

    def texts_a_second(self, name: str) -> float | None:
        seconds = [scored.seconds_a_row for scored in self.scored[name] if scored.seconds_a_row]
        return 1 / fmean(seconds) if seconds else None

    def round_scores(self, name: str) -> list[float]:
        rounds = (slice(number, number + 1) for number in range(len(self.scored[name])))
        return [self.fitter.problem.kind.score(*self._labels(name, one)) for one in rounds]

    def gain(self, name: str, over: str) -> Gain:
        """Weigh the priors' difference against the one measured on the same rows."""
        ours, theirs = self.candidates[name].prior, self.candidates[over].prior
        mean, variance = ours.mean - theirs.mean, (ours.variance + theirs.variance) * (name != over)
        if variance and (rounds := self.shared_rounds(name, over)):
            noise, surprise = self.noise(name, over, rounds), self._lead(name, over) - mean
            # A lead far beyond what the prior allows shows that it was too narrow for this target.
            variance = max(variance, (surprise / _CLOSE) ** 2 - noise)
            weight = variance / (variance + noise)
            mean += weight * surprise
            variance *= 1 - weight
        return Gain.of(mean, variance)

    def noise(self, name: str, other: str, rounds: int) -> float:
        """Give the variance of the difference of two candidates' scores on their first `rounds`."""
        kind, positions = self.fitter.problem.kind, np.concatenate(self.fitter.rounds[:rounds])
        for own in (name, other):
            gold, predicted = self._labels(own, slice(rounds))
            if (own, rounds) not in self._resampled:
                groups = self.fitter.groups[positions]
                self._resampled[own, rounds] = resampled_scores(kind, gold, predicted, groups)
        difference = self._resampled[name, rounds] - self._resampled[other, rounds]
        return float(difference.var()) + (_UNSEEN_DIFFERENCES / kind.decisions(gold)) ** 2

    def luck(self, winner: str) -> float:
        """Say how far its lead over its close rivals exceeds the one to expect of it."""
        rounds, excess = len(self.scored[winner]), [0.0]
        for rival in self.candidates:
            if rival != winner and len(self.scored[rival]) == rounds > 0:
                lead = self._lead(winner, rival)
                if lead**2 <= _CLOSE**2 * self.noise(winner, rival, rounds):
                    excess.append(lead - self.gain(winner, rival).expected)
        return fmean(excess)

    def _lead(self, name: str, over: str) -> float:
        rounds = self.shared_rounds(name, over)
        return (self.score(name, rounds) or 0) - (self.score(over, rounds) or 0)

    def _labels(self, name: str, rounds: slice) -> tuple[list[Label], list[Label]]:
        """Give the true labels and a candidate's, for those of these rounds that it has run."""
        both = list(zip(self.fitter.rounds, self.scored[name], strict=False))[rounds]
        labels = self.fitter.problem.train.labels
        gold = [labels[row] for positions, _ in both for row in positions]
        return gold, [label for _, scored in both for label in scored.labels]

    def _may_beat(self, name: str, leader: str) -> bool:
        return name == leader or self.gain(name, leader).chance >= _LEAST_CHANCE

    def _in_time(self, candidates: Sequence[Candidate], number: int) -> list[Candidate]:
        """Keep those whose round and final model fit the budget; at the start, the quickest."""
        clock, kept = self.fitter.clock, list(candidates)
        if clock.budget is not None:
            works, kept = {c.name: self.fitter.work(c) for c in candidates}, []
            for candidate in candidates:
                trials, finals = zip(*(works[c.name] for c in (*kept, candidate)), strict=True)
                if clock.fits(trials, [finals[0], finals[-1]]):
                    kept.append(candidate)
            if not (kept or any(self.scored.values())):
                kept = [min(candidates, key=lambda c: clock.cost(works[c.name]))]
        late = [candidate.name for candidate in candidates if candidate not in kept]
        self.stopped = OUT_OF_TIME if late or self.stopped == OUT_OF_TIME else FINISHED
        self.failures |= dict.fromkeys([] if number else late, "the budget leaves no time for it")
        return kept

    def _record_standing(self) -> None:
        leader = self.ranked()[0]
        baseline = self.baseline() or leader
        rounds, seconds = self.shared_rounds(leader, baseline), self.fitter.clock.elapsed
        score, plain = self.score(leader, rounds), self.score(baseline, rounds)
        if score is not None and plain is not None:
            self.standings.append(Standing(seconds, leader, rounds, score, plain))
