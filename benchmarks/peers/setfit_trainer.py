"""Train SetFit at its defaults, in an environment of its own, and label and embed the rows."""

import json
import sys
import tempfile
import time
from pathlib import Path

import setfit
import torch
from datasets import Dataset
from unpadded import skip_padding

request, answer = json.loads(Path(sys.argv[1]).read_text()), Path(sys.argv[2])
model = setfit.SetFitModel.from_pretrained(request["model"])
body = model.model_body[0].auto_model
if request["skip_padding"] and body.config.model_type == "bert":
    skip_padding(body)
rows = Dataset.from_dict({"text": request["texts"], "label": request["labels"]})
with tempfile.TemporaryDirectory() as scratch:
    # Checkpoints and loggers would only add to its time.
    arguments = setfit.TrainingArguments(
        output_dir=scratch, seed=request["seed"], save_strategy="no", report_to="none"
    )
    start = time.perf_counter()
    # Its own option for mixed precision needs a GPU. Cached casts would miss the updates.
    with torch.autocast("cpu", enabled=request["bfloat16"], cache_enabled=False):
        setfit.Trainer(model=model, args=arguments, train_dataset=rows).train()
    seconds = time.perf_counter() - start
predicted = model.predict(request["test"], as_numpy=True, use_labels=False).tolist()
found = {"seconds": seconds, "predicted": predicted, "version": setfit.__version__}
found |= {name: model.encode(request[name]).tolist() for name in ("texts", "test")}
answer.write_text(json.dumps(found))
