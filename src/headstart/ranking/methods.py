"""`methods`: what there is to rank with."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from headstart.base.storage import plain
from headstart.display.document import Block, Cell, Table
from headstart.display.result import Result
from headstart.ranking.measures.measure import MEASURES
from headstart.ranking.representations.representation import REPRESENTATIONS
from headstart.ranking.selectors.catalogue import selectors
from headstart.ranking.selectors.learners import LEARNERS


@dataclass(frozen=True)
class Method:
    name: str
    type: str
    needs: list[str]
    summary: str
    options: list[str] = field(default_factory=list)

    def cells(self) -> list[Cell]:
        options = f" Options: {', '.join(self.options)}." if self.options else ""
        return [self.name, ", ".join(self.needs), self.summary + options]


@dataclass(frozen=True, repr=False)
class Methods(Result):
    """The selectors, representations, measures and learners that can be named.

    Example:
        >>> "logme" in [method.name for method in known.methods]
        True
    """

    methods: list[Method]

    def __iter__(self) -> Iterator[Method]:
        return iter(self.methods)

    def to_json(self) -> Any:
        return plain(self)["methods"]

    def _blocks(self) -> list[Block]:
        return [
            Table(
                f"{group.capitalize()}s",
                ["name", "needs", "what it is"],
                [m.cells() for m in self if m.type == group],
            )
            for group in dict.fromkeys(method.type for method in self)
        ]


def methods() -> Methods:
    """List the selectors, representations, measures and learners, with what each needs.

    Example:
        >>> known = headstart.methods()
    """
    listed = [
        Method(s.name, "selector", [*sorted(s.needs), *["raw data"] * s.raw_data], s.summary)
        for s in sorted(selectors().values(), key=lambda selector: selector.name)
        if s.name not in REPRESENTATIONS
    ]
    for r in REPRESENTATIONS.values():
        options = [f"{k}=N" if isinstance(v, int) else "|".join(v) for k, v in r.options.items()]
        options += ["|".join(r.summaries)] * bool(r.summaries)
        listed.append(Method(r.name, "representation", sorted(r.needs), r.summary, options))
    for m in MEASURES.values():
        needs = [m.takes.value, *["counts"] * m.probabilities]
        listed.append(Method(m.name, "measure", needs, m.summary, ["width=N"] * m.kernel))
    listed += [Method(name, "learner", ["past results"], text) for name, text in LEARNERS.items()]
    return Methods(listed)
