"""The licences that a model depends on, through the sources that it learnt from."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence

from headstart.base.text import printable
from headstart.models.saved.manifest import Manifest

UNSTATED = "not stated"


def by_licence(sources: Sequence[str], stated: Mapping[str, str]) -> dict[str, list[str]]:
    """The commonest first. `stated` gives a source's licence."""
    groups = defaultdict(list)
    for source in sorted(sources):
        groups[stated.get(source, UNSTATED)].append(source)
    return dict(sorted(groups.items(), key=lambda group: (-len(group[1]), group[0])))


def licence_list(manifest: Manifest) -> list[str]:
    """In Markdown, a line a licence."""
    stated = {name: credit.get("licence", UNSTATED) for name, credit in manifest.credits.items()}
    return [
        "It first learnt from other datasets, whose licences may limit its use:\n",
        *(
            f"- {escaped(licence)}: {', '.join(map(escaped, names))}"
            for licence, names in by_licence(manifest.sources, stated).items()
        ),
    ]


def escaped(name: str) -> str:
    """As text in Markdown."""
    return re.sub(r"[\\`*\[\]<>|&$~]", r"\\\g<0>", printable(name))
