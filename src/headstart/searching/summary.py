"""From a search's decision to its result."""

from pathlib import Path
from statistics import fmean

from headstart.base.arrays import Array
from headstart.base.record import REPORT_FILE
from headstart.data.examples import Examples
from headstart.models.saved.licences import by_licence
from headstart.models.saved.manifest import MODEL_FOLDER, STUDENT_FOLDER
from headstart.ranking.published import together
from headstart.ranking.selectors.gain import Gain
from headstart.searching.decision import Decision
from headstart.searching.diagnosis.findings import Findings
from headstart.searching.evidence.gathering import evidence_for
from headstart.searching.fitting.fitter import Fitted
from headstart.searching.outcome import Student, Trial
from headstart.searching.problem import Problem
from headstart.searching.result import SearchResult

#: What a target without labels would be left with.
_TRIVIAL = "one answer for everything"


def result_of(decision: Decision, findings: Findings, out: Path) -> SearchResult:
    trials, winner, baseline = decision.trials, decision.winner, decision.baseline
    problem, evidence = trials.fitter.problem, evidence_for(decision)
    kind, test, scores, baseline_score = decision.model.kind, problem.test, {}, None
    if test and (outputs := decision.model.test_outputs) is not None:
        scores = kind.scores(test.labels, kind.decode(outputs, test))
        if plain := decision.baseline_model:
            baseline_score = _score(plain, test, plain.test_outputs)
        else:
            baseline_score = kind.trivial_score(test.labels)
    transfers = (name for name in trials.ranked() if trials.candidates[name].sources)
    rival = baseline if winner.sources else next(transfers, None)
    shared = trials.shared_rounds(winner.name, baseline or winner.name)
    others = [name for name in trials.ranked() if name != baseline and trials.scored[name]]
    noises = [trials.noise(name, baseline, 1) for name in others] if baseline else []
    stated = {name: credit.licence for name, credit in problem.credits.items()}
    return SearchResult(
        chosen=list(winner.sources),
        licences=by_licence(winner.sources, stated),
        winner=winner.name,
        models=len(winner.backbones),
        baseline=baseline or _TRIVIAL,
        metric=kind.metric,
        encoder=winner.encoder.checkpoint.name,
        gain=_gain(decision, winner.name),
        confidence=trials.gain(winner.name, rival).chance if rival and problem.train else None,
        stopped=trials.stopped,
        cv_score=trials.score(winner.name, shared),
        baseline_cv_score=trials.score(baseline, shared) if baseline else None,
        test_score=scores.get(kind.metric),
        baseline_test_score=baseline_score,
        test_scores=scores,
        test_rows=len(test or ()),
        unknown_classes=kind.unseen(test.labels) if test else [],
        trials=_trials(decision),
        ranking=together(decision.pool.ranking, problem.models),
        student=_student(problem, small, out) if (small := decision.model.student) else None,
        target=problem.summary,
        folds=len(trials.fitter.rounds),
        fold_variance=fmean(noises) / 2 if noises else None,
        model_folder=str(out / MODEL_FOLDER),
        cost=trials.fitter.scheduler.cost(),
        warnings=trials.fitter.messages.warnings,
        evidence=evidence,
        report_file=str(out / REPORT_FILE),
        **vars(findings),
    )


def _score(model: Fitted, rows: Examples | None, outputs: Array | None) -> float | None:
    if not rows or outputs is None:
        return None
    return model.kind.score(rows.labels, model.kind.decode(outputs, rows))


def _student(problem: Problem, model: Fitted, out: Path) -> Student:
    held_out = _score(model, problem.train.take(model.positions), model.held_out)
    tested = _score(model, problem.test, model.test_outputs)
    return Student(str(out / STUDENT_FOLDER), held_out, tested)


def _gain(decision: Decision, name: str) -> Gain:
    prior = decision.trials.candidates[name].prior
    if decision.baseline is None:
        return Gain.of(prior.mean, prior.variance)
    return decision.trials.gain(name, decision.baseline)


def _trials(decision: Decision) -> list[Trial]:
    trials, found = decision.trials, []
    for name in trials.ranked():
        own = trials.candidates[name]
        scores = (trials.score(name), trials.round_scores(name), _gain(decision, name))
        about = (name, list(own.sources), len(own.backbones))
        files = {backbone.encoder.checkpoint for backbone in own.backbones}
        costs = (trials.texts_a_second(name), sum(checkpoint.megabytes() for checkpoint in files))
        encoder = own.encoder.checkpoint.name
        found.append(Trial(*about, *scores, dict(own.clues), None, encoder, *costs))
    for name, cause in {**decision.failures, **trials.failures}.items():
        sources = [name] if name in decision.failures else list(trials.candidates[name].sources)
        found.append(Trial(name, sources, 1, None, [], None, {}, cause))
    return found
