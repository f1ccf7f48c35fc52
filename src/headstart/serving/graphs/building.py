"""From a model in torch to a checked graph with its tokenizer."""

import tempfile
from pathlib import Path

from headstart.base.storage import writing
from headstart.serving.checking import probe_rows, require_close, require_same
from headstart.serving.graphs.engine import GraphEngine
from headstart.serving.graphs.layout import GRAPH_FILE, TOKENIZER_FILE
from headstart.serving.graphs.quantising import quantise
from headstart.serving.graphs.tokenizer_file import whole_tokenizer
from headstart.serving.graphs.tracing import trace
from headstart.serving.torch_engine import TorchEngine

_CHECKED_ROWS, _CALIBRATION_ROWS = 8, 32


def write_graph(original: TorchEngine, folder: Path) -> None:
    """In float32, and not yet checked."""
    manifest = original.manifest
    tokenizer = whole_tokenizer(original.encoder, manifest)
    (folder / TOKENIZER_FILE).write_text(tokenizer.to_str(), encoding="utf-8")
    trace(original.networks, manifest, folder / GRAPH_FILE)
    if original.familiar:
        original.familiar.write(folder)


def to_int8(original: TorchEngine, folder: Path, exact: GraphEngine) -> GraphEngine:
    """`exact` runs the graph in `folder`, which is replaced."""
    rows = probe_rows(original.encoder.tokenizer, original.manifest, _CALIBRATION_ROWS, long=False)
    quantise(folder / GRAPH_FILE, original.encoder.stack.width, exact.inputs_by_window(rows))
    return GraphEngine(folder, original.manifest, original.threads)


def traced(original: TorchEngine, *, int8: bool) -> GraphEngine:
    """An engine that stands in for `original`, and keeps no file."""
    rows = probe_rows(original.encoder.tokenizer, original.manifest, _CHECKED_ROWS)
    with writing(Path(tempfile.gettempdir())), tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        write_graph(original, folder)
        engine = GraphEngine(folder, original.manifest, original.threads)
        require_same(expected := original.outputs(rows), engine.outputs(rows), "its ONNX graph")
        if int8:
            engine = to_int8(original, folder, engine)
            require_close(expected, engine.outputs(rows))
        return engine
