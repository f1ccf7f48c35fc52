"""The serving half of each task kind: the columns of its answers, and its part of an export."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from headstart.data.kinds import Answering, Classification, Kind, MultiLabel, Regression, Tagging
from headstart.data.kinds.base import Prediction

LOGITS = "logits"
TEXT, TEXTS, NUMBER = "text", "texts", "number"

_TAGS = """tags = []
    steps = np.array(json.load(open("steps.json")))  # from each tag, and the start, to the next
    for text, row, logits in zip(texts, batch, outputs):
        own = np.equal(row.sequence_ids, 0)
        word = np.array([text.count(" ", 0, max(end - 1, 0)) for _, end in row.offsets])
        best, paths = steps[-1:], [[]]
        for number in range(text.count(" ") + 1):
            pieces = logits[own & (word == number)][:{pieces}]
            reached = best + pieces.sum(0) / max(len(pieces), 1)
            paths = [[*paths[before], tag] for before, tag in zip(reached.argmax(0), labels)]
            best = reached.max(0)[:, None] + steps[:-1]
        tags.append(paths[reached.max(0).argmax()])
    return tags"""
_ANSWER = """answers = []
    for (_, context), row, logits in zip(texts, batch, outputs):
        numbers = sorted({{word for word, side in zip(row.word_ids, row.sequence_ids) if side}})
        words = [row.word_to_tokens(number, 1) for number in numbers]
        spans = [(a[0], *b) for n, a in enumerate(words) for b in words[n : n + {kind.longest}]]
        first, last, end = max(spans, key=lambda span: logits[span[0], 0] + logits[span[1], 1])
        found = context[row.offsets[first][0] : row.offsets[end - 1][1]]
        abstains = {kind.abstains} and logits[first, 0] + logits[last, 1] <= 0
        answers.append("" if abstains else found)
    return answers"""
_CLASSES = """thresholds = {kind.thresholds} or 0.5
    chosen = outputs > thresholds
    chosen[range(len(texts)), outputs.argmax(1)] |= not {kind.may_be_empty}
    return [[label for label, named in zip(labels, row) if named] for row in chosen]"""


@dataclass(frozen=True, kw_only=True)
class ServedKind:
    """As it stands, for one class a row.

    Attributes:
        label: The type of the `prediction` column.
        columns: Further columns of `predict --out`, each with its type and its cell.
        outputs: Those of the ONNX graph. What a user reads comes first.
        decoded: The output that the code in an export's README reads, as `decoding` says.
        files: Gives the content of any JSON files that this code needs.
        task: On the Hub and in `transformers.pipeline`, whose models are of `pipeline_model`.
    """

    label: str = TEXT
    columns: Mapping[str, tuple[str, Callable[[Prediction], Any]]] = field(default_factory=dict)
    outputs: tuple[str, ...] = ("probabilities", LOGITS)
    decoded: str = "probabilities"
    takes: str = ""
    decoding: str = "return [labels[row.argmax()] for row in outputs]"
    files: Callable[[Any], dict[str, Any]] = lambda kind: {}
    task: str = "text-classification"
    pipeline_model: str | None = "AutoModelForSequenceClassification"
    pipeline_output: str = LOGITS
    pipeline_options: str = "truncation=True"
    problem_type: str = "single_label_classification"


_SERVED: dict[type[Kind], ServedKind] = {
    Classification: ServedKind(),
    MultiLabel: ServedKind(
        label=TEXTS,
        decoding=_CLASSES,
        pipeline_options="truncation=True, top_k=None",
        problem_type="multi_label_classification",
    ),
    Regression: ServedKind(
        label=NUMBER,
        columns={
            "prediction_low": (NUMBER, lambda found: found.interval and found.interval[0]),
            "prediction_high": (NUMBER, lambda found: found.interval and found.interval[1]),
        },
        outputs=("value", LOGITS),
        decoded="value",
        decoding="return outputs[:, 0].tolist()",
        pipeline_output="value",
        problem_type="regression",
    ),
    Tagging: ServedKind(
        label=TEXTS,
        columns={"predicted_tokens": (TEXTS, lambda found: found.tokens or None)},
        decoded=LOGITS,
        takes="A list of texts, with one space between tokens.",
        decoding=_TAGS,
        files=lambda kind: {"steps.json": kind.steps.clip(-1e9).tolist()},
        task="token-classification",
        pipeline_model="AutoModelForTokenClassification",
        pipeline_options='aggregation_strategy="simple"',
    ),
    Answering: ServedKind(
        outputs=(LOGITS,),
        decoded=LOGITS,
        takes="A list of (question, context) pairs.",
        decoding=_ANSWER,
        task="question-answering",
        pipeline_model=None,
    ),
}


def served(kind: Kind) -> ServedKind:
    return _SERVED[type(kind)]
