"""The README of an export: a model card for the Hub, with the code that runs it."""

import json
import re

from headstart.base.errors import listing
from headstart.models.saved.licences import UNSTATED, escaped, licence_list
from headstart.models.saved.manifest import Manifest
from headstart.serving.exporting.result import HEADSTART, ONNX, TRANSFORMERS, Check
from headstart.serving.exporting.standalone import source_of, source_of_joining
from headstart.serving.graphs.engine import graph_folders
from headstart.serving.kinds import served

_ONNX = """\
It needs only `onnxruntime` and `tokenizers`. Run this in the model's folder.

```python
import json
import os

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # or ONNX Runtime reports to Microsoft
import onnxruntime
from tokenizers import Tokenizer
{functions}
{predict}
```

{remark}"""
_ONE = """\
session = onnxruntime.InferenceSession("model.onnx")
tokenizer = Tokenizer.from_file("tokenizer.json")
"""
_PARTS = """\
parts = [
    (onnxruntime.InferenceSession(at + "/model.onnx"), Tokenizer.from_file(at + "/tokenizer.json"))
    for at in {folders}
]
"""
_JOINED = """\
labels = json.load(open("labels.json", encoding="utf-8"))


def predict(texts):
    \"\"\"{takes}\"\"\"
    logits = joined_logits(texts, parts)
    outputs = {from_logits}
    {decoding}"""
_BY_ROW = """\
labels = json.load(open("labels.json", encoding="utf-8"))
fields = {{"input_ids": "ids", "attention_mask": "attention_mask", "token_type_ids": "type_ids"}}
names = [node.name for node in session.get_inputs()]


def predict(texts):
    \"\"\"{takes}\"\"\"
    batch = tokenizer.encode_batch(texts)
    inputs = {{name: [getattr(row, fields[name]) for row in batch] for name in names}}
    (outputs,) = session.run(["{output}"], inputs)
    {decoding}"""
_BY_WORD = """\
for _, tokenizer in parts:
    tokenizer.no_truncation()
about = json.load(open("decoding.json", encoding="utf-8"))


def predict(texts):
    \"\"\"{takes} Gives each one's entities, in characters of the text as it was given.\"\"\"
    return [{function}(text, parts, about) for text in texts]"""
_TRANSFORMERS = """\
It needs `transformers`, `torch` and `onnxruntime`, and runs on the CPU. The code that you trust is
`modeling_headstart.py`, which hands the tokens to the ONNX graph.

```python
from transformers import pipeline

predict = pipeline("{task}", "{where}", trust_remote_code=True, {options})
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
    kind, task = manifest.kind, served(manifest.kind).task
    about: dict[str, object] = {"pipeline_tag": task, "tags": ["headstart"]}
    if re.fullmatch(r"[\w.-]+/[\w.-]+", manifest.encoder):
        about["base_model"] = manifest.encoder
    if format == TRANSFORMERS:
        about["library_name"] = TRANSFORMERS
    options = served(kind).pipeline_options
    use = {
        ONNX: _onnx_code(manifest),
        TRANSFORMERS: _TRANSFORMERS.format(task=task, where=repository or ".", options=options),
        HEADSTART: _HEADSTART.format(where=f"hf://models/{repository}" if repository else "."),
    }
    classes = f" Its classes: {listing(map(escaped, kind.output_labels(manifest.columns.label)))}."
    lines = [
        *("---", *(f"{key}: {json.dumps(value)}" for key, value in about.items()), "---", ""),
        f"# A {kind.name} model trained with Headstart\n",
        f"It is built on {escaped(manifest.encoder)}, whose licence applies to it too."
        + classes * bool(kind.classes),
        "\n## Use\n",
        use[format].rstrip(),
        "\n## Checked against the trained model\n",
        f"The weights are in {manifest.graph or 'float32'}. {check.sentence()}",
        "\n## Sources\n",
        *_sources(manifest),
    ]
    return "\n".join(lines) + "\n"


def _onnx_code(manifest: Manifest) -> str:
    kind, own, columns = manifest.kind, served(manifest.kind), manifest.columns
    takes = "A list of (first, second) pairs." if columns.text_pair else "A list of texts."
    remark = ""
    if columns.more_texts:
        takes = f'A list of texts, each the {columns.fields} cells of a row with "\\x1f" between.'
        remark = f"The columns, in order: {listing(map(escaped, columns.texts))}."
    takes = own.takes or takes
    functions, parts = "", _PARTS.format(folders=json.dumps(graph_folders(manifest)))
    shown = {"takes": takes, "decoding": own.decoding.format(kind=kind)}
    if own.by_word:
        functions = source_of(own.by_word) + "\n"
        predict = parts + _BY_WORD.format(takes=takes, function=own.by_word)
    elif manifest.apart:
        functions = source_of_joining() + "\n"
        predict = parts + _JOINED.format(from_logits=own.from_logits(kind), **shown)
    else:
        predict = _ONE + _BY_ROW.format(output=own.outputs[0], **shown)
    return _ONNX.format(functions=functions, predict=predict, remark=remark)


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
