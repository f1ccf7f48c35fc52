"""The README of a saved model: code that gives its outputs without Headstart."""

from headstart.training.manifest import Manifest
from headstart.training.recipe import FROZEN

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
_POOLING = {
    "mean": 'mask = inputs["attention_mask"][..., None]\n'
    "    pooled = (states * mask).sum(1) / mask.sum(1)",
    "cls": "pooled = states[:, 0]",
}
_CARD = """\
# A model trained with Headstart

`headstart predict THIS_FOLDER FILE` applies it. Without Headstart, run this code in this folder.
For classification the outputs are logits, in the order of `about["kind"]["classes"]`. For
regression, multiply the one output by `about["kind"]["deviation"]` and add its `"mean"`.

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
def outputs(texts, pairs=None):
    inputs = tokenizer(texts, pairs, padding=True, truncation=True,
                       max_length=about["max_length"], return_tensors="pt")
    states = model(**inputs).last_hidden_state
    {pooling}
    return pooled @ head["weight"].T + head["bias"]
```
"""


def model_card(manifest: Manifest) -> str:
    imports, loading = _LOADING[manifest.architecture.tuning]
    pooling = _POOLING[manifest.architecture.pooling]
    return _CARD.format(imports=imports, loading=loading, pooling=pooling)
