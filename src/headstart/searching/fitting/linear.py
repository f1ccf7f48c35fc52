"""A linear head on frozen backbones. Only the winner's adapters are tuned, after the choice."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from headstart.base.arrays import Array
from headstart.base.cost import Stopwatch
from headstart.data.examples import Examples, Label, joined_fields
from headstart.data.kinds.base import Calibration, HeadSettings
from headstart.data.sampling import stratified_sample
from headstart.models.encoding.spec import EncoderSpec
from headstart.models.heads.features import Features
from headstart.models.heads.learner import Learner
from headstart.models.heads.ridge import Head
from headstart.models.heads.teaching import Teacher, pseudo_labels, pseudo_weights
from headstart.models.presets import STUDENT_SCHEDULE, TUNING_SCHEDULE
from headstart.models.training.trained import TrainedModel, TrainingFailed
from headstart.ranking.selectors.gain_model import SettingModels
from headstart.runtime.backbones import Backbone, LoadedBackbone
from headstart.runtime.pace import Work, total_tokens
from headstart.searching.candidates import Candidate
from headstart.searching.fitting.fitter import Fitted, Fitter, Scored
from headstart.searching.fitting.readings import readings
from headstart.searching.fitting.tuning import Tuner
from headstart.searching.settings import LOW

#: So many rows tell candidates apart; and a head learns little more from further words than these.
_TRIAL_ROWS, _MOST_WORDS = 2000, 200_000
#: More folds waste fewer rows, which matters only where there are few.
_FOLDS, _UNITS_IN_ALL_FOLDS = (5, 20), 10_000
#: For each class. Fewer would only add their own noise.
_FEWEST_UNLABELLED = 5
#: Of a label's weight, for a teacher's answer.
_TAUGHT_WEIGHT = 0.5
#: Softens the head, so that rows which it already gets right still move the adapters.
_TUNING_SHARE = 0.6
_TEACHING = "teaching a student"


@dataclass(frozen=True)
class _Fit:
    """`held_out` are a learner's own scores, which `calibration` takes at the kind's scale."""

    held_out: Array
    calibration: Calibration
    focus: float
    folds: int = 0


@dataclass
class LinearHeads(Fitter):
    _fits: dict[tuple[str, int], _Fit] = field(default_factory=dict, init=False)

    @cached_property
    def rounds(self) -> list[Array]:
        return [self._sample(min(_TRIAL_ROWS, len(self._positions)))] if self.problem.train else []

    def plain(self, encoder: EncoderSpec, gains: SettingModels) -> list[Candidate]:
        return readings(self, encoder, self._rows, focused=bool(self._head.focus))

    def score(self, candidates: Sequence[Candidate], number: int) -> list[Scored | TrainingFailed]:
        found: list[Scored | TrainingFailed] = []
        with self.messages.bar("Scoring candidates", len(candidates)) as advance:
            for candidate in candidates:
                watch, rows = Stopwatch(), self.problem.train.take(self.rounds[0])
                backbones = self._load(candidate.backbones)
                fit = self._fit(candidate.name, self._learner(backbones, rows), self.rounds[0])
                seconds = sum(backbone.seconds_a_row for backbone in backbones)
                found.append(Scored(self._labels(fit, rows), watch.lap(), seconds))
                advance()
        return found

    def finish(self, candidates: Sequence[Candidate]) -> list[Fitted]:
        self.messages.say("Fitting the final model...")
        if len(self._positions) < len(self.problem.train):
            self.messages.warn(
                f"The head learns from {len(self._positions):,} rows, which hold the "
                f"{_MOST_WORDS:,} words that it takes. Tuning learns from all."
            )
        return list(map(self._finish, candidates))

    def work(self, candidate: Candidate) -> tuple[Work, Work]:
        problem, passes = self.problem, max(len(candidate.backbones), candidate.slowness)
        tried = total_tokens(problem.train.take(self.rounds[0])) if self.rounds else 0
        others = (
            total_tokens(self._rows) - tried + (total_tokens(problem.test) if problem.test else 0)
        )
        return Work(read=passes * tried), Work(read=passes * others)

    @property
    def _head(self) -> HeadSettings:
        head = self.problem.kind.head
        assert head is not None
        # A pair's answer lies in how its texts compare, and not in a passage of either.
        return replace(head, focus=0.0) if self.problem.columns.text_pair else head

    @cached_property
    def _positions(self) -> Array:
        """Of the labelled rows that the final head learns from."""
        rows, kind = self.problem.train, self.problem.kind
        share = min(_MOST_WORDS / kind.units(rows).sum(), 1) if kind.by_word else 1
        return self._sample(round(share * len(rows)))

    @cached_property
    def _rows(self) -> Examples:
        """Those rows or, without labels, the texts."""
        return self.problem.train.take(self._positions) or self._unlabelled

    def _sample(self, count: int) -> Array:
        strata = self.problem.kind.strata(self.problem.train.labels)
        return stratified_sample(strata, count, self.settings.sampling.seed)

    def _load(self, backbones: Sequence[Backbone]) -> list[LoadedBackbone]:
        rows = self.problem.train.take(self.rounds[0]) if self.rounds else self._rows
        task = (self.problem.kind, rows)
        return [LoadedBackbone(self.scheduler, own, *task) for own in backbones]

    def _learner(self, backbones: Sequence[LoadedBackbone], rows: Examples) -> Learner:
        problem, parts = self.problem, [backbone.features(rows) for backbone in backbones]
        source = np.hstack(
            [b.source_weight(p.last_layer) for b, p in zip(backbones, parts, strict=True)]
        )
        names, columns = None, problem.columns
        # A class of pairs names how two texts relate, which neither resembles.
        if problem.descriptions and not (columns.text_pair and problem.train):
            texts = tuple(
                joined_fields([n] * (1 + len(columns.more_texts))) for n in problem.descriptions
            )
            pairs = texts if columns.text_pair else None
            names = _features(backbones, Examples(texts, pairs, (None,) * len(texts))).vectors
        targets = problem.kind.matrix(rows.labelled())
        return Learner(
            Features.side_by_side(parts),
            targets,
            self._head,
            names,
            source if source.any() else None,
        )

    def _fit(self, name: str, learner: Learner, positions: Array) -> _Fit:
        if (name, len(positions)) not in self._fits:
            self._fits[name, len(positions)] = self._held_out(learner, positions)
        return self._fits[name, len(positions)]

    def _held_out(self, learner: Learner, positions: Array, share: float = 1.0) -> _Fit:
        """Score every row by heads that have learnt from this `share` of the other folds' rows."""
        kind, rows = self.problem.kind, self.problem.train.take(positions)
        if not rows:
            return _Fit(np.empty((0, kind.outputs)), Calibration(kind), learner.focus)
        units = kind.units(rows)
        count = int(np.clip(_UNITS_IN_ALL_FOLDS // units.sum(), *_FOLDS))
        kept = np.random.default_rng(0).random((count, len(rows))) < share
        folds = self._folds(positions, count)
        with self.scheduler.ledger.stage("fitting heads"):
            scores = learner.held_out(folds.repeat(units), kept.repeat(units, axis=1))
            calibration = kind.calibration(self._head.scale * scores, rows)
        return _Fit(scores, calibration, learner.focus, folds.max() + 1)

    def _outputs(self, fit: _Fit) -> Array:
        return fit.calibration(self._head.scale * fit.held_out)

    def _labels(self, fit: _Fit, rows: Examples) -> list[Label]:
        return fit.calibration.kind.decode(self._outputs(fit), rows)

    def _finish(self, candidate: Candidate) -> Fitted:
        backbones = frozen = self._load(candidate.backbones)
        learner = untuned = self._learner(backbones, self._rows)
        # Tuning sees every row, so only this fit can calibrate and estimate.
        fit = self._fit(candidate.name, learner, self._positions)
        small, *others = backbones
        tuner = Tuner(self, small.backbone, self.problem.train, TUNING_SCHEDULE)
        enough = len(tuner.rows) >= max(self._head.tuned_from, 2)
        if enough and tuner.is_affordable(self.work(candidate)[1]):
            alone = self._learner([small], self._rows) if others else learner
            own = self._held_out(alone, self._positions) if others else fit
            backbones = [self._tuned(tuner, small, alone.fit(), own), *others]
            learner = self._learner(backbones, self._rows)
        fitted = self._fitted(backbones, self._self_trained(backbones, learner, fit), fit)
        return replace(
            fitted,
            from_fewer=lambda share: self._labels(
                self._held_out(untuned, self._positions, share), self._rows
            ),
            student=self._student(frozen, untuned, fit) if self._can_teach(candidate) else None,
        )

    def _fitted(self, backbones: Sequence[LoadedBackbone], head: Head, fit: _Fit) -> Fitted:
        models, problem = self._with_head(backbones, head, fit), self.problem

        def outputs(rows: Examples) -> Array:
            return problem.kind.combine([np.sum([own.outputs(rows) for own in backbones], axis=0)])

        return Fitted(
            models=models,
            joined=len(models) > 1,
            kind=fit.calibration.kind,
            positions=self._positions,
            held_out=self._outputs(fit),
            folds=fit.folds,
            test_outputs=outputs(problem.test) if problem.test else None,
            first=backbones[0].backbone,
            outputs=outputs,
            uncalibrated=self._head.scale * fit.held_out,
        )

    def _student(self, backbones: Sequence[LoadedBackbone], learner: Learner, fit: _Fit) -> Fitted:
        """Teach the small encoder alone what these backbones make of the unlabelled rows."""
        kind, rows, texts = self.problem.kind, self._rows.labelled(), self._unlabelled

        def guessing(scores: Array) -> tuple[Array, Array]:
            if kind.exclusive:
                guessed = pseudo_labels(scores, fit.held_out, kind.matrix(rows))
                weights = pseudo_weights(guessed)
                return guessed, _TAUGHT_WEIGHT * weights / weights.mean()
            return scores.astype(np.float32), np.full(len(scores), _TAUGHT_WEIGHT)

        teacher = Teacher(learner, _features(backbones, texts), guessing)
        guessed, weights = guessing(teacher.scores())
        # Loaded anew, or its head would take the place of the teacher's own.
        (small,) = self._load([backbones[0].backbone])
        own = self._held_out_from_both(teacher, small) if rows else fit

        def head_on(backbone: LoadedBackbone) -> Head:
            student = self._learner([backbone], self._rows)
            vectors = backbone.features(texts).vectors
            with self.scheduler.ledger.stage(_TEACHING):
                return student.with_guesses(vectors, guessed, weights)

        answers = guessed if kind.exclusive else fit.calibration(self._head.scale * guessed)
        taught = replace(texts, labels=tuple(fit.calibration.kind.decode(answers, texts)))
        tuner = Tuner(self, small.backbone, self.problem.train + taught, STUDENT_SCHEDULE)
        if tuner.is_affordable(Work()):
            small = self._tuned(tuner, small, head_on(small), own)
        return self._fitted([small], head_on(small), own)

    def _held_out_from_both(self, teacher: Teacher, small: LoadedBackbone) -> _Fit:
        kind, rows = self.problem.kind, self._rows
        folds = self._folds(self._positions, _FOLDS[0]).repeat(kind.units(rows))
        student = (self._learner([small], rows), small.features(self._unlabelled).vectors)
        with self.scheduler.ledger.stage(_TEACHING):
            scores = teacher.held_out(*student, folds)
        calibration = kind.calibration(self._head.scale * scores, rows)
        return _Fit(scores, calibration, teacher.learner.focus, _FOLDS[0])

    def _self_trained(
        self, backbones: Sequence[LoadedBackbone], learner: Learner, fit: _Fit
    ) -> Head:
        """Fit the head and, for one class a row, again with its guesses for unlabelled rows."""
        head, kind, texts = learner.fit(), self.problem.kind, self._unlabelled
        wanted = kind.exclusive and (self.settings.effort != LOW or not self.problem.train)
        if not wanted or len(texts) < _FEWEST_UNLABELLED * kind.outputs:
            return head
        reading = Work(read=len(backbones) * total_tokens(texts))
        if self.problem.train and not self.clock.fits([reading]):
            return head
        features = _features(backbones, texts)
        scores = learner.scores(head, features)
        guessed = pseudo_labels(scores, fit.held_out, kind.matrix(self._rows.labelled()))
        head = learner.with_guesses(features.vectors, guessed, pseudo_weights(guessed))
        # It stays as sure as it was, for the calibration to hold.
        factor = scores.std() / (learner.scores(head, features).std() or 1)
        return Head(factor * head.weight, factor * head.bias)

    def _with_head(
        self, backbones: Sequence[LoadedBackbone], head: Head, fit: _Fit, share: float = 1.0
    ) -> list[TrainedModel]:
        """Give each backbone its part of the calibrated head, with outputs of this `share`."""
        scale = share * self._head.scale * fit.calibration.scale * np.ones(len(head.bias))
        bias = (scale * head.bias + share * fit.calibration.offset) / len(backbones)
        ends = np.cumsum([backbone.columns for backbone in backbones])
        weights = np.split(scale[:, None] * head.weight, ends[:-1], axis=1)
        return [
            backbone.with_head(Head(weight, bias), fit.focus / scale)
            for backbone, weight in zip(backbones, weights, strict=True)
        ]

    def _tuned(self, tuner: Tuner, loaded: LoadedBackbone, head: Head, fit: _Fit) -> LoadedBackbone:
        (start,) = self._with_head([loaded], head, fit, _TUNING_SHARE)
        return self._load([tuner.tuned(start)])[0]


def _features(backbones: Sequence[LoadedBackbone], rows: Examples) -> Features:
    return Features.side_by_side([backbone.features(rows) for backbone in backbones])
