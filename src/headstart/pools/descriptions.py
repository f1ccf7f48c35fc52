"""What is said of a source, apart from its rows: its credit, area and language."""

from dataclasses import dataclass

from headstart.data.dataset import Data
from headstart.data.loading import with_folder_options

UNSTATED = "not stated"


@dataclass(frozen=True)
class Credit:
    authors: str = UNSTATED
    origin: str = UNSTATED
    licence: str = UNSTATED

    def sentence(self, source: str) -> str:
        return f"{source}: {self.authors}; from {self.origin}; licence: {self.licence}."


@dataclass(frozen=True)
class Description:
    """None for whatever nobody states."""

    authors: str | None
    origin: str | None
    licence: str | None
    area: str | None
    language: str | None

    def credit(self, earlier: Credit | None = None) -> Credit:
        earlier = earlier or Credit()
        return Credit(
            self.authors or earlier.authors,
            self.origin or earlier.origin,
            self.licence or earlier.licence,
        )


def describe(data: Data) -> Description:
    data = with_folder_options(data)
    return Description(data.authors, data.origin, data.licence, data.area, data.language)
