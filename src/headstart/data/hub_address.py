"""How a dataset on the Hugging Face Hub is spelt.

After the `?` goes any field of `Data`. A flag, a key of a TOML pool or an argument of `Data`
overrides it.
"""

import os
import re
from dataclasses import dataclass
from urllib.parse import unquote

from headstart.base.errors import HeadstartError

#: The branch in which the Hub keeps a Parquet copy of each public dataset.
CONVERTED = "refs/convert/parquet"
# One slash is what `Path` leaves of the two.
_SCHEME = re.compile(r"hf://?")
_ADDRESS = re.compile(
    rf"""(?:datasets/)?+(?!models/|spaces/)
    (?P<repository>[^/@]+/[^/@]+)
    (?:@(?P<revision>{CONVERTED}|refs/pr/\d+|[^/]+))?
    (?:/(?P<path>.*))?""",
    re.VERBOSE,
)


@dataclass(frozen=True)
class Address:
    """`path` is a config, or else a file, folder or pattern in the repository."""

    repository: str
    revision: str | None
    path: str | None

    def __str__(self) -> str:
        revision = f"@{self.revision}" if self.revision else ""
        return f"hf://datasets/{self.repository}{revision}/{self.path or ''}".rstrip("/")


def is_on_hub(source: object) -> bool:
    return isinstance(source, str | os.PathLike) and bool(_SCHEME.match(str(source)))


def without_scheme(source: object) -> str:
    return _SCHEME.sub("", str(source), count=1)


def split_options(source: object) -> tuple[str, dict[str, str]]:
    """An address, and the options that follow it as in `?split=test&label=stars`."""
    address, _, query = without_scheme(source).partition("?")
    options: dict[str, str] = {}
    for option in filter(None, query.split("&")):
        key, _, value = option.partition("=")
        if not value:
            raise HeadstartError(f"'{key}' in {source} has no value. Write options as ?split=test.")
        if key == "text" and key in options:
            value = f"{options[key]},{value}"
        options[key.replace("-", "_")] = unquote(value)
    return f"hf://{address}", options


def parse_address(source: object) -> Address:
    found = _ADDRESS.fullmatch(without_scheme(source))
    if found is None:
        raise HeadstartError(
            f"{source} is not the address of a dataset. Write hf://datasets/OWNER/NAME, "
            "with the owner that its page on the Hub shows."
        )
    revision = found["revision"] and unquote(found["revision"])
    path = (found["path"] or "").strip("/") or None
    return Address(found["repository"], CONVERTED if revision == "~parquet" else revision, path)
