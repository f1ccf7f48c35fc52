"""Fine-tuned models as sources: those of the built-in catalogue, and any that the user names."""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from headstart.base.storage import from_plain
from headstart.models.encoding.checkpoint import Checkpoint, knows_only_english, reading_cost
from headstart.models.encoding.downloading import cached_snapshot, has_weights
from headstart.models.encoding.sentence_config import read_json
from headstart.models.own_head import OwnHead
from headstart.models.saved.licences import UNSTATED
from headstart.pools.descriptions import Credit

CATALOGUE = Path(__file__).with_name("published.toml")
RECORDS = Path(__file__).with_name("published_records.json")
#: What is read of a model on the Hub before it is ranked.
CONFIG_FILE, CARD_FILE = "config.json", "README.md"
#: Follows the licence of a model's weights, wherever that alone would mislead.
DATA_TERMS = "; its training data may limit commercial use"
#: Of both small encoders, English and multilingual.
_SMALL_COST = reading_cost(layers=12, width=384)


@dataclass(frozen=True)
class Record:
    """A gain over the small encoder alone, with 100 labels, on so many development `targets`."""

    mean: float
    deviation: float
    targets: int


@dataclass(frozen=True)
class Published:
    """`name` is on the Hub, unless it has a `folder`. All but its weights is known beforehand.

    Its signature is its `head`, its shape, whether it is `multilingual`, and its `record` by type
    of task.
    `commercial` says that its licence and those of the data that it `learnt` allow such use.
    """

    name: str
    head: OwnHead
    megabytes: float
    layers: int
    width: int
    credit: Credit
    revision: str | None = None
    folder: Path | None = None
    learnt: str = UNSTATED
    commercial: bool = False
    multilingual: bool = False
    record: Mapping[str, Record] = field(default_factory=dict)
    #: Whether the user gave it by name. It is then tried on any task that it can read.
    named: bool = False

    @property
    def short_name(self) -> str:
        return self.name.rpartition("/")[2]

    def slowness(self, hypotheses: int, usual_cost: float = _SMALL_COST) -> float:
        """Foresee its time for a short row, over another encoder's; by default the small one's."""
        return reading_cost(self.layers, self.width, hypotheses) / usual_cost

    @property
    def to_download(self) -> float:
        """In megabytes."""
        return 0 if self.folder or cached_snapshot(self.name, self.revision) else self.megabytes


@cache
def catalogue() -> list[Published]:
    def entry(name: str, fields: dict[str, Any]) -> Published:
        credit = {"origin": f"hf://models/{name}"} | {k: fields[k] for k in ("authors", "licence")}
        if not fields.get("commercial"):
            credit["licence"] += DATA_TERMS
        more = {"name": name, "credit": credit, "record": read_json(RECORDS).get(name, {})}
        return from_plain(Published, fields | more)

    return [entry(*item) for item in tomllib.loads(CATALOGUE.read_text("utf-8")).items()]


def is_model(folder: Path) -> bool:
    return (folder / CONFIG_FILE).is_file() and has_weights(folder)


def named_model(files: Path, hub_name: str | None = None) -> Published:
    """Describe the model in a folder or, with its `hub_name`, of which that folder has the card."""
    from huggingface_hub import metadata_load

    try:
        card = metadata_load(files / CARD_FILE) or {}
    except Exception:  # YAML has errors of its own, and a model needs no card
        card = {}
    config, name = read_json(files / CONFIG_FILE), hub_name or files.resolve().name
    authors = f"published by {hub_name.partition('/')[0]}" if hub_name else UNSTATED
    origin = f"hf://models/{hub_name}" if hub_name else UNSTATED
    checkpoint = Checkpoint(name, files.name, files)
    weights = 12 * checkpoint.cost() + checkpoint.width() * config.get("vocab_size", 0)
    return Published(
        name=name,
        head=OwnHead.of(config),
        megabytes=checkpoint.megabytes() if has_weights(files) else 4 * weights / 1e6,
        layers=checkpoint.depth(),
        width=checkpoint.width(),
        credit=Credit(authors, origin, str(card.get("license") or UNSTATED)),
        revision=files.name if hub_name else None,
        folder=None if hub_name else files,
        multilingual=not knows_only_english(name),
        named=True,
    )
