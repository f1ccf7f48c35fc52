"""The README of a saved model: code that gives its outputs without Headstart."""

from headstart.models.recipe import FROZEN, UPPER_LAYERS, upper_layers
from headstart.models.saved.licences import licence_list
from headstart.models.saved.manifest import Manifest

_BASE = 'model = AutoModel.from_pretrained(about["encoder"], revision=about["revision"])'
_LOADING = {
    FROZEN: ("", _BASE),
    "adapter": (
        "import adapters\n",
        f"{_BASE}\nadapters.init(model)\n"
        'model.load_adapter(f"{folder}/tuned", set_active=True, use_safetensors=True)',
    ),
    "lora": (
        "import peft\n",
        f'{_BASE}\nmodel = peft.PeftModel.from_pretrained(model, f"{{folder}}/tuned")',
    ),
    "full": ("", 'model = AutoModel.from_pretrained(f"{folder}/tuned")'),
}
_MASK = 'mask = inputs["attention_mask"][..., None]\n    '
_POOLING = {
    "mean": _MASK + "pooled = (states * mask).sum(1) / mask.sum(1)",
    "mean_sqrt_len_tokens": _MASK + "pooled = (states * mask).sum(1) / mask.sum(1).sqrt()",
    "weightedmean": _MASK + "weights = mask.cumsum(1) * mask\n"
    "    pooled = (states * weights).sum(1) / weights.sum(1)",
    "max": _MASK + "pooled = states.masked_fill(mask == 0, -torch.inf).amax(1)",
    "cls": "pooled = states[:, 0]",
    "lasttoken": 'pooled = states[range(len(states)), inputs["attention_mask"].sum(1) - 1]',
}
_WHOLE = """\
def outputs(texts, pairs=None):
    texts = [about["prompt"] + text for text in texts]
    inputs = tokenizer(texts, pairs, padding=True, padding_side="right", truncation=True,
                       max_length=about["max_length"], return_tensors="pt")
    states = model(**inputs).last_hidden_state
    {pooling}
    return pooled @ head["weight"].T + head["bias"]"""
_PASSAGES = """\
def outputs(*columns):
    \"""For texts of up to `about["passages"]["whole"]` tokens; Headstart cuts longer ones up.\"""
    means = []
    for texts in columns:
        texts = [about["prompt"] + text for text in texts]
        inputs = tokenizer(texts, padding=True, padding_side="right", return_tensors="pt")
        states = model(**inputs, output_hidden_states=True).hidden_states
        mask = inputs["attention_mask"][..., None]
        means.append(torch.cat([(states[n] * mask).sum(1) / mask.sum(1) for n in {layers}], 1))
    blocks = [mean - centre for mean, centre in zip(means, head["centre"])]
    if about["passages"]["paired"]:
        sides = (block.view(len(block), len({layers}), -1) for block in blocks)
        product = torch.mul(*(torch.nn.functional.normalize(side, dim=-1) for side in sides))
        blocks += [(means[0] - means[1]).abs(), product.flatten(1), product.sum(2)]
    return torch.cat(blocks, 1) @ head["weight"].T + head["bias"]"""
_WORD_MEANS = """\
def outputs(tokens):
    \"""For what fits in `about["max_length"]` tokens; Headstart slides over more.\"""
    inputs = tokenizer(" ".join(tokens), return_tensors="pt")
    starts = [sum(len(token) + 1 for token in tokens[:i]) for i in range(len(tokens))]
    firsts = [inputs.char_to_token(start) for start in starts]
    ends = [inputs.char_to_token(start + len(t) - 1) + 1 for start, t in zip(starts, tokens)]
    states = model(**inputs, output_hidden_states=True).hidden_states
    states = torch.cat([states[n][0] for n in {layers}], 1)
    words = torch.stack([states[first:end].mean(0) for first, end in zip(firsts, ends)])
    return words @ head["weight"].T + head["bias"]"""
