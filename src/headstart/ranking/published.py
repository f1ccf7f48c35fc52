"""The gain to expect from a published model, before it is downloaded.

It is the model's record on development targets of the same type. One that has no record there
borrows that of the catalogue's models with such a head, and is taken to be less sure.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Self, cast

from headstart.base.errors import counted
from headstart.data.kinds import Kind, StoredKind
from headstart.models.own_head import ANSWERS, ENTAILMENT, SCORES, STATES, TAGS
from headstart.pools.published import Published, Record, catalogue
from headstart.ranking.result import RankedSource, TargetSummary
from headstart.ranking.selectors.gain import Gain
from headstart.ranking.selectors.gain_model import GainPrior

#: The records are for this many labels, and a gain shrinks as this power of their number.
_RECORDED_ROWS, _SHRINKING, _FEWEST_ROWS = 100, -0.2, 16
#: For a model of which nothing is known; and what is added to the doubt of a borrowed record.
_UNKNOWN, _BORROWED_DOUBT = Record(0.005, 0.03, 0), 0.02
#: A head that has most of the target's outputs adds this.
_SAME_CLASSES = 0.02
#: Each hypothesis takes time, so of more classes only the commonest are asked about.
MOST_ASKED = 24
#: Over the small encoder's time. A slower model would predict a text or two a second on a laptop.
_SLOWEST = 50
_USES = {
    ENTAILMENT: "judges what a text entails",
    SCORES: "has a head for other texts",
    TAGS: "tags entities",
    ANSWERS: "answers questions",
    STATES: "is a larger encoder",
}


@dataclass(frozen=True)
class Situation:
    """All that is asked of a target to rank models for it.

    `coded` classes, such as 0 and 1, have no words that a model could be asked about. Of a pair's
    classes it is never asked.
    """

    kind: Kind
    paired: bool
    coded: bool
    rows: int
    english: bool

    @classmethod
    def of(cls, target: TargetSummary, kind: Kind, descriptions: Sequence[str]) -> Self:
        paired = bool(target.columns.text_pair) and not kind.by_word
        coded = bool(kind.named_classes) and not (descriptions or paired)
        return cls(kind, paired, coded, target.rows, not target.languages)

    @property
    def type(self) -> str:
        """The key of a record."""
        return "pairs" if self.paired else "coded " * self.coded + cast(StoredKind, self.kind).name

    def slowness(self, model: Published) -> float:
        """Foresee its time for a row, over the small encoder's."""
        asked = model.head.role == ENTAILMENT and not (self.paired or self.coded)
        return model.slowness(min(len(self.kind.named_classes), MOST_ASKED) if asked else 0)

    def suits(self, model: Published) -> bool:
        """Say whether it has a record on such a task, knows the language, and is quick enough."""
        known = self.type in model.record and model.multilingual != self.english
        return known and self.slowness(model) <= _SLOWEST


@dataclass(frozen=True)
class Forecast:
    model: Published
    prior: GainPrior
    reason: str
    slowness: float = 1.0

    @property
    def entry(self) -> RankedSource:
        gain, model = Gain.of(self.prior.mean, self.prior.variance), self.model
        about = (gain, self.reason, model.credit, model.megabytes)
        return RankedSource(model.name, gain.expected, 0, 0, 0, *about)


def forecasts(models: Sequence[Published], target: Situation) -> list[Forecast]:
    """Best first. Of the catalogue, only those that suit the target."""
    suited = (model for model in models if model.named or target.suits(model))
    return sorted((_forecast(m, target) for m in suited), key=lambda one: -one.prior.mean)


def together(datasets: Sequence[RankedSource], models: Sequence[Forecast]) -> list[RankedSource]:
    """Order both by their gains. After a method that gives none, the models come last."""
    entries = [*datasets, *(forecast.entry for forecast in models)]
    if any(entry.gain is None for entry in entries):
        return entries
    return sorted(entries, key=lambda entry: -entry.score)


def _forecast(model: Published, target: Situation) -> Forecast:
    use = _USES[model.head.role]
    if record := model.record.get(target.type):
        reason = f"{use}; tried on {counted(record.targets, 'such task')}"
    else:
        record, reason = _borrowed(model, target), f"{use}; has no record on such tasks"
    mean = record.mean
    matching = model.head.matching(target.kind.output_names)
    if target.kind.named_classes and matching.any(axis=1).mean() > 0.5:
        mean, reason = mean + _SAME_CLASSES, f"{reason}; knows these classes"
    elif target.paired and target.kind.outputs == 1 and matching.any():
        mean, reason = mean + _SAME_CLASSES, f"{reason}; gives a pair one number"
    scale = (max(target.rows, _FEWEST_ROWS) / _RECORDED_ROWS) ** _SHRINKING
    prior = GainPrior(scale * mean, scale * record.deviation)
    return Forecast(model, prior, reason, target.slowness(model))


def _borrowed(model: Published, target: Situation) -> Record:
    alike = (other for other in catalogue() if other.head.role == model.head.role)
    if not (records := [own for other in alike if (own := other.record.get(target.type))]):
        return _UNKNOWN
    deviation = max(record.deviation for record in records) + _BORROWED_DOUBT
    return Record(fmean(record.mean for record in records), deviation, 0)
