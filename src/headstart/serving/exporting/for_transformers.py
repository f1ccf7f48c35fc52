"""What an ONNX export needs besides, to be a model for `transformers.pipeline`.

No class of transformers has adapters or a head on several layers, so the graph does the work.
"""

import json
import shutil
from pathlib import Path
from typing import Any

import torch
from transformers import PreTrainedTokenizerFast

from headstart.data.examples import Examples
from headstart.data.limits import READ_CHARACTERS
from headstart.models.saved.manifest import Manifest
from headstart.serving.checking import require_same
from headstart.serving.exporting import pipeline_model
from headstart.serving.exporting.standalone import decoding_of, source_of, source_of_joining
from headstart.serving.graphs.engine import TOKENIZER_FILE, Graph, for_tokenizer, graph_folders
from headstart.serving.kinds import LOGITS, served

_MODULE, _CHECKED_ROWS = "modeling_headstart", 8
_ENTITY_PIPELINE = '''

from transformers import TokenClassificationPipeline


class EntityPipeline(TokenClassificationPipeline):
    """Gives Headstart's entities for texts of any length, also under transformers' usual keys."""

    def __call__(self, inputs, **options):
        if options.get("aggregation_strategy") == "none" or options.get("is_split_into_words"):
            if len(self.model.parts) > 1:
                raise ValueError("This model joins several tokenizers, and gives whole entities.")
            return super().__call__(inputs, **options)
        for _, tokenizer in self.model.parts:
            tokenizer.no_truncation()
        if not isinstance(inputs, str):
            return [self(text) for text in inputs]
        found = tagged_entities(inputs, self.model.parts, self.model.config.decoding)
        usual = {"entity_group": "label", "word": "text", "score": "confidence"}
        return [entity | {key: entity[usual[key]] for key in usual} for entity in found]
'''
_JOINED_PIPELINE = '''

from transformers import TextClassificationPipeline


class JoinedPipeline(TextClassificationPipeline):
    """Each graph has its own tokenizer, so a text is scored before it would be batched."""

    def preprocess(self, inputs, **options):
        if isinstance(inputs, dict):
            text, pair = inputs["text"], inputs.get("text_pair")
            inputs = text if pair is None else (text, pair)
        logits = joined_logits([inputs], self.model.parts)
        return {{"logits": torch.from_numpy({shown})}}

    def _forward(self, scored):
        return scored
'''


def add_pipeline(
    folder: Path, manifest: Manifest, first: Graph, theirs: Any, rows: Examples
) -> None:
    """`first` is the export's first graph, and `theirs` the encoder's own tokenizer."""
    kind, graphs = manifest.kind, graph_folders(manifest)
    if manifest.apart:  # a pipeline cannot do without a tokenizer beside its config
        shutil.copyfile(folder / graphs[0] / TOKENIZER_FILE, folder / TOKENIZER_FILE)
    labels, own = kind.output_labels(manifest.columns.label), served(kind)
    longest = READ_CHARACTERS if manifest.passages else manifest.max_length
    config: dict[str, Any] = {
        "model_type": pipeline_model.HeadstartConfig.model_type,
        "architectures": ["HeadstartModel"],
        "auto_map": {
            "AutoConfig": f"{_MODULE}.HeadstartConfig",
            own.pipeline_model: f"{_MODULE}.HeadstartModel",
        },
        "id2label": dict(enumerate(labels)),
        "label2id": {label: number for number, label in enumerate(labels)},
        "problem_type": own.problem_type,
        "max_position_embeddings": longest,
        "graphs": graphs,
        "graph_output": own.pipeline_output,
    }
    code = Path(pipeline_model.__file__).read_text(encoding="utf-8")
    pipeline = None
    if own.by_word:
        code, pipeline = f"{code}\n\n{source_of(own.by_word)}{_ENTITY_PIPELINE}", "EntityPipeline"
        config["decoding"] = decoding_of(folder, manifest)
    elif manifest.apart:
        shown = LOGITS if own.pipeline_output == LOGITS else own.from_logits(kind)
        code += f"\n\n{source_of_joining()}{_JOINED_PIPELINE.format(shown=shown)}"
        pipeline = "JoinedPipeline"
    if pipeline:
        custom = {"impl": f"{_MODULE}.{pipeline}", "pt": [own.pipeline_model]}
        config["custom_pipelines"] = {own.task: custom}
    tokenizer = {
        "tokenizer_class": "PreTrainedTokenizerFast",
        "model_max_length": longest,
        "model_input_names": first.inputs,
        "truncation_side": theirs.truncation_side,
        "pad_token": theirs.convert_ids_to_tokens(theirs.pad_token_id or 0),
    }
    for name, content in (("config.json", config), ("tokenizer_config.json", tokenizer)):
        (folder / name).write_text(json.dumps(content, indent=2) + "\n")
    (folder / f"{_MODULE}.py").write_text(code, encoding="utf-8")
    if not manifest.apart:  # whose pipeline only calls the graphs' own tokenizers
        _check(folder, manifest, first, rows.take(range(min(len(rows), _CHECKED_ROWS))))


def _check(folder: Path, manifest: Manifest, graph: Graph, rows: Examples) -> None:
    """Through transformers' own tokenizer and the model's class, a text at a time."""
    tokenizer = PreTrainedTokenizerFast.from_pretrained(folder, trust_remote_code=False)
    model, kind = pipeline_model.HeadstartModel.from_pretrained(str(folder)), manifest.kind
    for row in range(len(rows)):
        one = rows.take([row])
        inputs = tokenizer(for_tokenizer(one, manifest), truncation=True, return_tensors="pt")
        with torch.no_grad():
            found, expected = model(**inputs).logits.numpy(), graph.read(one)[0]
        if kind.by_word:
            if inputs["input_ids"].shape[1] == manifest.max_length:
                continue  # Headstart slides a window over a long text, and a pipeline cuts it
            (expected,) = graph.session.run([LOGITS], graph.inputs_by_window(one)[0])
        elif served(kind).pipeline_output != LOGITS:
            expected = kind.answers(expected)
        require_same(expected, found, "its copy for transformers")
