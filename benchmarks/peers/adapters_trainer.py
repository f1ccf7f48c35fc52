"""The peer's side of speed/training.py. It runs in an environment with `adapters` installed."""

import json
import sys
import tempfile
import time
from importlib.metadata import version
from pathlib import Path

import torch
from adapters import AdapterTrainer, AutoAdapterModel, SeqBnConfig
from transformers import AutoTokenizer, DataCollatorWithPadding, TrainingArguments, set_seed


def run(folder, job, settings):
    set_seed(job["seed"])
    tokenizer = AutoTokenizer.from_pretrained(folder)
    model = AutoAdapterModel.from_pretrained(folder)
    model.add_adapter("source", config=SeqBnConfig(reduction_factor=model.config.hidden_size / 48))
    model.add_classification_head("source", num_labels=job["classes"])
    model.train_adapter("source")

    def encoded(texts, labels):
        return [
            {**tokenizer(text, truncation=True, max_length=128), "labels": label}
            for text, label in zip(texts, labels, strict=True)
        ]

    with tempfile.TemporaryDirectory() as scratch:
        start = time.perf_counter()
        # The default rate of 5e-5 is far too low for adapters and would flatter our score, so the
        # peer gets a suitable one.
        arguments = TrainingArguments(
            scratch,
            num_train_epochs=3,
            learning_rate=1e-3,
            seed=job["seed"],
            report_to="none",
            **settings,
        )
        trainer = AdapterTrainer(
            model=model,
            args=arguments,
            train_dataset=encoded(job["texts"], job["labels"]),
            data_collator=DataCollatorWithPadding(tokenizer),
        )
        trainer.train()
        seconds = time.perf_counter() - start
        test = encoded(job["test"], [0] * len(job["test"]))
        predicted = trainer.predict(test).predictions.argmax(axis=1).tolist() if test else []
    return {"seconds": seconds, "predicted": predicted, "version": version("adapters")}


if __name__ == "__main__":
    request = json.loads(Path(sys.argv[1]).read_text())
    if request["threads"]:
        torch.set_num_threads(request["threads"])
    first = request["jobs"][0]
    warm_up = {**first, "texts": first["texts"][:8], "labels": first["labels"][:8], "test": []}
    jobs = [warm_up, *request["jobs"]]
    answers = [run(request["model"], job, request["settings"]) for job in jobs][1:]
    Path(sys.argv[2]).write_text(json.dumps(answers))
