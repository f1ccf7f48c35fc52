"""The names of an ONNX export's files and inputs.

Pooling, head and calibration are in the graph, and so is the cutting of a long text into passages.
`serving.kinds` names its outputs.
"""

from pathlib import Path

from headstart.models.saved.manifest import Manifest, member_folders

GRAPH_FILE, TOKENIZER_FILE, LABELS_FILE = "model.onnx", "tokenizer.json", "labels.json"
IDS, MASK, TYPES = "input_ids", "attention_mask", "token_type_ids"
#: The last output: what the first backbone makes of each row or, if it reads words, of each token.
EMBEDDING = "embedding"


def output_labels(manifest: Manifest) -> list[str]:
    """Name each place of the outputs' last axis."""
    return manifest.kind.output_labels(manifest.columns.label)


def graph_folders(manifest: Manifest) -> list[str]:
    """List, from an export's own folder, those that hold a graph and its tokenizer."""
    folders = member_folders(Path(), manifest) if manifest.apart else [Path()]
    return [folder.as_posix() for folder in folders]
