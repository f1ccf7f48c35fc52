"""What a fine-tuned model's own head gives, as its config.json says."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from headstart.base.arrays import Array

#: Whether a text entails another; scores for a text or a pair; tags; answer spans; or nothing.
ENTAILMENT, SCORES, TAGS, ANSWERS, STATES = "entailment", "scores", "tags", "answers", "states"
_ROLES = {
    "SequenceClassification": SCORES,
    "TokenClassification": TAGS,
    "QuestionAnswering": ANSWERS,
}
#: The other names of classes that published models often have.
_SYNONYMS = {
    "per": "person|pers|people",
    "loc": "location|place",
    "org": "organi[sz]ation",
    "misc": "miscellaneous",
    "positive": "pos",
    "negative": "neg",
    "entailment": "entail(s|ed)?|support(s|ed)?",
    "contradiction": "contradict(s|ed)?|refute(s|d)?",
    "neutral": "not enough info(rmation)?",
}


@dataclass(frozen=True)
class OwnHead:
    role: str
    labels: tuple[str, ...] = ()

    @classmethod
    def of(cls, config: Mapping[str, Any]) -> Self:
        name = next(iter(config.get("architectures") or [""]))
        role = next((role for ending, role in _ROLES.items() if name.endswith(ending)), STATES)
        if role in (STATES, ANSWERS):
            return cls(role, ("start", "end") if role == ANSWERS else ())
        named = config.get("id2label") or {"0": "LABEL_0", "1": "LABEL_1"}
        labels = tuple(str(named[number]) for number in sorted(named, key=int))
        entails = role == SCORES and any(label.lower().startswith("entail") for label in labels)
        return cls(ENTAILMENT if entails else role, labels)

    @property
    def scores_rows(self) -> bool:
        return self.role in (ENTAILMENT, SCORES)

    @property
    def scores_words(self) -> bool:
        return self.role in (TAGS, ANSWERS)

    def entailing(self) -> Array:
        """Give the weights on its logits that make the lead of entailment over the others."""
        own = np.array([label.lower().startswith("entail") for label in self.labels])
        return own / own.sum() - ~own / max((~own).sum(), 1)

    def matching(self, outputs: Sequence[str]) -> Array:
        """Mark, for each of a task's outputs, the label that means the same, if any does."""
        if len(outputs) == len(self.labels) == 1:
            return np.ones((1, 1))
        ours, theirs = (np.array([*map(_key, names)], object) for names in (outputs, self.labels))
        return (ours[:, None] == theirs).astype(float)


def _key(name: str) -> str:
    name = name.casefold().replace("_", " ").strip()
    prefix = name[:2] if name[:2] in ("b-", "i-") else ""
    name = name.removeprefix(prefix)
    return prefix + next((k for k, others in _SYNONYMS.items() if re.fullmatch(others, name)), name)
