"""From raw text to logits or entities with only NumPy, ONNX Runtime and tokenizers.

An export holds the source of these functions, and of the ones that they share with Headstart.
`about` is the content of its `decoding.json`, and `parts` has each graph's session and tokenizer.
"""

import inspect
from pathlib import Path
from typing import Any

import numpy as np
from tokenizers import Regex
from tokenizers.pre_tokenizers import Split

from headstart.base.arrays import Array
from headstart.data.kinds.answering import best_answer
from headstart.data.kinds.tagging import best_path, span_confidence
from headstart.models.encoding.windows import stretches
from headstart.models.recipe import UPPER_LAYERS, WORD_ENDS
from headstart.models.saved.manifest import Manifest
from headstart.serving.graphs.engine import graphs_in
from headstart.serving.kinds import served

_IMPORTS = """\
from typing import Any

import numpy as np
from numpy import ndarray as Array
from tokenizers import Regex
from tokenizers.pre_tokenizers import Split
"""


def decoding_of(folder: Path, manifest: Manifest) -> dict[str, Any]:
    pieces = {UPPER_LAYERS: "mean", WORD_ENDS: "ends"}.get(manifest.architecture.pooling, "first")
    about = served(manifest.kind).about(manifest.kind)
    windows = [own.max_length for _, own in graphs_in(folder, manifest)]
    return {**about, "windows": windows, "pieces": pieces}


def source_of(name: str) -> str:
    """Give the code of `tagged_entities` or `answer_entities`, with all that it calls."""
    own: dict[str, list[Any]] = {
        tagged_entities.__name__: [best_path, span_confidence, tagged_entities],
        answer_entities.__name__: [best_answer, answer_entities],
    }
    functions: list[Any] = [words_of, stretches, word_logits, all_logits, *own[name]]
    return "\n\n".join([_IMPORTS, *map(inspect.getsource, functions)])


def source_of_joining() -> str:
    return f"from typing import Any\n\nimport numpy as np\n\n\n{inspect.getsource(joined_logits)}"


def joined_logits(texts: Any, parts: Any) -> Any:
    """Add up the graphs' logits. `parts` has each one's session and tokenizer."""
    fields = {"input_ids": "ids", "attention_mask": "attention_mask", "token_type_ids": "type_ids"}
    logits = 0
    for session, tokenizer in parts:
        batch, names = tokenizer.encode_batch(texts), (node.name for node in session.get_inputs())
        inputs = {name: [getattr(row, fields[name]) for row in batch] for name in names}
        logits += session.run(["logits"], inputs)[0]
    return logits


def words_of(text: str, about: Any) -> list[tuple[int, int]]:
    cut = Split(Regex(about["words"]), "removed", invert=True)
    return [bounds for _, bounds in cut.pre_tokenize_str(text)]


def word_logits(session: Any, row: Any, starts: Any, window: int, about: Any) -> Array:
    """Read each word of an encoding's last text in the window that gives it most context."""
    own = [n for n, side in enumerate(row.sequence_ids) if side == row.n_sequences - 1]
    first, last = (own[0], own[-1] + 1) if own else (len(row) - 1,) * 2
    question = [n for n, side in enumerate(row.sequence_ids[:first]) if side == 0]
    unread = question[max(window // 4, window - len(row) + len(question)) :]
    before, after = [n for n in range(first) if n not in unread], range(last, len(row))
    ends = [end for _, end in row.offsets[first:last]]
    pieces = np.searchsorted(ends, starts, side="right").clip(max=max(len(ends) - 1, 0))
    sizes = np.diff(pieces, append=len(ends)).clip(1, 1 if about["pieces"] == "first" else None)
    windows = stretches(len(ends), max(window - len(before) - len(after), 1))
    centres = (np.sum(windows, axis=1) - 1) / 2
    nearest = np.searchsorted((centres[1:] + centres[:-1]) / 2, pieces)
    fields = np.array([row.ids, row.attention_mask, row.type_ids], dtype=np.int64)
    names, found = ["input_ids", "attention_mask", "token_type_ids"], []
    for number, (start, end) in enumerate(windows):
        kept = fields[:, None, [*before, *range(first + start, first + end), *after]]
        inputs = {node.name: kept[names.index(node.name)] for node in session.get_inputs()}
        logits = session.run(["logits"], inputs)[0][0, len(before) :][: max(end - start, 1)]
        for word in np.flatnonzero(nearest == number):
            own = logits[pieces[word] - start :][: sizes[word]]
            found.append(own[[0, -1], [0, 1]] if about["pieces"] == "ends" else own.mean(axis=0))
    return np.array(found, dtype=float)


def all_logits(texts: Any, starts: Any, parts: Any, about: Any) -> Array:
    each = [
        word_logits(session, tokenizer.encode(*texts), starts, window, about)
        for (session, tokenizer), window in zip(parts, about["windows"], strict=True)
    ]
    return np.sum(each, axis=0)


def tagged_entities(text: str, parts: Any, about: Any) -> list[dict[str, Any]]:
    if not (words := words_of(text, about)):
        return []
    spaced = " ".join(text[start:end] for start, end in words)
    starts = np.cumsum([0, *(end - start + 1 for start, end in words[:-1])])
    logits = all_logits([spaced], starts, parts, about)
    chances = np.exp(logits - np.logaddexp.reduce(logits, axis=1, keepdims=True))
    found: list[dict[str, Any]] = []
    before = None
    for word, tag in enumerate(best_path(logits, np.array(about["steps"]))):
        (start, end), label = words[word], about["classes"][tag]
        sure = span_confidence(chances[word, tag], about["curve"])
        if label and label == before and about["continues"][tag]:
            start, sure = found[-1]["start"], min(sure, found.pop()["confidence"])
        entity = {"start": start, "end": end, "label": label, "text": text[start:end]}
        found += [{**entity, "confidence": sure}] if label else []
        before = label
    return found


def answer_entities(pair: Any, parts: Any, about: Any) -> list[dict[str, Any]]:
    question, context = pair
    if not (words := words_of(context, about)):
        return []
    logits = all_logits([question.strip(), context], [start for start, _ in words], parts, about)
    first, last, chance, none = best_answer(logits, **about["answers"])
    start, end = words[first][0], words[last][1]
    entity = {"start": start, "end": end, "label": "answer", "text": context[start:end]}
    return [{**entity, "confidence": chance}] if chance > none else []
