"""The encoder that a saved model was trained from: on the Hub, in a folder, or carried inside."""

import shutil
from dataclasses import replace
from pathlib import Path

from headstart.base.errors import HeadstartError
from headstart.base.storage import damaged
from headstart.models.encoding.checkpoint import Checkpoint, find_checkpoint
from headstart.models.encoding.spec import EncoderSettings, EncoderSpec
from headstart.models.saved.manifest import (
    ENCODER_FOLDER,
    MANIFEST,
    MANIFEST_FILE,
    Manifest,
    member_folders,
)


def find_members(
    folder: Path, manifest: Manifest, moved_to: str | Path | None
) -> list[tuple[Path, Manifest, EncoderSpec]]:
    """Give each backbone's folder, manifest and encoder. Only the first's can have moved."""
    first, found = _find_encoder(folder, manifest, moved_to), []
    for member in member_folders(folder, manifest):
        own = MANIFEST.read(member / MANIFEST_FILE)
        shared = own.revision == manifest.revision
        found.append((member, own, first if shared else _find_encoder(member, own, None)))
    return found


def _find_encoder(folder: Path, manifest: Manifest, moved_to: str | Path | None) -> EncoderSpec:
    carried = manifest.carried_encoder is not None and moved_to is None
    encoder = (folder / ENCODER_FOLDER).absolute() if carried else moved_to or manifest.encoder
    if Path(encoder).is_absolute() and not Path(encoder).is_dir():
        raise HeadstartError(
            f"The encoder's folder {encoder} is gone. Give its place with --model."
        )
    spec = EncoderSettings(
        encoder, manifest.precision, manifest.max_length, manifest.revision, manifest.prompt
    ).spec
    if spec.checkpoint.revision in (manifest.revision, manifest.carried_encoder):
        return spec
    if carried:
        raise damaged(Path(encoder), "its files are not those that were saved")
    raise HeadstartError(
        f"'{encoder}' is not the encoder that this model was trained on, or it has "
        f"changed since. Give --model the original ({manifest.encoder})."
    )


def carry_encoder(checkpoint: Checkpoint, folder: Path, manifest: Manifest) -> Manifest:
    """Copy the encoder into a model's folder; gives the manifest that says so."""
    for path in checkpoint.files():
        copy = folder / ENCODER_FOLDER / path.relative_to(checkpoint.folder)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, copy)
    return replace(manifest, carried_encoder=find_checkpoint(folder / ENCODER_FOLDER).revision)
