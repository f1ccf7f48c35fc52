"""Do saved models and their exports give the same answers outside Headstart?

The code in each README is run by another Python, which has `adapters`, `peft` and `onnxruntime`.
"""

import argparse
import json
import subprocess
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

import headstart
from benchmarks.machine import record
from headstart.data.dataset import Data
from headstart.data.loading import load_task
from headstart.models.encoding.checkpoint import DEFAULT_MODEL
from headstart.models.encoding.encoder import Encoder
from headstart.models.encoding.spec import EncoderSettings
from headstart.models.presets import choose_preset
from headstart.models.saved.manifest import Manifest
from headstart.models.saved.saving import load_model, save_model
from headstart.models.training.trained import LOSSES, TrainedModel
from headstart.runtime.jobs import source_job
from headstart.runtime.running import run_job

CASES = [
    (DEFAULT_MODEL, "default", "adapter"),
    (DEFAULT_MODEL, "default", "lora"),
    (DEFAULT_MODEL, "default", "full"),
    ("google-bert/bert-base-uncased", "thesis", "adapter"),
    ("distilbert/distilbert-base-uncased", "default", "adapter"),
    ("FacebookAI/roberta-base", "default", "adapter"),
]
#: A few steps move the weights enough to show whether the other side loads them.
ROWS, EPOCHS = 12, 3


def run_readme(python: Path, folder: Path, call: str) -> list:
    code = (folder / "README.md").read_text().split("```python")[1].split("```")[0]
    script = f"import sys\nsys.modules['headstart'] = None\n{code}\nprint(json.dumps({call}))"
    printed = subprocess.check_output([python, "-c", script], cwd=folder, text=True)
    return json.loads(printed.splitlines()[-1])


def compare(python: Path, model: str, preset: str, tuning: str) -> dict[str, float]:
    task = load_task(Data(Path(__file__).parents[2] / "examples" / "app_feedback.csv"))
    rows, recipe = task.sample(task.rows, ROWS, seed=0), choose_preset(preset, tuning).recipe
    recipe = replace(recipe, source=replace(recipe.source, epochs=EPOCHS))
    kind, architecture, texts = task.describe(rows), recipe.architecture, list(rows.texts)
    encoder = Encoder(spec := EncoderSettings(model, "float32").spec, "cpu")
    tensors = run_job(encoder, source_job(spec, recipe, rows, kind)).arrays
    trained = TrainedModel(spec, architecture, kind, tensors, tensors.pop(LOSSES), "")
    about = (spec.checkpoint.name, spec.checkpoint.revision, encoder.max_length, spec.precision)
    manifest = Manifest(*about, architecture, kind, task.columns, [], prompt=spec.prompt)
    with tempfile.TemporaryDirectory() as scratch:
        saved, exported = Path(scratch, "model"), Path(scratch, "onnx")
        save_model(saved, encoder, manifest, trained)
        network = load_model(saved, encoder, manifest)
        theirs = run_readme(python, saved, f"outputs({texts!r}).tolist()")
        check = headstart.export(saved, out=exported, quiet=True).check
        labels = run_readme(python, exported, f"predict({texts!r})")
    ours = network.outputs(rows)
    # How far off the logits would be if the other library had ignored the tuned weights.
    network.tuning = type(network.tuning)(encoder, architecture)
    return {
        "largest_difference": float(np.abs(ours - theirs).max()),
        "without_the_tuned_weights": float(np.abs(ours - network.outputs(rows)).max()),
        "onnx_largest_difference": check.largest_difference,
        "onnx_same_labels": float(np.mean(np.array(labels) == kind.decode(ours, rows))),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer-python", type=Path, required=True)
    python = parser.parse_args().peer_python.absolute()
    record("exports", {", ".join(case): compare(python, *case) for case in CASES})


if __name__ == "__main__":
    main()
