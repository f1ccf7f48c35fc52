"""Which of the built-in libraries serves. Nothing here downloads an encoder."""

import tomllib
from pathlib import Path

import pytest

from headstart.display.progress import Messages
from headstart.models.encoding.checkpoint import CLASSIFIER_MODEL, DEFAULT_MODEL, MULTILINGUAL_MODEL
from headstart.models.encoding.spec import EncoderSettings
from headstart.pools.exclusions import Exclusions
from headstart.pools.finding import built_in_libraries
from headstart.pools.licences import allows_commercial_use
from headstart.pools.pool import Pool

LISTS = Path(__file__).parents[2] / "library"
LIBRARIES = {library.catalogue.encoder: library.catalogue for library in built_in_libraries()}


@pytest.mark.parametrize(
    ("model", "named", "adapters", "encoder", "served"),
    [
        (CLASSIFIER_MODEL, False, False, CLASSIFIER_MODEL, True),
        (CLASSIFIER_MODEL, False, True, DEFAULT_MODEL, True),
        (CLASSIFIER_MODEL, True, True, CLASSIFIER_MODEL, False),
        (MULTILINGUAL_MODEL, False, False, MULTILINGUAL_MODEL, True),
        (MULTILINGUAL_MODEL, False, True, MULTILINGUAL_MODEL, False),
        ("all-MiniLM-L6-v2", True, False, DEFAULT_MODEL, True),
    ],
)
def test_the_library_follows_the_encoder_unless_single_adapters_are_needed(
    model, named, adapters, encoder, served
):
    rules = Exclusions(("wnut17", "chemprot"))  # each is in only one of the libraries
    pool = Pool(
        None, EncoderSettings(model), rules, Messages(quiet=True), named=named, adapters=adapters
    )
    assert encoder.endswith(pool.encoder.model)
    assert [library.catalogue.encoder for library in pool.libraries] == [encoder] * served


@pytest.mark.parametrize(
    ("encoder", "lists"),
    [
        (DEFAULT_MODEL, ["pool", "other_kinds"]),
        (CLASSIFIER_MODEL, ["pool", "more"]),
        (MULTILINGUAL_MODEL, ["pool", "more", "languages"]),
    ],
)
def test_each_holds_what_its_lists_name(encoder, lists):
    files = (tomllib.loads((LISTS / f"{name}.toml").read_text()) for name in lists)
    listed = {name: entry["licence"] for file in files for name, entry in file["sources"].items()}
    assert {s.name: s.credit.licence for s in LIBRARIES[encoder].sources} == listed


@pytest.mark.parametrize("encoder", [CLASSIFIER_MODEL, MULTILINGUAL_MODEL])
def test_one_start_has_every_source_and_the_other_only_those_for_commercial_use(encoder):
    made = LIBRARIES[encoder]
    assert made.start.sources == [source.name for source in made.sources]
    allowed = [s.name for s in made.sources if allows_commercial_use(s.credit.licence)]
    assert made.commercial_start.sources == allowed
