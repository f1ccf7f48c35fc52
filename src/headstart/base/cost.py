"""What work costs, and a ledger that books it by stage without counting anything twice."""

import contextlib
import threading
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Cost:
    """Machine time: a job that holds one of two workers for ten seconds costs five."""

    seconds: float = 0.0

    def __add__(self, other: "Cost") -> "Cost":
        return Cost(self.seconds + other.seconds)

    def __mul__(self, share: float) -> "Cost":
        return Cost(self.seconds * share)

    def less(self, other: "Cost") -> "Cost":
        return Cost(max(self.seconds - other.seconds, 0.0))


Costs = dict[str, Cost]


def total(costs: Iterable[Cost]) -> Cost:
    return sum(costs, Cost())


class Stopwatch:
    """Each `lap` gives the cost since the last."""

    def __init__(self) -> None:
        self._last = time.monotonic()

    def lap(self) -> Cost:
        start, self._last = self._last, time.monotonic()
        return Cost(self._last - start)


class Ledger:
    """`spent` is this run's own work; `reused` is what its cached work cost when it was done."""

    def __init__(self) -> None:
        self.spent: Costs = defaultdict(Cost)
        self.reused: Costs = defaultdict(Cost)
        self._lock = threading.Lock()

    @contextlib.contextmanager
    def stage(self, name: str) -> Iterator[None]:
        """Book the block to `name`, less whatever is booked to other stages while it runs."""
        watch, before = Stopwatch(), self._booked()
        try:
            yield
        finally:
            self.book({name: watch.lap().less(self._booked().less(before))})

    def book(self, costs: Mapping[str, Cost], *, reused: bool = False) -> None:
        with self._lock:
            for name, cost in costs.items():
                (self.reused if reused else self.spent)[name] += cost

    def _booked(self) -> Cost:
        with self._lock:
            return total(self.spent.values())
