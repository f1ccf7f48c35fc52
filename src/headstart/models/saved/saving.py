"""Writing a trained network to a folder, and reading it back."""

from pathlib import Path

from safetensors import SafetensorError
from safetensors.torch import load_file, save_file

from headstart.base.storage import damaged
from headstart.models.backbones.building import network_for
from headstart.models.encoding.encoder import Encoder
from headstart.models.saved.card import combination_card, licence_section, model_card
from headstart.models.saved.manifest import (
    HEAD_FILE,
    MANIFEST,
    MANIFEST_FILE,
    MEMBERS_FOLDER,
    TUNED_FOLDER,
    Manifest,
)
from headstart.models.training.network import Network
from headstart.models.training.trained import TrainedModel


def save_model(folder: Path, encoder: Encoder, manifest: Manifest, model: TrainedModel) -> None:
    network = _network(encoder, manifest)
    network.start_from(model)
    folder.mkdir()
    try:
        network.tuning.save(folder / TUNED_FOLDER)
        save_file({k: v.cpu() for k, v in network.head_tensors().items()}, folder / HEAD_FILE)
    except SafetensorError as error:
        raise OSError(str(error)) from error
    card = model_card(manifest, encoder.stack.model.config.model_type, encoder.stack.depth)
    (folder / "README.md").write_text(card + licence_section(manifest), encoding="utf-8")
    MANIFEST.write(folder / MANIFEST_FILE, manifest)


def save_combination(folder: Path, manifest: Manifest) -> None:
    """All but the members themselves."""
    (folder / MEMBERS_FOLDER).mkdir(parents=True)
    (folder / "README.md").write_text(
        combination_card(manifest) + licence_section(manifest), encoding="utf-8"
    )
    MANIFEST.write(folder / MANIFEST_FILE, manifest)


def load_model(folder: Path, encoder: Encoder, manifest: Manifest) -> Network:
    try:
        network = _network(encoder, manifest)
        network.tuning.restore(folder / TUNED_FOLDER)
        saved = load_file(folder / HEAD_FILE)
        for name, tensor in network.head_tensors().items():
            tensor.copy_(saved[name].view(tensor.shape))
    except (OSError, SafetensorError, KeyError, RuntimeError, ValueError) as error:
        raise damaged(folder, str(error).partition("\n")[0]) from error
    return network


def _network(encoder: Encoder, manifest: Manifest) -> Network:
    reading = (manifest.passages, manifest.asking)
    return network_for(encoder, manifest.architecture, manifest.kind, *reading)
