"""From a search's decision to its result."""

from pathlib import Path

from headstart.base.record import REPORT_FILE
from headstart.display.costs import RunCost
from headstart.models.saved.licences import by_licence
from headstart.models.saved.manifest import MODEL_FOLDER
from headstart.searching.candidates import Ensemble, name_of
from headstart.searching.decision import TRIVIAL, Decision
from headstart.searching.diagnosis.gathering import diagnose
from headstart.searching.explanation import Evidence
from headstart.searching.finals import Finals
from headstart.searching.outcome import Trial
from headstart.searching.problem import Problem
from headstart.searching.result import SearchResult


def result_of(
    problem: Problem,
    decision: Decision,
    finals: Finals,
    evidence: Evidence,
    out: Path,
    cost: RunCost,
    warnings: list[str],
) -> SearchResult:
    state, winner, kind, test = decision.log.state, decision.winner, problem.kind, problem.test
    plain = state.baseline() if problem.train else None
    baseline, shared = plain or (TRIVIAL,), range(state.folds_run(winner, plain or ()))
    per_class = kind.per_class(*state.labels(winner, shared)) if shared else []
    scores, baseline_score = {}, None
    if test:
        predicted = finals.test_labels(winner)
        scores = kind.scores(test.labels, predicted)
        per_class = kind.per_class(test.labels, predicted)
        baseline_score = (
            kind.score(test.labels, finals.test_labels(plain))
            if plain
            else kind.trivial_score(test.labels)
        )
    rival = baseline if state.sources(winner) else state.best_transfer()
    stated = {source.name: source.credit.licence for source in problem.sources if source.credit}
    return SearchResult(
        chosen=state.sources(winner),
        licences=by_licence(state.sources(winner), stated),
        winner=name_of(winner),
        models=len(winner),
        baseline=name_of(baseline),
        metric=kind.metric,
        encoder=state.candidates[winner[0]].encoder.checkpoint.name,
        gain=state.posterior.gain(winner, baseline),
        confidence=state.posterior.gain(winner, rival).chance if rival and problem.train else None,
        stopped=decision.log.stopped,
        cv_score=state.score(winner, shared),
        baseline_cv_score=state.score(baseline, shared),
        test_score=scores.get(kind.metric),
        baseline_test_score=baseline_score,
        test_scores=scores,
        test_rows=len(test or ()),
        trials=_trials(decision, baseline),
        per_class=per_class,
        ranking=decision.pool.ranking,
        target=problem.summary,
        reranked=decision.pool.reranked,
        folds=state.folds.count,
        fold_variance=state.variance([0]) if state.folds.count else None,
        model_folder=str(out / MODEL_FOLDER),
        cost=cost,
        warnings=warnings,
        evidence=evidence,
        report_file=str(out / REPORT_FILE),
        **vars(diagnose(problem, decision, finals)),
    )


def _trials(decision: Decision, baseline: Ensemble) -> list[Trial]:
    state = decision.log.state
    tried = [ensemble for ensemble in state.ensembles if not set(ensemble) & set(state.failures)]
    ensembles = sorted(
        dict.fromkeys([*state.ranked(), *tried]), key=lambda t: -state.posterior.expected(t)
    )
    trials = [
        Trial(
            name=name_of(ensemble),
            sources=state.sources(ensemble),
            models=len(ensemble),
            score=state.score(ensemble, range(state.folds_run(ensemble))),
            fold_scores=state.fold_scores(ensemble),
            gain=state.posterior.gain(ensemble, baseline),
            clues=dict(state.candidates[ensemble[0]].features) if len(ensemble) == 1 else {},
            encoder=state.candidates[ensemble[0]].encoder.checkpoint.name,
        )
        for ensemble in ensembles
    ]
    for name, cause in {**decision.failures, **state.failures}.items():
        sources = [name] if name in decision.failures else state.sources((name,))
        trials.append(Trial(name, sources, 1, None, [], None, {}, cause))
    return trials
