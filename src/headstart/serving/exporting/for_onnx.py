"""An export that needs only onnxruntime and tokenizers."""

import json
from dataclasses import replace
from pathlib import Path

from tokenizers import Tokenizer

from headstart.base.arrays import Array
from headstart.data.examples import Examples
from headstart.models.saved.manifest import Manifest
from headstart.serving.checking import require_close, require_same
from headstart.serving.exporting.by_word import decoding_of
from headstart.serving.graphs.building import graph_parts, to_int8, write_graphs
from headstart.serving.graphs.engine import GraphEngine, for_tokenizer
from headstart.serving.graphs.joined import open_graphs
from headstart.serving.graphs.layout import (
    IDS,
    LABELS_FILE,
    MASK,
    TOKENIZER_FILE,
    TYPES,
    output_labels,
)
from headstart.serving.kinds import DECODING_FILE, served
from headstart.serving.torch_engine import TorchEngine

_BATCH_ROWS = 8


def write_onnx(
    original: TorchEngine, folder: Path, rows: Examples, expected: Array, *, int8: bool
) -> tuple[Manifest, Array]:
    """Gives the export's manifest, and its outputs for `rows`."""
    manifest = replace(original.manifest, graph="int8" if int8 else "float32", carried_encoder=None)
    write_graphs(original, folder)
    files: dict[str, object] = {LABELS_FILE: output_labels(manifest)}
    if manifest.kind.by_word:
        files[DECODING_FILE] = decoding_of(folder, manifest)
    for name, content in files.items():
        (folder / name).write_text(json.dumps(content, ensure_ascii=False) + "\n", encoding="utf-8")
    found = open_graphs(folder, manifest, original.threads).outputs(rows)
    require_same(expected, found, "its ONNX graph")
    first = rows.take(range(min(len(rows), _BATCH_ROWS)))
    for part, place in () if manifest.kind.by_word else graph_parts(original, folder):
        shown = manifest.kind.answers(part.outputs(first))
        require_same(shown, _as_a_user_would(place, part.manifest, first), "its ONNX graph")
    if int8:
        require_close(expected, found := to_int8(original, folder).outputs(rows))
    return manifest, found


def _as_a_user_would(folder: Path, manifest: Manifest, rows: Examples) -> Array:
    """The rows as one batch, padded by the tokenizer's own file."""
    engine, texts = GraphEngine(folder, manifest, 1), for_tokenizer(rows, manifest)
    batch = Tokenizer.from_file(str(folder / TOKENIZER_FILE)).encode_batch(texts)
    fields = {IDS: "ids", MASK: "attention_mask", TYPES: "type_ids"}
    inputs = {
        node.name: [getattr(row, fields[node.name]) for row in batch]
        for node in engine.session.get_inputs()
    }
    return engine.session.run(served(manifest.kind).outputs[:1], inputs)[0]
