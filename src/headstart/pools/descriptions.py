"""What is said of a source, apart from its rows: its credit, area and language."""

from dataclasses import dataclass
from typing import Any

from headstart.data.dataset import Data, with_defaults
from headstart.data.hub.repository import find_repository
from headstart.data.hub_address import is_on_hub, parse_address
from headstart.data.loading import with_folder_options
from headstart.models.saved.licences import UNSTATED


@dataclass(frozen=True)
class Credit:
    authors: str = UNSTATED
    origin: str = UNSTATED
    licence: str = UNSTATED

    def sentence(self, source: str) -> str:
        return f"{source}: {self.authors}; from {self.origin}; licence: {self.licence}."

    def restated(self, data: Data) -> "Credit":
        """What `data` states takes the place of what this does."""
        return Credit(
            data.authors or self.authors, data.origin or self.origin, data.licence or self.licence
        )


def describe(data: Data) -> Data:
    """The user's own words come before those of a folder's `task.toml` or a dataset's card."""
    return with_defaults(data, _card(data)) if is_on_hub(data.source) else with_folder_options(data)


def _card(data: Data) -> dict[str, str | None]:
    repository = find_repository(parse_address(data.source))
    card, owner = repository.card, repository.name.partition("/")[0]
    languages = _names(card.get("language"))
    return {
        # A card has no field for authors, and whoever uploads a dataset need not have made it.
        "authors": f"published by {owner}",
        "origin": f"hf://datasets/{repository.name}",
        "licence": ", ".join(_names(card.get("license")) + _names(card.get("license_name")))
        or None,
        "area": ", ".join(_names(card.get("task_ids") or card.get("task_categories"))) or None,
        # Several are those of all its configs, of which one is read.
        "language": languages[0] if len(languages) == 1 else None,
    }


def _names(field: Any) -> list[str]:
    """A card gives one name or a list."""
    return [str(name) for name in (field if isinstance(field, list) else [field]) if name]
