"""From a model in torch to checked graphs with their tokenizers."""

import tempfile
from dataclasses import replace
from pathlib import Path

from headstart.base.storage import writing
from headstart.models.saved.manifest import MANIFEST, MANIFEST_FILE, member_folders
from headstart.serving.checking import probe_rows, require_close, require_same
from headstart.serving.graphs.engine import GraphEngine
from headstart.serving.graphs.joined import JoinedGraphs, open_graphs
from headstart.serving.graphs.layout import GRAPH_FILE, TOKENIZER_FILE
from headstart.serving.graphs.quantising import quantise
from headstart.serving.graphs.tokenizer_file import whole_tokenizer
from headstart.serving.graphs.tracing import trace
from headstart.serving.torch_engine import TorchEngine

_CHECKED_ROWS, _CALIBRATION_ROWS = 8, 32


def graph_parts(original: TorchEngine, folder: Path) -> list[tuple[TorchEngine, Path]]:
    """List what each graph of an export stands for, and its folder."""
    if not original.manifest.apart:
        return [(original, folder)]
    return list(zip(original.members(), member_folders(folder, original.manifest), strict=True))


def write_graphs(original: TorchEngine, folder: Path) -> None:
    """In float32, and not yet checked."""
    for part, place in graph_parts(original, folder):
        if place != folder:
            place.mkdir(parents=True)
            own = replace(part.manifest, graph="float32", carried_encoder=None)
            MANIFEST.write(place / MANIFEST_FILE, own)
        tokenizer = whole_tokenizer(part.encoder, part.manifest)
        (place / TOKENIZER_FILE).write_text(tokenizer.to_str(), encoding="utf-8")
        trace(part.networks, part.manifest, place / GRAPH_FILE)
    if original.familiar:
        original.familiar.write(folder)


def to_int8(original: TorchEngine, folder: Path) -> GraphEngine | JoinedGraphs:
    """Replace the graphs in `folder`, and open them."""
    for part, place in graph_parts(original, folder):
        rows = probe_rows(part.encoder.tokenizer, part.manifest, _CALIBRATION_ROWS, long=False)
        inputs = GraphEngine(place, part.manifest, 1).inputs_by_window(rows)
        quantise(place / GRAPH_FILE, part.encoder.stack.width, inputs)
        if place != folder:
            own = replace(MANIFEST.read(place / MANIFEST_FILE), graph="int8")
            MANIFEST.write(place / MANIFEST_FILE, own)
    return open_graphs(folder, original.manifest, original.threads)


def traced(original: TorchEngine, *, int8: bool) -> GraphEngine | JoinedGraphs:
    """An engine that stands in for `original`, and keeps no file."""
    rows = probe_rows(original.encoder.tokenizer, original.manifest, _CHECKED_ROWS)
    with writing(Path(tempfile.gettempdir())), tempfile.TemporaryDirectory() as scratch:
        folder, expected = Path(scratch), original.outputs(rows)
        write_graphs(original, folder)
        engine = open_graphs(folder, original.manifest, original.threads)
        require_same(expected, engine.outputs(rows), "its ONNX graph")
        if int8:
            del engine
            engine = to_int8(original, folder)
            require_close(expected, engine.outputs(rows))
        return engine
