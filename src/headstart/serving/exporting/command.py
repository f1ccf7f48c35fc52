"""`export`: write a model that runs without Headstart, or without a network."""

import contextlib
import tempfile
from pathlib import Path
from typing import Any

from headstart.base import output
from headstart.base.errors import HeadstartError, require_one_of
from headstart.base.written_files import files_in
from headstart.data.dataset import as_data
from headstart.data.examples import Examples
from headstart.data.held_out import read_like, unknown_classes
from headstart.display.progress import Messages
from headstart.models.saved.manifest import MANIFEST, MANIFEST_FILE, Manifest
from headstart.runtime.hardware import Hardware
from headstart.serving.exporting import pushing
from headstart.serving.exporting.result import FORMATS, HEADSTART, ONNX, TRANSFORMERS, Export
from headstart.serving.inputs import as_test_set
from headstart.serving.kinds import served
from headstart.serving.loading import FLOAT32, INT8, Saved


def export(
    run: str | Path,
    *,
    format: str = ONNX,
    out: str | Path | None = None,
    int8: bool = False,
    test: Any = None,
    push: str | None = None,
    overwrite: bool = False,
    model: str | Path | None = None,
    workers: int | None = None,
    quiet: bool = False,
) -> Export:
    """Write a copy of a model that runs elsewhere. One that answers differently is refused.

    `load` and `predict` open every format.

    Args:
        run: The `out` folder of a search, or whatever else `load` takes but an ONNX export.
        format: `onnx` needs only onnxruntime and tokenizers. `transformers` adds what
            `transformers.pipeline` needs. `headstart` is the saved model with its encoder inside.
        int8: Quantise the graph, and report what that changes.
        test: Rows to check the export on, besides made-up texts. Their labels are scored.
        push: `OWNER/NAME` on the Hugging Face Hub. A new repository is private.
        overwrite: Replace an earlier export in `out` or on the Hub.
        model: Where the encoder is now, if the folder that it was trained from has moved.

    Example:
        >>> shipped = headstart.export("run", out="shipped")
    """
    require_one_of("format", format, FORMATS)
    if out is None and push is None:
        raise HeadstartError("Say where the export goes, with --out FOLDER or --push OWNER/NAME.")
    if int8 and format == HEADSTART:
        raise HeadstartError("--int8 quantises an ONNX graph. Use --format onnx or transformers.")
    threads, messages = Hardware("cpu", workers).threads, Messages(quiet=quiet)
    saved = Saved.at(run, model)
    if saved.manifest.graph:
        raise HeadstartError(f"{run} is an ONNX export. Export from the search that it came from.")
    if format == TRANSFORMERS and not served(saved.manifest.kind).pipeline_model:
        raise HeadstartError(
            "transformers 5 has no pipeline for question answering. Use --format onnx."
        )
    rows = None if test is None else _test_rows(test, saved.manifest, messages)
    if push:
        pushing.require_pushable(push, overwrite=overwrite)
    with contextlib.ExitStack() as stack:
        place = Path(out or stack.enter_context(tempfile.TemporaryDirectory())).expanduser()
        stack.enter_context(output.claim(place, [*saved.inputs(), as_data(test).source]))
        _require_room(place, overwrite=overwrite)
        messages.say("Exporting and checking...")
        from headstart.serving.exporting.writing import write_export

        with output.replacing(place) as folder:
            check = write_export(saved, folder, format, rows, push, threads, int8=int8)
            files = sorted(files_in(folder))
        return Export(
            format=format,
            precision=INT8 if int8 else FLOAT32,
            out=str(place) if out else None,
            pushed=push and pushing.push(place, push, files),
            files=files,
            bytes=sum((place / file).stat().st_size for file in files),
            check=check,
            warnings=messages.warnings,
        )


def _test_rows(test: Any, manifest: Manifest, messages: Messages) -> Examples:
    task = read_like(as_test_set(test, manifest), manifest.columns, manifest.kind.name, messages)
    unknown_classes(manifest.kind, task.rows.labelled().labels, messages)
    return manifest.kind.as_learnt(task.rows)


def _require_room(place: Path, *, overwrite: bool) -> None:
    if not MANIFEST.holds(place / MANIFEST_FILE):
        output.require_empty(place, "export")
        return
    held = MANIFEST.read(place / MANIFEST_FILE)
    if not (held.graph or held.carried_encoder):
        raise HeadstartError(f"{place} holds a trained model. Give --out a new folder.")
    if not overwrite:
        raise HeadstartError(
            f"{place} holds an earlier export. Give --out a new folder, or pass --overwrite."
        )
