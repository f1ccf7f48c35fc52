"""A saved model that carries its encoder, for a machine without a network."""

import shutil
from pathlib import Path

from headstart.base.arrays import Array
from headstart.data.examples import Examples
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
from headstart.serving.checking import require_same
from headstart.serving.loading import FLOAT32, Saved
from headstart.serving.torch_engine import TorchEngine


def write_with_encoder(
    original: TorchEngine, saved: Path, folder: Path, rows: Examples, expected: Array
) -> tuple[Manifest, Array]:
    """Gives the export's manifest, and its outputs for `rows`."""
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
