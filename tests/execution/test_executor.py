import pytest

from headstart.base.cost import Cost
from headstart.execution.executor import Executor
from headstart.execution.worker import WorkerDied
from headstart.training.jobs import Fitted, TrainingFailed


class Mortal:
    share = 0.5

    def __init__(self, deaths):
        self.deaths = deaths

    def run(self, job):
        self.deaths -= 1
        if self.deaths >= 0:
            raise WorkerDied("exit code -9")
        return Fitted(None, None, [], {"training": Cost(10, 4)})


def test_a_job_survives_one_death_and_costs_its_share_of_the_machine():
    assert Executor([Mortal(1)]).run(None).costs == {"training": Cost(5, 2)}


def test_a_job_that_kills_its_worker_twice_fails_alone():
    executor = Executor([Mortal(2)])
    with pytest.raises(TrainingFailed, match=r"died twice \(exit code -9\)"):
        executor.run(None)
    assert executor.run(None).costs
