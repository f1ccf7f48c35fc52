"""Saved models with random weights, and the answers that the training code gives for them."""

import dataclasses

import toy

from headstart.data.columns import Columns
from headstart.data.examples import Examples
from headstart.data.kinds import Answering, Classification, MultiLabel, Regression, Tagging
from headstart.models.recipe import UPPER_LAYERS, Architecture, Passages
from headstart.models.saved.manifest import Manifest, member_folders

CLASSES = Classification(("bad", "fine", "good"))
KINDS = {
    "classification": CLASSES,
    "regression": Regression(3.0, 2.0),
    "multilabel": MultiLabel(("film", "food", "sport"), may_be_empty=True),
    "tagging": Tagging(("FILM", "FOOD"), "IOB2"),
    "qa": Answering(abstains=False, longest=3),
}
TEXTS = [row["text"] for row in toy.reviews(12)]


def _rows(texts, pairs):
    return Examples(tuple(texts), pairs and tuple(pairs), (None,) * len(texts))


@dataclasses.dataclass
class Made:
    folder: object
    kind: object
    networks: list

    def outputs(self, texts, pairs=None):
        return self.kind.combine([net.outputs(_rows(texts, pairs)) for net in self.networks])

    def expected(self, texts, pairs=None):
        return self.kind.predictions(self.outputs(texts, pairs), _rows(texts, pairs))

    def labels(self, texts, pairs=None):
        return [prediction.label for prediction in self.expected(texts, pairs)]


def make(
    folder, encoder, kind=CLASSES, *, tunings=("adapter",), pooling="mean", paired=False, **about
):
    """Several `tunings` make an ensemble. `about` goes into the manifest."""
    import torch

    from headstart.models.backbones.building import network_for
    from headstart.models.saved.saving import save_combination, save_model
    from headstart.models.training.trained import TrainedModel

    spec, paired = encoder.spec, paired or kind.name == "qa"
    whole_texts = pooling == UPPER_LAYERS and not kind.by_word
    whole = Manifest(
        encoder=spec.checkpoint.name,
        revision=spec.checkpoint.revision,
        max_length=encoder.max_length,
        precision=spec.precision,
        architecture=Architecture(tunings[0], 8, 1, pooling),
        kind=kind,
        models=len(tunings),
        prompt=spec.prompt,
        passages=Passages(1 + paired, paired, 20, 8) if whole_texts else None,
        **{
            "sources": [],
            "columns": Columns("text", "other" if paired else None, "label"),
            **about,
        },
    )
    if len(tunings) > 1:
        save_combination(folder, whole)
    torch.manual_seed(0)
    networks = []
    for tuning, member in zip(tunings, member_folders(folder, whole), strict=True):
        architecture = dataclasses.replace(whole.architecture, tuning=tuning)
        network = network_for(encoder, architecture, kind, whole.passages)
        for tensor in (*network.tuning.parameters().values(), *network.head_tensors().values()):
            tensor.data += torch.randn_like(tensor) * (0.02 if tuning == "full" else 0.15)
        if kind.name in ("classification", "multilabel"):  # so that the labels vary
            rows = _rows(TEXTS, TEXTS[::-1] if paired else None)
            network.head.bias.data -= torch.tensor(network.outputs(rows).mean(axis=0)).float()
        trained = TrainedModel(spec, architecture, kind, network.tensors(), [], "")
        manifest = dataclasses.replace(whole, architecture=architecture, models=1)
        save_model(member, encoder, manifest, trained)
        networks.append(network)
    return Made(folder, kind, networks)
