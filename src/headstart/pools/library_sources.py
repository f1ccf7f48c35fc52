"""A library's sources, as one target meets them."""

from collections.abc import Collection
from dataclasses import dataclass

from headstart.base.errors import counted
from headstart.data.kinds import Kind
from headstart.data.overlap import Fingerprints
from headstart.display.progress import Messages
from headstart.models.encoding.spec import EncoderSpec
from headstart.models.recipe import Recipe
from headstart.models.training.trained import TrainedModel
from headstart.pools.exclusions import Exclusions
from headstart.pools.finding import BUILT_IN_FOLDER
from headstart.pools.library import Library, Listing, StoredAdapter
from headstart.pools.signatures import Vocabulary
from headstart.pools.sources import Source, is_the_target
from headstart.profiles.profile import Profile

#: Unrelated datasets share a stock phrase or two. More than both of these is no chance.
_CHANCE_ROWS, _CHANCE_SHARE = 2, 0.002


@dataclass(frozen=True)
class IndexedSource(Source):
    profile: Profile
    library: Library
    listing: Listing

    @property
    def digest(self) -> str:
        return self.listing.contents()[-1]

    @property
    def has_model(self) -> bool:
        return self.listing.adapter is not None

    def trained_kind(self) -> Kind:
        return self._adapter().kind

    def model(self, encoder: EncoderSpec, recipe: Recipe) -> TrainedModel:
        return self.library.model(self._adapter(), encoder)

    def _adapter(self) -> StoredAdapter:
        assert self.listing.adapter is not None
        return self.listing.adapter


def library_sources(
    messages: Messages,
    library: Library,
    target: Profile,
    target_texts: Fingerprints,
    taken: Collection[str],
    exclusions: Exclusions,
    *,
    adapters: bool,
) -> list[IndexedSource]:
    """A source whose name is `taken` goes by its library's too."""
    sources, vocabulary, warn = [], Vocabulary(target), messages.warn
    built_in = library.folder.parent == BUILT_IN_FOLDER
    for listing in exclusions.listings(library):
        name = listing.name
        while name in taken:
            name = f"{library.name}/{name}"
        if adapters and not listing.adapter:
            warn(f"Left out {name}: the library {library.name} holds no adapter for it.")
            continue
        arrays = library.arrays(listing.signature)
        in_target = Fingerprints(arrays["texts"]).shared_with(target_texts)
        if is_the_target(None, in_target, None):
            warn(f"Left out {name}: it is the target itself, or a copy of its texts.")
            continue
        shared = int(in_target.sum())
        if shared > max(_CHANCE_ROWS, _CHANCE_SHARE * len(target_texts.hashes)):
            warn(
                f"{name}: The target seems to overlap it, in {counted(shared, 'row')}. A library "
                "cannot unlearn those, so any score with this source may be too high."
            )
        profile = vocabulary.profile(name, listing, arrays, built_in=built_in)
        about = (name, listing.kind, listing.paired, listing.rows, shared, listing.credit)
        sources.append(IndexedSource(*about, profile, library, listing))
    return sources
