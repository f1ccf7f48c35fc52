"""Fitting a search into a time budget."""

import re
from collections.abc import Sequence

from headstart.base.cost import total
from headstart.base.errors import HeadstartError
from headstart.reporting.costs import duration
from headstart.tasks.examples import Examples
from headstart.workflows.pace import measure_pace, work_of
from headstart.workflows.session import Session
from headstart.workflows.trials import Candidate, Trials

_UNITS = {"": 1, "s": 1, "m": 60, "min": 60, "h": 3600}


def parse_budget(budget: str | float) -> float:
    found = re.fullmatch(r"(\d+(?:\.\d+)?) ?(s|m|min|h|)", str(budget).strip().lower())
    if not found or not float(found[1]):
        raise HeadstartError(f"Cannot read the budget '{budget}'. Write it as 90s, 5m or 1.5h.")
    return float(found[1]) * _UNITS[found[2]]


def affordable(
    session: Session,
    trials: Trials,
    baselines: Sequence[Candidate],
    transfers: Sequence[Candidate],
    test: Examples | None,
    seconds: float,
) -> list[Candidate]:
    """The best-ranked sources that should fit, once the baselines and final models are paid for."""
    final = trials.final_job(baselines[-1], test)
    pace = measure_pace(session, final)
    finals = 2 * pace.seconds(work_of(final, session.compute.max_length))
    fixed = finals + sum(pace.seconds(trials.work(candidate)) for candidate in baselines)
    left = seconds - total(session.ledger.spent.values()).seconds - fixed
    chosen: list[Candidate] = []
    for candidate in transfers:
        if (needed := pace.seconds(trials.work(candidate))) <= left:
            chosen.append(candidate)
            left -= needed
        elif candidate is transfers[0]:
            session.messages.warn(
                f"The budget leaves no time for the top source, {candidate.name}; "
                f"that would take about {duration(seconds - left + needed)}."
            )
    return chosen
