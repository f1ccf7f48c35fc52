import pytest

from headstart import HeadstartError
from headstart.base.cost import Cost
from headstart.models.training.trained import TrainingFailed
from headstart.runtime.executor import Executor
from headstart.runtime.store import Entry
from headstart.runtime.worker import WorkerDied, WorkerUnavailable


class Mortal:
    share = 0.5

    def __init__(self, deaths):
        self.deaths = deaths

    def run(self, job):
        self.deaths -= 1
        if self.deaths >= 0:
            raise WorkerDied("exit code -9")
        return Entry({}, {"training": Cost(10, 4)})


def test_a_job_survives_one_death_and_costs_its_share_of_the_machine():
    assert Executor([Mortal(1)]).run(None).costs == {"training": Cost(5, 2)}


def test_a_job_that_kills_its_worker_twice_fails_alone():
    executor = Executor([Mortal(2)])
    with pytest.raises(TrainingFailed, match=r"died twice \(exit code -9\)"):
        executor.run(None)
    assert executor.run(None).costs


class Departed:
    share = 0.5

    def run(self, job):
        raise WorkerUnavailable


def test_work_moves_away_from_a_machine_that_has_left():
    executor = Executor([Mortal(0), Departed()])
    assert [executor.run(None).costs for _ in range(2)] == [{"training": Cost(5, 2)}] * 2


def test_losing_every_machine_ends_the_run_with_a_message():
    executor = Executor([Departed(), Departed()])
    for future in [executor.submit(executor.run, None) for _ in range(4)]:
        with pytest.raises(HeadstartError, match="No worker can be started"):
            future.result(timeout=30)
