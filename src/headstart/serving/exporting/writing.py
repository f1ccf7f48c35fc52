"""Writing the files of an export, in any format, and checking that it answers as the model does."""

import json
import shutil
from dataclasses import replace
from itertools import compress
from pathlib import Path

import numpy as np
from tokenizers import Tokenizer

from headstart.base.arrays import Array
from headstart.data.examples import Examples
from headstart.data.kinds import Kind
from headstart.models.saved.base_encoder import carry_encoder
from headstart.models.saved.manifest import (
    HEAD_FILE,
    MANIFEST,
    MANIFEST_FILE,
    MEMBERS_FOLDER,
    TUNED_FOLDER,
    Manifest,
    member_folders,
)
from headstart.runtime.memory import returning_memory
from headstart.serving.checking import probe_rows, require_same
from headstart.serving.exporting.card import export_card
from headstart.serving.exporting.for_transformers import add_pipeline
from headstart.serving.exporting.result import HEADSTART, TRANSFORMERS, Check
from headstart.serving.exporting.standalone import decoding_of
from headstart.serving.graphs.building import finish_graphs, write_graphs
from headstart.serving.graphs.engine import (
    IDS,
    MASK,
    TOKENIZER_FILE,
    TYPES,
    Graph,
    for_tokenizer,
    graphs_in,
)
from headstart.serving.kinds import served
from headstart.serving.loading import FLOAT32, Saved
from headstart.serving.torch_engine import TorchEngine

_CARD_FILE, _PROBES, _BATCH_ROWS = "README.md", 32, 8


@returning_memory()
def write_export(
    saved: Saved,
    folder: Path,
    format: str,
    test: Examples | None,
    repository: str | None,
    threads: int,
    *,
    int8: bool,
) -> Check:
    kind = saved.manifest.kind
    original = saved.with_torch("cpu", FLOAT32, threads)
    probes = probe_rows(original.encoder.tokenizer, saved.manifest, _PROBES)
    rows = probes + test if test else probes
    expected = original.outputs(rows)
    if format == HEADSTART:
        manifest, found = _write_with_encoder(original, saved.folder, folder, rows, expected)
    else:
        manifest = write_graphs(original, folder, int8=int8)
        _write_json(folder / "labels.json", kind.output_labels(manifest.columns.label))
        if kind.by_word:
            _write_json(folder / "decoding.json", decoding_of(folder, manifest))
        else:
            for place, own in graphs_in(folder, manifest):
                _check_as_a_user_would(place, own, probes.take(range(_BATCH_ROWS)), threads)
        engine, found = finish_graphs(original, folder, manifest, rows, expected)
        if format == TRANSFORMERS:
            add_pipeline(folder, manifest, engine.graphs[0], original.encoder.tokenizer, probes)
    skipped = kind.units(probes).sum() if test else 0
    check = _changes(kind, test or probes, expected[skipped:], found[skipped:], made_up=not test)
    manifest = replace(manifest, credits=_credits(saved))
    MANIFEST.write(folder / MANIFEST_FILE, manifest)
    for network in original.networks:
        if (encoder := Path(network.encoder.spec.checkpoint.name)).is_absolute():
            _leave_out_path(encoder, folder)
    if (encoder := Path(manifest.encoder)).is_absolute():
        manifest = replace(manifest, encoder=encoder.name)
    card = export_card(manifest, format, check, repository)
    (folder / _CARD_FILE).write_text(card, encoding="utf-8")
    return check


def _write_with_encoder(
    original: TorchEngine, saved: Path, folder: Path, rows: Examples, expected: Array
) -> tuple[Manifest, Array]:
    """Copy the saved model with its encoder. Give the manifest, and the outputs for `rows`."""
    for name in (TUNED_FOLDER, MEMBERS_FOLDER):
        if (saved / name).is_dir():
            shutil.copytree(saved / name, folder / name, copy_function=shutil.copyfile)
    if (saved / HEAD_FILE).is_file():
        shutil.copyfile(saved / HEAD_FILE, folder / HEAD_FILE)
    if original.familiar:
        original.familiar.write(folder)
    manifest = carry_encoder(original.encoder.spec.checkpoint, folder, original.manifest)
    MANIFEST.write(folder / MANIFEST_FILE, manifest)
    for member, network in zip(member_folders(folder, manifest), original.networks, strict=True):
        if (own := MANIFEST.read(member / MANIFEST_FILE)).revision != manifest.revision:
            carried = carry_encoder(network.encoder.spec.checkpoint, member, own)
            MANIFEST.write(member / MANIFEST_FILE, carried)
    found = Saved.at(folder).with_torch("cpu", FLOAT32, original.threads).outputs(rows)
    require_same(expected, found, "its copy")
    return manifest, found


def _write_json(path: Path, content: object) -> None:
    path.write_text(json.dumps(content, ensure_ascii=False) + "\n", encoding="utf-8")


def _check_as_a_user_would(folder: Path, manifest: Manifest, rows: Examples, threads: int) -> None:
    """The rows as one batch, padded by the tokenizer's own file, through the first output."""
    graph, texts = Graph(folder, manifest, threads), for_tokenizer(rows, manifest)
    batch = Tokenizer.from_file(str(folder / TOKENIZER_FILE)).encode_batch(texts)
    fields = {IDS: "ids", MASK: "attention_mask", TYPES: "type_ids"}
    inputs = {name: [getattr(row, fields[name]) for row in batch] for name in graph.inputs}
    (found,) = graph.session.run(served(manifest.kind).outputs[:1], inputs)
    require_same(manifest.kind.answers(graph.read(rows)[0]), found, "its ONNX graph")


def _changes(kind: Kind, rows: Examples, expected: Array, found: Array, *, made_up: bool) -> Check:
    before, after = (kind.decode(outputs, rows) for outputs in (expected, found))
    changed = kind.count_changed(before, after)
    labelled = [label is not None for label in rows.labels]
    original_score, score = (
        kind.score(rows.labelled().labels, list(compress(labels, labelled)))
        if any(labelled)
        else None
        for labels in (before, after)
    )
    difference = np.abs(kind.answers(expected) - kind.answers(found)).max(initial=0)
    scores = (kind.metric, score, original_score, kind.unseen(rows.labelled().labels))
    return Check(len(rows), made_up, changed, float(difference), *scores)


def _credits(saved: Saved) -> dict[str, dict[str, str]]:
    """A model of the first release has them only in the record of its run."""
    if saved.manifest.credits or not (record := saved.record()):
        return saved.manifest.credits
    return {
        entry["source"]: entry["credit"]
        for entry in record.result.get("ranking", [])
        if entry["source"] in saved.manifest.sources and entry.get("credit")
    }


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
