"""What a search would have cost had every source, and the baseline, run every fold."""

from collections.abc import Mapping, Sequence

from headstart.base.cost import Cost, Ledger, total
from headstart.runtime.jobs import SOURCE_TRAINING, Trainable, TrainJob
from headstart.runtime.pace import work_of
from headstart.searching.trials import Trials

#: The stages that only serve to choose among sources without trying them.
_SELECTING = ("encoding", "encoding words", "tagging", "ranking", "describing tasks", "estimating")


def full_grid_cost(
    ledger: Ledger,
    trials: Trials,
    pool_size: int,
    raw: Sequence[TrainJob],
    trained: Mapping[str, Cost],
) -> Cost | None:
    """From a cold cache, at this search's own pace. None where it trained nothing to go by.

    `raw` holds the jobs of the sources that no library has trained, and `trained` what the
    models of the tried sources first cost.
    """

    def tokens(models: Sequence[Trainable | None]) -> float:
        return sum(work_of(model).trained for model in models if model)

    folds, runs = len(trials.fitter.rounds), [run.cost for n in trained for run in trials.scored[n]]
    done, needed = tokens([trials.candidates[n].backbones[-1].start for n in trained]), tokens(raw)
    if not trained or (needed and not done) or (folds and not runs):
        return None
    sources = total(trained.values()) * (needed / done) if done else Cost()
    # The median, since a worker's first job also pays for warming up.
    typical = sorted(runs, key=lambda cost: cost.seconds)[(len(runs) - 1) // 2] if runs else Cost()
    others = total(
        cost
        for costs in (ledger.spent, ledger.reused)
        for stage, cost in costs.items()
        if stage not in (*_SELECTING, SOURCE_TRAINING)
    )
    unrun = (
        folds * (pool_size + 1) - len(runs) - len(trials.scored.get(trials.baseline() or "", ()))
    )
    return others + sources + typical * unrun
