"""Running an export with ONNX Runtime, without torch.

Pooling, head and calibration are in the graph, and so is the cutting of a long text into passages.
`serving.kinds` names its outputs.
"""

import ctypes
import mmap
import os
import weakref
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from tokenizers import Tokenizer

from headstart.base.arrays import Array
from headstart.base.storage import damaged
from headstart.data.examples import FIELD_SEPARATOR, Examples
from headstart.models.encoding.tokens import Tokens, clipped, whole_texts
from headstart.models.encoding.windows import Uncut, Windows, slide
from headstart.models.heads.familiar import Familiar
from headstart.models.recipe import UPPER_LAYERS, WORD_ENDS
from headstart.models.saved.manifest import MANIFEST, MANIFEST_FILE, Manifest, member_folders
from headstart.serving.kinds import LOGITS

GRAPH_FILE, TOKENIZER_FILE = "model.onnx", "tokenizer.json"
IDS, MASK, TYPES = "input_ids", "attention_mask", "token_type_ids"
#: The last output: what the first backbone makes of each row or, if it reads words, of each token.
EMBEDDING = "embedding"
# Few enough for the activations to stay in a core's cache.
_TOKENS_A_THREAD = 128
#: From this many batches a core, each core takes whole batches, and none waits for another.
_BATCHES_A_THREAD = 32
_ERRORS_ONLY = 3
_sessions: weakref.WeakSet[Any] = weakref.WeakSet()


class GraphEngine:
    """Calls change nothing in it, so threads share it. Several `graphs` share one head."""

    name = "onnxruntime"

    def __init__(self, folder: Path, manifest: Manifest, threads: int) -> None:
        self.graphs = [Graph(place, own, threads) for place, own in graphs_in(folder, manifest)]
        self._manifest, self.familiar = manifest, Familiar.read(folder)

    def outputs(self, rows: Examples) -> Array:
        return self.read(rows, embed=False)[0]

    def read(self, rows: Examples, *, embed: bool = True) -> tuple[Array, Array | None]:
        first, embeddings = self.graphs[0].read(rows, embed=embed)
        if not self._manifest.apart:
            return first, embeddings
        others = (graph.read(rows)[0] for graph in self.graphs[1:])
        return self._manifest.kind.combine([sum(others, first)]), embeddings


def graph_folders(manifest: Manifest) -> list[str]:
    """List, from an export's own folder, those that hold a graph and its tokenizer."""
    folders = member_folders(Path(), manifest) if manifest.apart else [Path()]
    return [folder.as_posix() for folder in folders]


def graphs_in(folder: Path, manifest: Manifest) -> list[tuple[Path, Manifest]]:
    """Give the folder and the manifest of each of an export's graphs."""
    if not manifest.apart:
        return [(folder, manifest)]
    return [(own, MANIFEST.read(own / MANIFEST_FILE)) for own in member_folders(folder, manifest)]


