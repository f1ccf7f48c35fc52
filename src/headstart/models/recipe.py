"""How a model is trained. Everything here is part of a cache key."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Schedule:
    """AdamW, with the rate rising over the first tenth of the steps and then falling to zero.

    Gradients are clipped at norm 1.

    `enough_rows` shortens training on larger sets: epochs are cut, though not below two, so that
    about that many rows are seen.
    """

    epochs: int
    batch_size: int
    learning_rate: float
    head_learning_rate: float
    max_length: int | None = None
    enough_rows: int | None = None

    def epochs_for(self, rows: int) -> int:
        if self.enough_rows is None or not rows:
            return self.epochs
        return min(self.epochs, max(2, round(self.enough_rows / rows)))


@dataclass(frozen=True)
class Architecture:
    """What is tuned, and how tokens are pooled; saved with a model."""

    tuning: str = "adapter"
    #: The adapter's bottleneck, or LoRA's rank.
    width: int = 48
    #: The lowest layer with an adapter, from 0. All that lies below it is computed only once.
    first_layer: int = 1
    pooling: str = "mean"


@dataclass(frozen=True)
class Passages:
    """How a row's `fields` texts are cut, in tokens; saved with a model.

    A text of up to `whole` is one passage. A longer one is cut between sentences, about every
    `size`. If the texts are `paired`, the head also compares them.
    """

    fields: int
    paired: bool
    whole: int
    size: int

    @property
    def by_sentence(self) -> bool:
        return self.size == 1


@dataclass(frozen=True)
class Asking:
    """How a published model is put to a task; saved with a model.

    It is asked whether a text entails each of the `hypotheses`, if there are any: one for each
    output, of which some may be blank. A pair's second text comes first if it is `swapped`.
    """

    hypotheses: tuple[str, ...] = ()
    swapped: bool = False


@dataclass(frozen=True)
class Recipe:
    architecture: Architecture = Architecture()
    # Sources are cut at 128 tokens: the few long-text ones would otherwise dominate the time.
    source: Schedule = Schedule(3, 16, 2e-3, 1e-2, max_length=128)
    target: Schedule = Schedule(6, 10, 1e-3, 1e-2, enough_rows=2000)
    dropout: bool = False


FROZEN = "frozen"
#: The pooling of a backbone under a linear head.
UPPER_LAYERS = "upper layers"
#: That of a published reader: a word's first piece, and its last.
WORD_ENDS = "word ends"
#: Those of a shared start, and of the models in format 2: for single texts, and for pairs.
LAYERS, PAIRED_LAYERS = "layers", "paired layers"


def upper_layers(depth: int) -> list[int]:
    """List, from 0, the layers that `UPPER_LAYERS` reads in an encoder of this depth."""
    return sorted({max(round(sixths * depth / 6), 1) - 1 for sixths in range(3, 7)})
