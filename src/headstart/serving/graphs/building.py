"""From a model in torch to checked graphs with their tokenizers."""

import tempfile
from dataclasses import replace
from pathlib import Path

from headstart.base.arrays import Array
from headstart.base.storage import writing
from headstart.data.examples import Examples
from headstart.models.saved.manifest import MANIFEST, MANIFEST_FILE, Manifest, member_folders
from headstart.serving.checking import probe_rows, require_close, require_same
from headstart.serving.graphs.engine import (
    GRAPH_FILE,
    TOKENIZER_FILE,
    Graph,
    GraphEngine,
    graphs_in,
)
from headstart.serving.graphs.quantising import quantise
from headstart.serving.graphs.tokenizer_file import whole_tokenizer
from headstart.serving.graphs.tracing import trace
from headstart.serving.torch_engine import TorchEngine

_CHECKED_ROWS, _CALIBRATION_ROWS = 8, 32


def traced(original: TorchEngine, *, int8: bool) -> GraphEngine:
    """An engine that stands in for `original`, and keeps no file."""
    rows = probe_rows(original.encoder.tokenizer, original.manifest, _CHECKED_ROWS)
    with writing(Path(tempfile.gettempdir())), tempfile.TemporaryDirectory() as scratch:
        folder, expected = Path(scratch), original.outputs(rows)
        manifest = write_graphs(original, folder, int8=int8)
        return finish_graphs(original, folder, manifest, rows, expected)[0]


def write_graphs(original: TorchEngine, folder: Path, *, int8: bool) -> Manifest:
    """Give the manifest of the export. Its graphs stay in float32 until `finish_graphs`."""
    manifest = replace(original.manifest, graph="int8" if int8 else "float32", carried_encoder=None)
    if manifest.apart:
        for place, own in zip(member_folders(folder, manifest), original.manifests, strict=True):
            place.mkdir(parents=True)
            own = replace(own, graph=manifest.graph, carried_encoder=None)
            MANIFEST.write(place / MANIFEST_FILE, own)
    for number, (place, own) in enumerate(graphs_in(folder, manifest)):
        networks = [original.networks[number]] if manifest.apart else original.networks
        tokenizer = whole_tokenizer(networks[0].encoder, own)
        (place / TOKENIZER_FILE).write_text(tokenizer.to_str(), encoding="utf-8")
        trace(networks, own, place / GRAPH_FILE)
    if original.familiar:
        original.familiar.write(folder)
    return manifest


def finish_graphs(
    original: TorchEngine, folder: Path, manifest: Manifest, rows: Examples, expected: Array
) -> tuple[GraphEngine, Array]:
    """Check the graphs, and quantise them if `manifest` says so. Also give their outputs."""
    engine = GraphEngine(folder, manifest, original.threads)
    require_same(expected, found := engine.outputs(rows), "its ONNX graph")
    if manifest.graph == "int8":
        del engine  # which holds a copy of the weights
        for number, (place, own) in enumerate(graphs_in(folder, manifest)):
            encoder = original.networks[number].encoder
            probes = probe_rows(encoder.tokenizer, own, _CALIBRATION_ROWS, long=False)
            inputs = Graph(place, own, 1).inputs_by_window(probes)
            quantise(place / GRAPH_FILE, encoder.stack.width, inputs)
        engine = GraphEngine(folder, manifest, original.threads)
        require_close(expected, found := engine.outputs(rows))
    return engine, found
