"""Matching the first model's classes, and those of the test rows, with the second model's."""

from collections.abc import Iterable, Mapping, Sequence

from headstart.base.errors import HeadstartError, unknown
from headstart.data.kinds import Kind
from headstart.data.labels import class_key, respelt

Renamed = str | Sequence[str] | Mapping[str, str] | None


class Renaming:
    """`names` has the new name of each class of the first model. Case alone needs no renaming."""

    def __init__(self, renamed: Renamed, first: Kind, second: Kind) -> None:
        old, self._new = first.classes, second.classes
        if renamed and not old:
            raise HeadstartError("These models have no classes. Leave out --renamed.")
        if isinstance(renamed, Mapping):
            pairs = list(renamed.items())
        else:
            listed = [renamed] if isinstance(renamed, str) else renamed or ()
            pairs = [_split(text, old) for text in listed]
        given: dict[str, str] = {}
        for before, after in pairs:
            before, after = _among(old, before, "first"), _among(self._new, after, "second")
            if given.setdefault(before, after) != after:
                raise HeadstartError(
                    f"--renamed gives '{before}' two new names. A class that was split has none: "
                    "leave it out."
                )
        self.names = {name: self._spelt(name) for name in old} | given

    def of_labels(self, names: Iterable[str]) -> dict[str, str]:
        """Give the new name of each class of the test rows. One that is new already stays."""
        old = {class_key(name): new for name, new in self.names.items()}
        spelt = {name: self._spelt(name) for name in names}
        return {n: s if s in self._new else old.get(class_key(n), n) for n, s in spelt.items()}

    def _spelt(self, name: str) -> str:
        return name if name in self._new else respelt([name], self._new)[0]


def _split(text: str, old: Sequence[str]) -> tuple[str, str]:
    """Cut `OLD=NEW` at the sign that follows a class, as names may hold others."""
    cuts = [(text[:at], text[at + 1 :]) for at, sign in enumerate(text) if sign == "="]
    if not cuts:
        raise HeadstartError(f"Write --renamed as OLD=NEW, once for each class, not as '{text}'.")
    return next((cut for cut in cuts if respelt([cut[0]], old)[0] in old), cuts[0])


def _among(classes: Sequence[str], name: object, model: str) -> str:
    if (spelt := name if name in classes else respelt([str(name)], classes)[0]) not in classes:
        raise unknown("class", str(name), classes, f"the {model} model, for --renamed OLD=NEW")
    return str(spelt)
