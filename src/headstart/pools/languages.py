"""Taking an encoder that knows the data's languages, or warning that one does not."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from headstart.base.errors import listing
from headstart.data.language import Languages, in_words, other_languages
from headstart.display.progress import Messages
from headstart.models.encoding.checkpoint import (
    CLASSIFIER_MODEL,
    DEFAULT_MODEL,
    MULTILINGUAL_MODEL,
    knows_only_english,
)
from headstart.models.encoding.spec import EncoderSettings
from headstart.pools.sources import RawSource, Source

#: Of several tasks. With fewer in other languages, the English ones would lose more than they gain.
_TASK_SHARE = 0.2


def for_languages(encoder: EncoderSettings, tasks: Sequence[Languages]) -> EncoderSettings:
    """In place of an `encoder` that the user did not name. A preset's own stays."""
    foreign = sum(map(bool, tasks)) >= max(1, _TASK_SHARE * len(tasks))
    usual = encoder.model in (DEFAULT_MODEL, CLASSIFIER_MODEL)
    return replace(encoder, model=MULTILINGUAL_MODEL) if foreign and usual else encoder


def languages_of_sources(model: str | Path, sources: Sequence[Source]) -> dict[str, Languages]:
    """Only where `model` would make them a reason to warn."""
    raw = [s for s in sources if isinstance(s, RawSource) and knows_only_english(model)]
    return {source.name: other_languages(source.drawn) for source in raw}


def tell_of_languages(
    model: str | Path, tasks: Mapping[str, Languages], messages: Messages
) -> None:
    """Comes before the download, which it explains."""
    foreign = listing(f"{name} ({in_words(found)})" for name, found in tasks.items() if found)
    if foreign and model == MULTILINGUAL_MODEL:
        messages.say(f"Using the multilingual encoder {model} for {foreign}.")
    elif foreign and knows_only_english(model):
        messages.warn(
            f"{model} knows only English, and these seem to be in another language: {foreign}. "
            f"Pass --model {MULTILINGUAL_MODEL}, and no library of another encoder."
        )
