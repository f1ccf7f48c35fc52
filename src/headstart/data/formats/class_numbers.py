"""Names for class numbers, from features as the `datasets` library writes them."""

import json
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from headstart.data.table import Table, cell_text

_LISTS = ("List", "LargeList", "Sequence")


class _Name(str):
    """A class's name in place of its `number`, which a dataset's card may name otherwise."""

    number: int


def features_in(schema: Any) -> dict[str, Any]:
    """Return the features that `datasets` noted in an Arrow schema."""
    try:
        return dict(json.loads(schema.metadata[b"huggingface"])["info"]["features"])
    except (KeyError, TypeError, ValueError):
        return {}


def with_class_names(table: Table, features: Mapping[str, Any]) -> Table:
    """Name the classes at any depth of a cell. The table's `records` keep the numbers."""
    named = {}
    for column in features.keys() & table.columns.keys():
        feature, cells = features[column], table.columns[column]
        # A text file may hold the names themselves, and those may be numbers, as stars are.
        names = (None, "", *_classes(feature))
        spelt = (cell in names and not isinstance(cell, _Name) for cell in cells)
        if "ClassLabel" in str(feature) and not all(spelt):
            named[column] = [_named(cell, feature, nested=False) for cell in cells]
    if not named:
        return table
    return replace(table, columns=table.columns | named, records=table.records or table)


def with_label_texts(table: Table) -> Table:
    """Take the names from a column `label_text`, as SetFit's and MTEB's datasets have."""
    if not {"label", "label_text"} <= table.columns.keys():
        return table
    numbers, names = (list(map(cell_text, table.columns[c])) for c in ("label", "label_text"))
    pairs = {pair for pair in zip(numbers, names, strict=True) if all(pair)}
    spelt = dict(pairs)
    one_to_one = len(pairs) == len(spelt) == len(set(spelt.values()))
    named = all(n.lstrip("-").isdecimal() for n in spelt) and {*numbers} <= {*spelt, "", "-1"}
    if one_to_one and named and spelt.keys() - {"-1"}:
        return replace(table, columns=table.columns | {"label": list(map(spelt.get, numbers))})
    return table


def _classes(feature: Any) -> list[str]:
    names = feature.get("names") if isinstance(feature, dict) else None
    return names if isinstance(names, list) else []


def _named(cell: Any, feature: Any, *, nested: bool = True) -> Any:
    """A ClassLabel stores positions in its names, and -1 for a hidden label."""
    if isinstance(feature, list) and feature:
        return _named(cell, feature[0])
    if not isinstance(feature, dict):
        return cell
    if feature.get("_type") in _LISTS:
        return _named(cell, feature.get("feature"))
    if isinstance(cell, dict):
        return {key: _named(inner, feature.get(key)) for key, inner in cell.items()}
    classes = _classes(feature)
    if isinstance(cell, list):
        names = [_named(inner, feature) for inner in cell]
        return None if classes and names and all(name is None for name in names) else names
    number = cell_text(cell.number if isinstance(cell, _Name) else cell)
    if not classes or (nested and type(cell) is str and cell in classes):
        return cell
    if not number or (number.startswith("-") and cell not in classes):
        return None
    if not (number.isdecimal() and int(number) < len(classes)):
        return cell
    name = _Name(classes[int(number)])
    name.number = int(number)
    return name
