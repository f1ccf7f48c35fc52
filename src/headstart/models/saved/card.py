"""The README of a saved model: code that gives its outputs without Headstart."""

from headstart.models.recipe import FROZEN, LAYERS, PAIRED_LAYERS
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
_LAYER_MEANS = """depth = len(found.hidden_states) - 1
    read = [max(round(share * depth), depth // 2 + 1) for share in (2 / 3, 5 / 6)]
    layers = torch.stack([*(found.hidden_states[number] for number in read), states], 1)
    mask = inputs["attention_mask"][:, None, :, None]
    mean = lambda kept: (layers * kept).sum(2) / kept.sum(2).clamp(min=1)
    """
_MASK = 'mask = inputs["attention_mask"][..., None]\n    '
_POOLING = {
    "mean": _MASK + "pooled = (states * mask).sum(1) / mask.sum(1)",
    "mean_sqrt_len_tokens": _MASK + "pooled = (states * mask).sum(1) / mask.sum(1).sqrt()",
    "weightedmean": _MASK + "weights = mask.cumsum(1) * mask\n"
    "    pooled = (states * weights).sum(1) / weights.sum(1)",
    "max": _MASK + "pooled = states.masked_fill(mask == 0, -torch.inf).amax(1)",
    "cls": "pooled = states[:, 0]",
    "lasttoken": 'pooled = states[range(len(states)), inputs["attention_mask"].sum(1) - 1]',
    LAYERS: _LAYER_MEANS + "pooled = mean(mask).flatten(1)",
    PAIRED_LAYERS: _LAYER_MEANS
    + """ends = (inputs["input_ids"] == tokenizer.sep_token_id).long()
    second = (ends.cumsum(1) - ends > 0)[:, None, :, None]
    u, v = mean(mask * ~second), mean(mask * second)
    unit = lambda side: torch.nn.functional.normalize(side, dim=-1)
    product = unit(u - head["centre"][:, 0]) * unit(v - head["centre"][:, 1])
    blocks = [mean(mask), u, v, (u - v).abs(), product, product.sum(-1, keepdim=True)]
    pooled = torch.cat(blocks, -1).flatten(1)""",
}
_MEANINGS = {
    "classification": 'The outputs are logits, in the order of `about["kind"]["classes"]`.',
    "multilabel": 'The outputs are logits, in the order of `about["kind"]["classes"]`; a text has '
    "the\nclasses whose logit is above 0.",
    "regression": 'Multiply the one output by `about["kind"]["deviation"]` and add its `"mean"`.',
    "tagging": 'The outputs are logits for each token, in the order of `about["kind"]["classes"]`.'
    '\nWith a `"scheme"`, they are O and then the B and the I of each class.',
    "qa": "The outputs are each word's logits for starting and for ending the answer, whose sum\n"
    'scores a span. If `about["kind"]["abstains"]`, no answer scores 0.',
}
_WHOLE = """\
def outputs(texts, pairs=None):
    texts = [about["prompt"] + text for text in texts]
    inputs = tokenizer(texts, pairs, padding=True, padding_side="right", truncation=True,
                       max_length=about["max_length"], return_tensors="pt")
    found = model(**inputs, output_hidden_states=True)
    states = found.last_hidden_state
    {pooling}
    return pooled @ head["weight"].T + head["bias"]"""
_ONE_WINDOW = '"""For what fits in `about["max_length"]` tokens; Headstart slides over more."""'
_BY_WORD = {
    "tagging": f"""\
def outputs(tokens):
    {_ONE_WINDOW}
    inputs = tokenizer(" ".join(tokens), return_tensors="pt")
    starts = [sum(len(token) + 1 for token in tokens[:i]) for i in range(len(tokens))]
    states = model(**inputs).last_hidden_state[0]
    first_pieces = states[[inputs.char_to_token(start) for start in starts]]
    return first_pieces @ head["weight"].T + head["bias"]""",
    "qa": f"""\
def outputs(question, context, word_starts):
    {_ONE_WINDOW}
    inputs = tokenizer(question, context, return_tensors="pt")
    states = model(**inputs).last_hidden_state[0]
    first_pieces = states[[inputs.char_to_token(0, start, 1) for start in word_starts]]
    return (first_pieces - states[0]) @ head["weight"].T + head["bias"]""",
}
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
COMBINATION_CARD = """\
# Models combined by Headstart

`headstart predict THIS_FOLDER FILE` applies them together. Each folder in `members/` is a whole
model, with the code that gives its outputs. Their probabilities are averaged or, for regression
and question answering, the outputs themselves.
"""


def model_card(manifest: Manifest, family: str) -> str:
    """`family` is the encoder's `model_type`."""
    adapted = manifest.architecture.tuning == "adapter"
    if adapted and family not in _ADAPTERS_FAMILIES:
        return _OPENING + _NO_CODE.format(family=family)
    imports, loading = _LOADING[manifest.architecture.tuning]
    pooling = _POOLING[manifest.architecture.pooling]
    name = manifest.kind.name
    function = _BY_WORD.get(name) or _WHOLE.format(pooling=pooling)
    return _OPENING + _CODE.format(
        meaning=_MEANINGS[name],
        environment=_OWN_ENVIRONMENT * adapted,
        imports=imports,
        loading=loading,
        function=function,
    )


def licence_section(manifest: Manifest) -> str:
    return "\n".join(["\n## Licences\n", *licence_list(manifest), ""]) * bool(manifest.sources)