_ONE_WINDOW = '"""For what fits in `about["max_length"]` tokens; Headstart slides over more."""'
_FIRST_PIECES = f"""\
def outputs(tokens):
    {_ONE_WINDOW}
    inputs = tokenizer(" ".join(tokens), return_tensors="pt")
    starts = [sum(len(token) + 1 for token in tokens[:i]) for i in range(len(tokens))]
    states = model(**inputs).last_hidden_state[0]
    first_pieces = states[[inputs.char_to_token(start) for start in starts]]
    return first_pieces @ head["weight"].T + head["bias"]"""
_FIRST_PIECES_OF_A_PAIR = f"""\
def outputs(question, context, word_starts):
    {_ONE_WINDOW}
    inputs = tokenizer(question, context, return_tensors="pt")
    states = model(**inputs).last_hidden_state[0]
    first_pieces = states[[inputs.char_to_token(0, start, 1) for start in word_starts]]
    return (first_pieces - states[0]) @ head["weight"].T + head["bias"]"""
#: The `adapters` library refuses other families, or loads them without the adapter's weights.
_ADAPTERS_FAMILIES = ("bert", "distilbert", "roberta", "xlm-roberta")
_OWN_ENVIRONMENT = """
`adapters` needs an environment of its own, since it pins an older transformers than Headstart's."""
_OPENING = """\
# A model trained with Headstart

`headstart predict THIS_FOLDER FILE` applies it, and `headstart export THIS_FOLDER --out FOLDER`
writes a checked copy that runs without Headstart.
"""
_NO_CODE = "\nThe `adapters` library cannot load these weights for a {family} encoder.\n"
_CODE = """
This code, run in this folder, also gives its outputs.
{meaning}{environment}

```python
import json

{imports}import torch
from safetensors.torch import load_file
from transformers import AutoModel, AutoTokenizer

folder = "."
with open(f"{{folder}}/headstart.json", encoding="utf-8") as file:
    about = json.load(file)
tokenizer = AutoTokenizer.from_pretrained(about["encoder"], revision=about["revision"])
{loading}
model.eval()
head = load_file(f"{{folder}}/head.safetensors")


@torch.no_grad()
{function}
```
"""
_COMBINATION = """\
# Models combined by Headstart

`headstart predict THIS_FOLDER FILE` applies them together. Each folder in `members/` is a model
with outputs of its own. {how}
"""
_ADDED = "They share one head, so those are added."
_AVERAGED = "Their probabilities are averaged or, for regression and QA, the outputs themselves."


def combination_card(manifest: Manifest) -> str:
    return _COMBINATION.format(how=_ADDED if manifest.joined else _AVERAGED)


def model_card(manifest: Manifest, family: str, depth: int) -> str:
    """`family` is the encoder's `model_type`, and `depth` counts its layers."""
    if manifest.asking:
        return _OPENING
    adapted = manifest.architecture.tuning == "adapter"
    if adapted and family not in _ADAPTERS_FAMILIES:
        return _OPENING + _NO_CODE.format(family=family)
    imports, loading = _LOADING[manifest.architecture.tuning]
    kind, pooling = manifest.kind, manifest.architecture.pooling
    if pooling == UPPER_LAYERS:
        layers = [layer + 1 for layer in upper_layers(depth)]
        function = (_PASSAGES if manifest.passages else _WORD_MEANS).format(layers=layers)
    elif kind.by_word:
        function = _FIRST_PIECES_OF_A_PAIR if manifest.columns.text_pair else _FIRST_PIECES
    else:
        function = _WHOLE.format(pooling=_POOLING.get(pooling))
    return _OPENING + _CODE.format(
        meaning=kind.outputs_in_words,
        environment=_OWN_ENVIRONMENT * adapted,
        imports=imports,
        loading=loading,
        function=function,
    )


def licence_section(manifest: Manifest) -> str:
    return "\n".join(["\n## Licences\n", *licence_list(manifest), ""]) * bool(manifest.sources)
