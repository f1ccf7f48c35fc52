"""The README of an export: a model card for the Hub, with the code that runs it."""

import json
import re

from headstart.base.errors import listing
from headstart.data.kinds import Answering, MultiLabel, Regression, Tagging
from headstart.models.saved.licences import UNSTATED, escaped, licence_list
from headstart.models.saved.manifest import Manifest
from headstart.serving.exporting.formats import HEADSTART, ONNX, TRANSFORMERS
from headstart.serving.exporting.result import Check
from headstart.serving.graphs.layout import output_labels, output_names

_ONNX = """\
It needs only `onnxruntime` and `tokenizers`. Run this in the model's folder.

```python
import json
import os

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # or ONNX Runtime reports to Microsoft
import onnxruntime
from tokenizers import Tokenizer

session = onnxruntime.InferenceSession("model.onnx")
tokenizer = Tokenizer.from_file("tokenizer.json")
labels = json.load(open("labels.json", encoding="utf-8"))
fields = {{"input_ids": "ids", "attention_mask": "attention_mask", "token_type_ids": "type_ids"}}
names = [node.name for node in session.get_inputs()]


def predict(texts):
    \"\"\"{takes}\"\"\"
    batch = tokenizer.encode_batch(texts)
    inputs = {{name: [getattr(row, fields[name]) for row in batch] for name in names}}
    (outputs,) = session.run(["{output}"], inputs)
    {decoding}
```

{remark}"""
_ONE_WINDOW = "This code reads one window of {} tokens. `headstart.load` slides over a longer text"
_TAGS = """tags = []
    for text, row, by_token in zip(texts, batch, outputs):
        pieces = [row.char_to_token(i) for i in range(len(text)) if i == 0 or text[i - 1] == " "]
        tags.append([None if p is None else labels[by_token[p].argmax()] for p in pieces])
    return tags"""
_ANSWER = """answers = []
    for (_, context), row, logits in zip(texts, batch, outputs):
        numbers = sorted({{word for word, side in zip(row.word_ids, row.sequence_ids) if side}})
        words = [row.word_to_tokens(number, 1) for number in numbers]
        spans = [(a[0], *b) for n, a in enumerate(words) for b in words[n : n + {longest}]]
        first, last, end = max(spans, key=lambda span: logits[span[0], 0] + logits[span[1], 1])
        found = context[row.offsets[first][0] : row.offsets[end - 1][1]]
        answers.append({answer})
    return answers"""
_TRANSFORMERS = """\
It needs `transformers`, `torch` and `onnxruntime`, and runs on the CPU. The code that you trust is
`modeling_headstart.py`, which hands the tokens to the ONNX graph.

```python
from transformers import pipeline

predict = pipeline("{task}", "{where}", trust_remote_code=True{options})
```
"""
_HEADSTART = """\
```python
import headstart

predict = headstart.load("{where}").predict
```

The folder holds its own encoder, so it needs no network.
"""


def export_card(manifest: Manifest, format: str, check: Check, repository: str | None) -> str:
    kind = manifest.kind
    task = {Tagging: "token-classification", Answering: "question-answering"}.get(
        type(kind), "text-classification"
    )
    about: dict[str, object] = {"pipeline_tag": task, "tags": ["headstart"]}
    if re.fullmatch(r"[\w.-]+/[\w.-]+", manifest.encoder):
        about["base_model"] = manifest.encoder
    if format == TRANSFORMERS:
        about["library_name"] = TRANSFORMERS
    options = (
        ', aggregation_strategy="simple"' if isinstance(kind, Tagging) else ", truncation=True"
    )
    options += ", top_k=None" * isinstance(kind, MultiLabel)
    use = {
        ONNX: _onnx_code(manifest),
        TRANSFORMERS: _TRANSFORMERS.format(task=task, where=repository or ".", options=options),
        HEADSTART: _HEADSTART.format(where=f"hf://models/{repository}" if repository else "."),
    }
    classes = f" Its classes: {listing(map(escaped, output_labels(manifest)))}."
    lines = [
        *("---", *(f"{key}: {json.dumps(value)}" for key, value in about.items()), "---", ""),
        f"# A {kind.name} model trained with Headstart\n",
        f"It is built on {escaped(manifest.encoder)}, whose licence applies to it too."
        + classes * hasattr(kind, "classes"),
        "\n## Use\n",
        use[format].rstrip(),
        "\n## Checked against the trained model\n",
        f"The weights are in {manifest.graph or 'float32'}. {check.sentence()}",
        "\n## Sources\n",
        *_sources(manifest),
    ]
    return "\n".join(lines) + "\n"


def _onnx_code(manifest: Manifest) -> str:
    kind, window = manifest.kind, _ONE_WINDOW.format(manifest.max_length)
    takes = "A list of (first, second) pairs." if manifest.columns.text_pair else "A list of texts."
    decoding, remark = "return [labels[row.argmax()] for row in outputs]", ""
    if isinstance(kind, Regression):
        decoding = "return outputs[:, 0].tolist()"
    elif isinstance(kind, MultiLabel):
        chosen = "p > 0.5" + " or p == row.max()" * (not kind.may_be_empty)
        decoding = f"return [[c for c, p in zip(labels, row) if {chosen}] for row in outputs]"
    elif isinstance(kind, Tagging):
        takes, decoding = "A list of texts, with one space between tokens.", _TAGS
        remark = f"{window}, and lets an I- tag follow only its own class."
    elif isinstance(kind, Answering):
        unless = ' if logits[first, 0] + logits[last, 1] > 0 else ""' * kind.abstains
        takes = "A list of (question, context) pairs."
        decoding, remark = (
            _ANSWER.format(longest=kind.longest, answer="found" + unless),
            window + ".",
        )
    output = output_names(manifest)[0]
    return _ONNX.format(takes=takes, output=output, decoding=decoding, remark=remark)


def _sources(manifest: Manifest) -> list[str]:
    if not manifest.sources:
        return ["It learnt from no dataset but its own."]
    fields = ("authors", "origin", "licence")
    rows = [
        [name, *(manifest.credits.get(name, {}).get(field, UNSTATED) for field in fields)]
        for name in manifest.sources
    ]
    return [
        *licence_list(manifest),
        "\n| Source | Authors | Origin | Licence |",
        "|---|---|---|---|",
        *(f"| {' | '.join(map(escaped, row))} |" for row in rows),
    ]
