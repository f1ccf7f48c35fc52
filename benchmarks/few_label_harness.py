"""The search's closed-form head on stored features, so that trying an idea takes seconds.

It is the model of `search --pool none --effort low`. Each row passes through the encoder once.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

import numpy as np
import torch
from few_label_targets import Draw
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import normalize

from headstart.base.arrays import Array
from headstart.base.digests import cache_key
from headstart.data.class_descriptions import descriptions_of
from headstart.data.examples import Examples
from headstart.data.kinds import Classification
from headstart.models.encoding.encoder import Encoder
from headstart.models.encoding.spec import EncoderSettings
from headstart.models.training.closed_form import ClosedForm, HeadFit, layer_means
from headstart.models.training.network import Network
from headstart.searching.candidates import closed_form_candidate


class Features:
    """Of one target, under one encoder. They are kept in `folder` between runs."""

    def __init__(self, model: str, target: str, folder: Path) -> None:
        self.encoder = _encoder(model)
        self._file = folder / f"{target}-{cache_key(self.encoder.spec)}.pt"
        self._known = torch.load(self._file) if self._file.exists() else {}

    def network(self, kind: Classification, rows: Examples) -> Network:
        candidate = closed_form_candidate(self.encoder.spec, paired=rows.pairs is not None)
        return Network(self.encoder, candidate.untuned().recipe.architecture, kind)

    def means(self, network: Network, rows: Examples) -> torch.Tensor:
        texts = rows.documents()
        if new := rows.where(text not in self._known for text in texts):
            self._known |= zip(new.documents(), layer_means(network, new), strict=True)
            self._file.parent.mkdir(parents=True, exist_ok=True)
            torch.save(self._known, self._file)
        return torch.stack([self._known[text] for text in texts])

    def embeddings(self, rows: Examples) -> Array:
        """The mean of the last layer, as sentence-transformers gives it for this encoder."""
        network = self.network(Classification(("any", "other")), rows)
        return normalize(self.means(network, rows)[:, -1, 0].numpy())


@dataclass
class Ours:
    """`kind` is that of the rows' labels, unless it is given for rows that have none."""

    features: Features
    train: Examples
    kind: Classification | None = None

    def __post_init__(self) -> None:
        self.kind = self.kind or Classification.fit(self.train.labels, "the rows")
        self._network = self.features.network(self.kind, self.train)
        names = descriptions_of(self.kind.classes, {})
        self._head = ClosedForm(self._network, self.train, names, None, self.features.means)
        self.fit: HeadFit = self._head.fit()

    def self_train(self, unlabelled: Examples) -> None:
        self._head.self_train(unlabelled.without_labels(), self.fit)

    @torch.no_grad()
    def logits(self, rows: Examples) -> Array:
        means = self.features.means(self._network, rows)
        return self._network.head(self._network.pooler.vectors(means)).numpy()

    def probabilities(self, rows: Examples) -> Array:
        return softmax(self.logits(rows), axis=1)

    def score(self, rows: Examples) -> float:
        return self.kind.score(rows.labels, self.kind.decode(self.logits(rows), rows))


@dataclass
class Peer:
    """Balanced logistic regression on embeddings that are centred and scaled to length one."""

    embed: Callable[[Examples], Array]
    train: Examples
    inverse_penalty: float

    def vectors(self, rows: Examples) -> Array:
        return normalize(self.embed(rows) - self.embed(self.train).mean(axis=0))

    @cached_property
    def model(self) -> LogisticRegression:
        return LogisticRegression(C=self.inverse_penalty, class_weight="balanced", max_iter=1000)

    def score(self, rows: Examples) -> float:
        self.model.fit(self.vectors(self.train), np.array(self.train.labels))
        predicted = self.model.predict(self.vectors(rows)).tolist()
        return Classification.fit(self.train.labels, "the rows").score(rows.labels, predicted)


@cache
def _encoder(model: str) -> Encoder:
    return Encoder(EncoderSettings(model).spec)


_features = cache(Features)


def features_of(draw: Draw, model: str, folder: Path) -> Features:
    """With all the target's rows encoded at once, which batches them best."""
    features = _features(model, draw.target, folder)
    features.embeddings(draw.train + draw.rest + draw.test)
    return features
