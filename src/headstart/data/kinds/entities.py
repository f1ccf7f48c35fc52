"""Spans as users see them: in characters of their own text."""

from collections.abc import Sequence
from dataclasses import dataclass

_CONTEXT = 24


@dataclass(frozen=True)
class Entity:
    """`text` is the characters from `start` up to `end`."""

    start: int
    end: int
    label: str
    text: str

    def overlaps(self, other: "Entity") -> bool:
        return self.start < other.end and other.start < self.end


@dataclass(frozen=True)
class FoundEntity(Entity):
    """`confidence` is the chance that its class and both its ends are right."""

    confidence: float


@dataclass(frozen=True)
class SpanError:
    """`span` is the labelled one or, if it is invented, the predicted one."""

    fault: str
    span: Entity
    instead: list[Entity]

    def context(self, text: str) -> tuple[str, str]:
        """Give the text just before the span, and just after it."""
        before, after = text[: self.span.start], text[self.span.end :]
        return (
            "…" * (len(before) > _CONTEXT) + before[-_CONTEXT:],
            after[:_CONTEXT] + "…" * (len(after) > _CONTEXT),
        )


def span_errors(gold: Sequence[Entity], predicted: Sequence[Entity]) -> list[SpanError]:
    lost, wrong = [e for e in gold if e not in predicted], [e for e in predicted if e not in gold]
    errors = [SpanError("invented", e, []) for e in wrong if not any(map(e.overlaps, lost))]
    for span in lost:
        instead = list(filter(span.overlaps, wrong))
        same_ends = any((e.start, e.end) == (span.start, span.end) for e in instead)
        fault = "wrong type" if same_ends else "wrong boundary" if instead else "missed"
        errors.append(SpanError(fault, span, instead))
    return sorted(errors, key=lambda error: error.span.start)


def bracketed(entity: Entity) -> str:
    return f"[{entity.text} | {entity.label}]"


def marked(text: str, entities: Sequence[Entity]) -> str:
    """Write a text on one line with these entities, which do not overlap, in brackets."""
    ends = [0, *(entity.end for entity in entities)]
    parts = [text[at : e.start] + bracketed(e) for at, e in zip(ends, entities, strict=False)]
    return " ".join(("".join(parts) + text[ends[-1] :]).split())
