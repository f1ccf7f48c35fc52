"""The sentences that an entailment model is asked about a text."""

from headstart.ranking.published import MOST_ASKED
from headstart.searching.problem import Problem

_USUAL = "This example is {}."


def hypotheses_for(problem: Problem, task: str | None) -> tuple[str, ...]:
    """Give one for each output, or a blank; or none at all, where nothing says what they mean.

    The user's `task` takes a class in place of `{}`, or else after it. For a number, it is the one
    hypothesis.
    """
    kind, descriptions = problem.kind, problem.descriptions
    if not descriptions:
        return (task,) if task and kind.outputs == 1 else ()
    template = _USUAL if not task else task if "{}" in task else f"{task.strip()} {{}}."
    rows = kind.matrix(problem.train).sum(axis=0)
    asked = set((-rows).argsort(kind="stable")[:MOST_ASKED].tolist())
    return tuple(
        template.replace("{}", text.rstrip(".")) if number in asked else ""
        for number, text in enumerate(descriptions)
    )
