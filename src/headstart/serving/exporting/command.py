"""`export`: write a model that runs without Headstart, or without a network."""

import contextlib
import json
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

from headstart.base import output
from headstart.base.errors import HeadstartError, require_one_of
from headstart.base.written_files import files_in
from headstart.data.dataset import as_data, with_defaults
from headstart.data.examples import Examples
from headstart.data.held_out import read_like, unknown_classes
from headstart.display.progress import Messages
from headstart.models.saved.manifest import MANIFEST, MANIFEST_FILE
from headstart.runtime.hardware import Hardware
from headstart.runtime.memory import returning_memory
from headstart.serving.checking import probe_rows
from headstart.serving.exporting import pushing
from headstart.serving.exporting.card import export_card
from headstart.serving.exporting.comparison import compare
from headstart.serving.exporting.credits import credits_of
from headstart.serving.exporting.formats import FORMATS, HEADSTART, ONNX, TRANSFORMERS
from headstart.serving.exporting.result import Check, Export
from headstart.serving.inputs import as_dataset
from headstart.serving.loading import FLOAT32, INT8, Saved

_CARD_FILE, _PROBES = "README.md", 32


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
    saved = _original(run, model)
    rows = None if test is None else _test_rows(test, saved, messages)
    if push:
        pushing.require_pushable(push, overwrite=overwrite)
    with contextlib.ExitStack() as stack:
        place = Path(out or stack.enter_context(tempfile.TemporaryDirectory())).expanduser()
        stack.enter_context(output.claim(place, [*saved.inputs(), as_data(test).source]))
        _require_room(place, overwrite=overwrite)
        messages.say("Exporting and checking...")
        with output.replacing(place) as folder:
            check = _write(saved, folder, format, rows, push, threads, int8=int8)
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


def _original(run: str | Path, moved_encoder: str | Path | None) -> Saved:
    saved = Saved.at(run, moved_encoder)
    if saved.manifest.graph:
        raise HeadstartError(f"{run} is an ONNX export. Export from the search that it came from.")
    return saved


def _test_rows(test: Any, saved: Saved, messages: Messages) -> Examples:
    manifest = saved.manifest
    data = with_defaults(as_dataset(test, manifest), {"finished": manifest.reading.get("finished")})
    task = read_like(data, manifest.columns, manifest.kind.name, messages)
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


@returning_memory()
def _write(
    saved: Saved,
    folder: Path,
    format: str,
    test: Examples | None,
    repository: str | None,
    threads: int,
    *,
    int8: bool,
) -> Check:
    from headstart.serving.exporting.for_onnx import write_onnx
    from headstart.serving.exporting.for_transformers import add_pipeline, require_pipeline
    from headstart.serving.exporting.with_encoder import write_with_encoder

    kind = saved.manifest.kind
    if format == TRANSFORMERS:
        require_pipeline(kind)
    original = saved.with_torch("cpu", FLOAT32, threads)
    probes = probe_rows(original.encoder.tokenizer, saved.manifest, _PROBES)
    rows = probes + test if test else probes
    expected = original.outputs(rows)
    if format == HEADSTART:
        manifest, found = write_with_encoder(original, saved.folder, folder, rows, expected)
    else:
        manifest, found = write_onnx(original, folder, rows, expected, int8=int8)
    if format == TRANSFORMERS:
        add_pipeline(folder, manifest, original.encoder.tokenizer, probes)
    skipped = kind.units(probes).sum() if test else 0
    check = compare(kind, test or probes, expected[skipped:], found[skipped:], made_up=not test)
    manifest = replace(manifest, credits=credits_of(saved.folder, saved.manifest))
    MANIFEST.write(folder / MANIFEST_FILE, manifest)
    for network in original.networks:
        if (encoder := Path(network.encoder.spec.checkpoint.name)).is_absolute():
            _leave_out_path(encoder, folder)
    if (encoder := Path(manifest.encoder)).is_absolute():
        manifest = replace(manifest, encoder=encoder.name)
    card = export_card(manifest, format, check, repository)
    (folder / _CARD_FILE).write_text(card, encoding="utf-8")
    return check


def _leave_out_path(encoder: Path, folder: Path) -> None:
    """It means nothing on another machine, and is nobody else's business."""
    for name in (MANIFEST_FILE, "adapter_config.json", _CARD_FILE):
        for path in folder.rglob(name):
            text = path.read_text(encoding="utf-8")
            for escape in (True, False):
                whole, short = (
                    json.dumps(n, ensure_ascii=escape)[1:-1] for n in (str(encoder), encoder.name)
                )
                text = text.replace(whole, short)
            path.write_text(text, encoding="utf-8")