class Graph:
    def __init__(self, folder: Path, manifest: Manifest, threads: int) -> None:
        try:
            self.session = _session(folder / GRAPH_FILE, threads)
            self._graph = _held(folder / GRAPH_FILE)
            self._tokenizer = Tokenizer.from_file(str(folder / TOKENIZER_FILE))
            self._padding = (self._tokenizer.padding or {})["pad_id"]
        except Exception as error:  # neither library has a narrower base class
            raise damaged(folder, str(error).partition("\n")[0]) from error
        self.manifest, self._kind, self._threads = manifest, manifest.kind, threads
        self.inputs = [node.name for node in self.session.get_inputs()]
        # The exports of earlier releases give no embeddings.
        self._embeds = any(node.name == EMBEDDING for node in self.session.get_outputs())
        self._tokenizer.no_padding()
        if self._kind.by_word:
            self._tokenizer.no_truncation()

    def read(self, rows: Examples, *, embed: bool = False) -> tuple[Array, Array | None]:
        names = [LOGITS, EMBEDDING] if embed and self._embeds else [LOGITS]
        windows = self._windows(rows)
        outputs = np.empty((windows.best.sum(), self._kind.outputs))
        by_window: dict[int, Array] = {}

        def run(session: Any, group: Array) -> None:
            found = session.run(names, self._padded(windows.tokens, group))
            logits, *embedded = (
                self._by_word(own, windows, group) if own.ndim == 3 else own for own in found
            )
            for vectors in embedded:
                by_window.update(zip(group, windows.mean_by_window(vectors, group), strict=True))
            readouts = windows.readouts(group)
            best = windows.best[readouts]
            outputs[windows.unit[readouts[best]]] = logits[best]

        budget = _TOKENS_A_THREAD * self._threads
        if self._threads == 1 or len(windows.tokens.ids) < _BATCHES_A_THREAD * budget:
            for group in windows.tokens.by_budget(budget):
                run(self.session, group)
        else:
            with ThreadPoolExecutor(self._threads) as pool:
                groups = windows.tokens.by_budget(_TOKENS_A_THREAD)
                list(pool.map(partial(run, self._session_of_one_thread), groups))
        means = np.array([by_window[window] for window in sorted(by_window)])
        embeddings = windows.mean_by_row(means, len(rows)) if by_window else None
        return self._kind.combine([outputs]) if self._kind.by_word else outputs, embeddings

    def _by_word(self, logits: Array, windows: Windows, group: Array) -> Array:
        """Give each word the logits of its pieces, pooled as the model was trained."""
        places, starts = windows.pieces_of(group, logits.shape[1] * np.arange(len(group)))
        pieces = logits.reshape(-1, logits.shape[2])[places]
        if self.manifest.architecture.pooling == WORD_ENDS:
            of_start, of_end = np.hsplit(pieces, 2)
            return np.hstack([of_start[starts], of_end[np.append(starts[1:], len(places)) - 1]])
        if self.manifest.architecture.pooling != UPPER_LAYERS:
            return pieces[starts]
        return np.add.reduceat(pieces, starts) / np.diff(starts, append=len(places))[:, None]

    @cached_property
    def _session_of_one_thread(self) -> Any:
        """A second copy of the weights, which a server of small calls never needs."""
        return _session(bytes(self._graph), 1)

    def inputs_by_window(self, rows: Examples) -> list[dict[str, Array]]:
        tokens = self._windows(rows).tokens
        return [self._padded(tokens, group) for group in tokens.by_budget(1)]

    def _windows(self, rows: Examples) -> Windows:
        if self._kind.by_word:
            encodings = (self._tokenizer.encode(*texts) for texts in zip(*rows.sides, strict=True))
            uncut = (Uncut.of(encoding, len(rows.sides), typed=True) for encoding in encodings)
            starts = (self._kind.words(text)[:, 0] for text in rows.last_texts)
            return slide(zip(uncut, starts, strict=True), self.manifest.max_length)
        found = self._tokenizer.encode_batch_fast(for_tokenizer(rows, self.manifest))
        ids = np.fromiter(chain.from_iterable(row.ids for row in found), np.int32)
        types = np.fromiter(chain.from_iterable(row.type_ids for row in found), np.int8)
        return Windows.whole(Tokens(ids, types, np.array([len(row) for row in found], dtype=int)))

    def _padded(self, tokens: Tokens, group: Array) -> dict[str, Array]:
        """`group` has its longest row first."""
        places = np.arange(tokens.lengths[group[0]])
        mask = places < tokens.lengths[group, None]
        at = (tokens.starts[group, None] + places) * mask
        ids, types = np.where(mask, tokens.ids[at], self._padding), tokens.types[at] * mask
        inputs = {IDS: ids, MASK: mask, TYPES: types}
        return {name: inputs[name].astype(np.int64) for name in self.inputs}


def for_tokenizer(rows: Examples, manifest: Manifest) -> list[Any]:
    """Give rows as an export's tokenizer takes them: as texts, or as a tuple for each pair."""
    if not manifest.passages:
        sides = [clipped(side, manifest.max_length) for side in (rows.texts, rows.pairs) if side]
    else:
        sides = whole_texts(rows, manifest.passages.fields)
        if not manifest.passages.paired:
            sides = [list(map(FIELD_SEPARATOR.join, zip(*sides, strict=True)))]
    return list(sides[0] if len(sides) == 1 else zip(*sides, strict=True))


def _session(graph: Path | bytes, threads: int) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = threads, _ERRORS_ONLY
    # Idle threads would otherwise spin, on cores that the rest of the program needs.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
    _sessions.add(session)
    return session


def _keep_inherited_sessions() -> None:
    """Keep a forked child from freeing a session, which would wait for its parent's threads."""
    for session in _sessions:
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(session))


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_keep_inherited_sessions)


def _held(path: Path) -> mmap.mmap | bytes:
    """The file's content, even after it is removed. Windows cannot remove a mapped file."""
    with path.open("rb") as file:
        return (
            file.read() if os.name == "nt" else mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        )
