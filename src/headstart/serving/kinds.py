"""The serving half of each task kind: the columns of its answers, and its part of an export."""

from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

from headstart.data.kinds import Answering, Classification, Kind, MultiLabel, Regression, Tagging
from headstart.data.kinds.answering import WORD
from headstart.data.kinds.base import Prediction
from headstart.data.kinds.offsets import PIECES, WORDS
from headstart.data.scripts import UNSPACED

LOGITS = "logits"
#: A cell that shows the column's type, and what gives its cell of a prediction.
Column = tuple[Any, Callable[[Prediction], Any]]
TEXTS, NUMBER = ("",), 0.0
_ENTITIES: Column = (
    [{"start": 0, "end": 1, "label": "", "text": "", "confidence": 1.0}],
    lambda found: list(map(asdict, found.entities)),
)

_CLASSES = """thresholds = {kind.thresholds} or 0.5
    chosen = outputs > thresholds
    chosen[range(len(texts)), outputs.argmax(1)] |= not {kind.may_be_empty}
    return [[label for label, named in zip(labels, row) if named] for row in chosen]"""


@dataclass(frozen=True, kw_only=True)
class ServedKind:
    """As it stands, for one class a row.

    Attributes:
        label: A cell of the type of the `prediction` column.
        columns: Further columns of `predict --out`.
        outputs: Those of the ONNX graph. What a user reads comes first.
        from_logits: Gives the code that makes that first output of `logits`.
        decoding: How the code in an export's README reads that output.
        by_word: Or else the function of `exporting/standalone.py` that this code calls.
        about: Gives what that function must know of the kind.
        control: The type of Label Studio's control for it, unless a project has its own.
        task: On the Hub and in `transformers.pipeline`, whose models are of `pipeline_model`.
    """

    label: Any = ""
    columns: Mapping[str, Column] = field(default_factory=dict)
    outputs: tuple[str, ...] = ("probabilities", LOGITS)
    takes: str = ""
    from_logits: Callable[[Any], str] = lambda kind: (
        "np.exp(logits - np.logaddexp.reduce(logits, axis=1, keepdims=True))"
    )
    decoding: str = "return [labels[row.argmax()] for row in outputs]"
    by_word: str = ""
    about: Callable[[Any], dict[str, Any]] = lambda kind: {}
    control: str = "choices"
    task: str = "text-classification"
    pipeline_model: str | None = "AutoModelForSequenceClassification"
    pipeline_output: str = LOGITS
    pipeline_options: str = "truncation=True"
    problem_type: str = "single_label_classification"


def _about_tags(kind: Tagging) -> dict[str, Any]:
    classes = kind.levels(kind.steps)[0]
    return {
        "words": (PIECES if kind.fine else WORDS).pattern.removeprefix("(?V1)"),
        "steps": kind.steps.clip(-1e9).tolist(),
        "curve": kind.curve,
        "classes": [None, *classes[1:]] if kind.scheme else classes,
        "continues": [
            bool(kind.scheme) and (kind.scheme == "IO" or t[0] == "I") for t in kind.tags
        ],
    }


def _about_answers(kind: Answering) -> dict[str, Any]:
    words = WORD.pattern.removeprefix("(?V1)").replace(f"--{UNSPACED}", f"&&[^{UNSPACED[1:]}")
    answers = {"longest": kind.longest, "abstains": kind.abstains, "stretch": kind.stretch}
    return {"words": words, "answers": answers}


def _value_code(kind: Regression) -> str:
    value = f"logits * {kind.deviation} + {kind.mean}"
    return f"np.clip({value}, {kind.bounds[0]}, {kind.bounds[1]})" if kind.bounds else value


_SERVED: dict[type[Kind], ServedKind] = {
    Classification: ServedKind(),
    MultiLabel: ServedKind(
        label=TEXTS,
        from_logits=lambda kind: "1 / (1 + np.exp(-logits))",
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
        from_logits=_value_code,
        control="number",
        decoding="return outputs[:, 0].tolist()",
        pipeline_output="value",
        problem_type="regression",
    ),
    Tagging: ServedKind(
        label=TEXTS,
        columns={
            "predicted_tokens": (TEXTS, lambda found: found.tokens or None),
            "entities": _ENTITIES,
        },
        by_word="tagged_entities",
        about=_about_tags,
        control="labels",
        task="token-classification",
        pipeline_model="AutoModelForTokenClassification",
        pipeline_options='aggregation_strategy="simple"',
    ),
    Answering: ServedKind(
        outputs=(LOGITS,),
        columns={"entities": _ENTITIES},
        takes="A list of (question, context) pairs.",
        by_word="answer_entities",
        about=_about_answers,
        control="labels",
        task="question-answering",
        pipeline_model=None,
    ),
}


def served(kind: Kind) -> ServedKind:
    return _SERVED[type(kind)]
