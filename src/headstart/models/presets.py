"""Named recipes."""

from dataclasses import dataclass, replace

from headstart.base.errors import require_extra, require_one_of
from headstart.models.encoding.checkpoint import DEFAULT_MODEL, Checkpoint
from headstart.models.recipe import (
    LAYERS,
    UPPER_LAYERS,
    WORD_ENDS,
    Architecture,
    Recipe,
    Schedule,
    upper_layers,
)


@dataclass(frozen=True)
class Preset:
    model: str
    recipe: Recipe
    source_rows: int
    test_rows: int
    #: For MMD; None is the median distance, since a fixed width saturates on embeddings.
    kernel_width: float | None = None
    #: Whether a search fits a linear head on frozen backbones, where the task's kind has one.
    linear: bool = False


PRESETS = {
    "default": Preset(DEFAULT_MODEL, Recipe(), source_rows=2000, test_rows=1000, linear=True),
    # A search then trains every candidate as a grid does, so that the two can be compared.
    "grid": Preset(DEFAULT_MODEL, Recipe(), source_rows=2000, test_rows=1000),
    # Pugantsov (2024) gives the model, the adapters, the rate and the rows. Epochs, batch sizes,
    # length and pooling are not published; these are usual ones for BERT adapters. At this rate,
    # 50 rows need the many steps of a small batch.
    "thesis": Preset(
        "google-bert/bert-base-uncased",
        Recipe(
            Architecture(width=48, first_layer=0, pooling="cls"),
            source=Schedule(3, 32, 1e-4, 1e-4, max_length=128),
            target=Schedule(10, 2, 1e-4, 1e-4, max_length=128),
            dropout=True,
        ),
        source_rows=25_000,
        test_rows=2500,
        kernel_width=0.05,
    ),
}
#: Each way of tuning, and what its run without transfer is called.
TUNINGS = {"adapter": "fresh adapter", "lora": "fresh LoRA", "full": "plain fine-tuning"}
_LORA_RANK = 8
_FULL_RATE = 5e-5


def choose_preset(name: str, tuning: str) -> Preset:
    require_one_of("preset", name, PRESETS)
    require_one_of("tuning", tuning, TUNINGS)
    preset = PRESETS[name]
    recipe = with_tuning(preset.recipe, tuning)
    return replace(preset, recipe=recipe, linear=preset.linear and recipe == preset.recipe)


def with_tuning(recipe: Recipe, tuning: str) -> Recipe:
    pooling = recipe.architecture.pooling
    if tuning == "lora":
        require_extra("peft", "lora")
        return replace(recipe, architecture=Architecture(tuning, _LORA_RANK, 0, pooling))
    if tuning == "full":
        source, target = (
            replace(s, learning_rate=_FULL_RATE) for s in (recipe.source, recipe.target)
        )
        return Recipe(Architecture(tuning, 0, 0, pooling), source, target, dropout=True)
    return replace(recipe, architecture=replace(recipe.architecture, tuning=tuning))


_SHALLOW, _SHARED_WIDTH = 6, 96
#: For one adapter on many sources, each of which gives at most `SHARED_ROWS` rows.
SHARED_SCHEDULE, SHARED_ROWS = Schedule(2, 16, 1e-3, 0, max_length=64), 384
#: For the adapters under a linear head or a published reader's, which stays as it is meanwhile.
TUNING_SCHEDULE = Schedule(3, 10, 1e-3, 0, enough_rows=1000)
#: The same for a student, which has many more rows, and further to go.
STUDENT_SCHEDULE = Schedule(4, 10, 2e-3, 0, enough_rows=4000)


def for_encoder(recipe: Recipe, checkpoint: Checkpoint) -> Recipe:
    """The usual adapters go into a deep encoder's upper half only, which halves their cost."""
    if recipe.architecture == Architecture() and (depth := checkpoint.depth()) > _SHALLOW:
        recipe = replace(recipe, architecture=Architecture(first_layer=depth // 2))
    return with_own_pooling(recipe, checkpoint)


def with_own_pooling(recipe: Recipe, checkpoint: Checkpoint) -> Recipe:
    """A sentence-transformers model's takes the place of the default, which is the mean."""
    if recipe.architecture.pooling != Architecture().pooling:
        return recipe
    return with_pooling(recipe, checkpoint.sentences.pooling)


def with_pooling(recipe: Recipe, pooling: str) -> Recipe:
    return replace(recipe, architecture=replace(recipe.architecture, pooling=pooling))


def shared_architecture(depth: int) -> Architecture:
    return Architecture("adapter", _SHARED_WIDTH, depth // 2, LAYERS)


def tuned_architecture(depth: int) -> Architecture:
    """Give new adapters for the layers that a linear head reads, and those between them."""
    return Architecture("adapter", _SHARED_WIDTH, upper_layers(depth)[0], UPPER_LAYERS)


def reader_architecture(depth: int) -> Architecture:
    """Give new adapters for the top quarter of a published reader."""
    return Architecture(first_layer=depth * 3 // 4, pooling=WORD_ENDS)
