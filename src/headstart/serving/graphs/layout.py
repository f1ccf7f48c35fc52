"""The names of an ONNX export's files, inputs and outputs.

Pooling, head and calibration are in the graph. It gives `probabilities` for a row or, in tagging,
for each token; `value` for regression; and for QA, `logits` for each token as a start and an end.
"""

from headstart.base.arrays import Array
from headstart.data.kinds import Answering, Kind, MultiLabel, Regression, Tagging
from headstart.models.saved.manifest import Manifest

GRAPH_FILE, TOKENIZER_FILE, LABELS_FILE = "model.onnx", "tokenizer.json", "labels.json"
IDS, MASK, TYPES = "input_ids", "attention_mask", "token_type_ids"
LOGITS = "logits"


def output_names(manifest: Manifest) -> list[str]:
    """What a user reads comes first. Headstart itself decodes the logits."""
    if isinstance(manifest.kind, Answering):
        return [LOGITS]
    return ["value" if isinstance(manifest.kind, Regression) else "probabilities", LOGITS]


def shown_outputs(kind: Kind, logits: Array) -> Array:
    """The probabilities, or the value, that these logits stand for."""
    from scipy.special import expit

    if isinstance(kind, Regression):
        return logits * kind.deviation + kind.mean
    return expit(logits) if isinstance(kind, MultiLabel) else kind.probabilities(logits)


def output_labels(manifest: Manifest) -> list[str]:
    """A name for each place of the outputs' last axis."""
    kind = manifest.kind
    if isinstance(kind, Answering):
        return ["start", "end"]
    if isinstance(kind, Regression):
        return [manifest.columns.label or "value"]
    return list(kind.tags if isinstance(kind, Tagging) else kind.classes)
