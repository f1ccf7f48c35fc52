"""Finding an encoder's files, and what they say about it, without loading torch."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from headstart.base.digests import digest, file_digest
from headstart.base.errors import HeadstartError
from headstart.models.encoding.downloading import (
    DESCRIPTIONS,
    EXTRAS,
    WEIGHTS,
    download,
    has_weights,
)
from headstart.models.encoding.sentence_config import SentenceConfig, read_json
from headstart.models.own_head import OwnHead

#: It ranks, and learns words and numbers, well for its cost; the default ranker was fitted on it.
DEFAULT_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
CLASSIFIER_MODEL, LARGE_CLASSIFIER_MODEL = "intfloat/e5-small-v2", "intfloat/e5-base-v2"
MULTILINGUAL_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
LARGE_MULTILINGUAL_MODEL = "FacebookAI/xlm-roberta-base"
_KNOWN_MODELS = (DEFAULT_MODEL, CLASSIFIER_MODEL, LARGE_CLASSIFIER_MODEL, MULTILINGUAL_MODEL)
#: A checkpoint does not state its languages, so only the best-known families can be told.
_ENGLISH = re.compile(
    r"all-(MiniLM|mpnet|distilroberta)-.*|e5-(small|base|large)(-v2)?|bge-\w+-en(-v1\.5)?"
    r"|(distil)?(bert-(base|large)-(un)?cased|roberta-(base|large))|ModernBERT-(base|large)"
)
# E5's authors ask for this before any text to classify, and say so only in the model cards.
_E5, _E5_PROMPT = re.compile(r"(multilingual-)?e5-(small|base|large)(-v2)?"), "query: "
# Saved models know a local encoder by the hash of these, so the list must stay as it is.
_HASHED = (*DESCRIPTIONS, *WEIGHTS, "1_Pooling/config.json")
#: A hypothesis has about this share of a short row's tokens.
_HYPOTHESIS_SHARE = 0.3


@dataclass(frozen=True)
class Checkpoint:
    """`revision` is the Hub commit or, for a local folder, a hash of its files."""

    name: str
    revision: str
    folder: Path

    def files(self) -> list[Path]:
        return _files(self.folder, [*_HASHED, *EXTRAS, "*_Pooling/*", "*_Normalize/*"])

    def weights_digest(self) -> str:
        """Unlike the revision, the same for a local copy and after an edit of the model's card."""
        return digest(list(map(file_digest, self.weight_files())))

    def weight_files(self) -> list[Path]:
        return next(filter(None, (sorted(self.folder.glob(pattern)) for pattern in WEIGHTS)))

    def megabytes(self) -> float:
        return sum(file.stat().st_size for file in self.weight_files()) / 1e6

    def own_head(self) -> OwnHead:
        return OwnHead.of(read_json(self.folder / "config.json"))

    def cost(self) -> float:
        return reading_cost(self.depth(), self.width())

    def depth(self) -> int:
        return self._size("num_hidden_layers", "n_layers", "n_layer", "num_layers")

    def width(self) -> int:
        return self._size("hidden_size", "dim", "d_model")

    def positions(self) -> int:
        """Give the most tokens that it takes at once, or else the usual number."""
        return int(read_json(self.folder / "config.json").get("max_position_embeddings") or 512)

    def _size(self, *names: str) -> int:
        """Each family of models has its own name for it."""
        config = read_json(self.folder / "config.json")
        return int(next((config[name] for name in names if name in config), 1))

    @cached_property
    def sentences(self) -> SentenceConfig:
        return SentenceConfig.read(self.folder)

    def own_prompt(self) -> str:
        """What the model expects before a text."""
        if self.sentences.prompt is not None:
            return self.sentences.prompt
        return _E5_PROMPT if _E5.fullmatch(Path(self.name).name) else ""


def reading_cost(layers: int, width: int, hypotheses: int = 0) -> float:
    """Give a number that grows as the time to read a short row does."""
    return layers * width**2 * (1 + _HYPOTHESIS_SHARE * hypotheses)


def full_name(model: str | Path) -> str:
    """The encoders that Headstart knows may be given without their owner."""
    return next((name for name in _KNOWN_MODELS if name.endswith(f"/{model}")), str(model))


def knows_only_english(model: str | Path) -> bool:
    return bool(_ENGLISH.fullmatch(Path(model).name))


def differ_by_name(first: str | Path, second: str | Path) -> bool:
    """True for two of the encoders that Headstart knows, which takes no download to tell."""
    names = {full_name(first), full_name(second)}
    return len(names) == 2 and names <= set(_KNOWN_MODELS)


def find_checkpoint(model: str | Path, revision: str | None = None) -> Checkpoint:
    """Resolve a folder or a Hub name, downloading what is not cached."""
    folder = Path(model).expanduser()
    if folder.is_dir():
        hashes = [
            (p.relative_to(folder).as_posix(), file_digest(p)) for p in _files(folder, _HASHED)
        ]
        checkpoint = Checkpoint(str(folder.resolve()), digest(hashes), folder.resolve())
    else:
        name = full_name(model)
        folder = download(name, revision)
        checkpoint = Checkpoint(name, folder.name, folder)
    config = read_json(folder / "config.json")
    if not config or not has_weights(folder):
        raise HeadstartError(
            f"'{model}' has no config.json or no weights. Give --model a Hugging Face encoder."
        )
    if config.get("is_encoder_decoder"):
        raise HeadstartError(
            f"'{model}' is an encoder-decoder. Give --model an encoder, such as {DEFAULT_MODEL}."
        )
    return checkpoint


def _files(folder: Path, patterns: Iterable[str]) -> list[Path]:
    return sorted({path for pattern in patterns for path in folder.glob(pattern) if path.is_file()})
