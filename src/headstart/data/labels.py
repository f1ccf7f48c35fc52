"""From label cells, as people type them, to classes or numbers.

Fractions may be written as `0.5`, `0,5` or `12%`. Recurring codes such as `1.10` beside `2.3`,
`1.2.1` or `038.9` are classes, spelt as in the file. Other codes pass for scores, which is why a
few recurring scores get a warning.
"""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache

from headstart.base.errors import HeadstartError, listing
from headstart.data.examples import Label
from headstart.data.table import as_number

# Among numbers these mean "no label". Among words they may well be classes, and are kept.
_MISSING = frozenset({"", "na", "n/a", "#n/a", "nan", "null", "none", "-", "?"})
# As exports write a missing value; among words, `none` and `-` are usually meant.
_EXPORTED = _MISSING - {"", "none", "-", "?"} | {"inf", "-inf"}
_USUAL_DECIMALS = {"0", "00", "5", "50", "25", "75"}
_INVISIBLE = dict.fromkeys(map(ord, "\u200b\u200e\u200f\u2060\ufeff\xad"))
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")


@lru_cache(maxsize=4096)
def class_key(label: str) -> str:
    """The same for spellings of one class, such as `1` and `1.0`, or `Good.` and `good`."""
    label = label.translate(_INVISIBLE)
    number = as_number(label)
    if number is not None and number.is_integer() and abs(number) < 2**53:
        return str(int(number))
    folded = " ".join(unicodedata.normalize("NFKC", label).casefold().split())
    return re.sub(r"(?<=\w)\.$", "", folded)


def is_missing(cell: str) -> bool:
    return cell.casefold() in _MISSING


def _as_score(cell: str) -> float | None:
    number = as_number(cell.removesuffix("%").rstrip())
    return number / 100 if number is not None and cell.endswith("%") else number


def may_be_lists_of_numbers(counts: Counter[str]) -> bool:
    """Whether cells such as `8,20` are too few, and too odd, to have a decimal comma."""
    compound = [cell for cell in counts if re.fullmatch(r"\d+(,\d+)+", cell)]
    few = 2 * sum(counts[cell] for cell in compound) < counts.total()
    return few and not {cell.rpartition(",")[2] for cell in compound} <= _USUAL_DECIMALS


def classes_of(labels: Iterable[str]) -> tuple[str, ...]:
    """Sorted by key, which lines up the heads of tasks that spell the same classes differently."""
    by_key = {class_key(label): label for label in sorted(set(labels))}
    return tuple(by_key[key] for key in sorted(by_key))


def respelt(labels: Iterable[str], classes: Sequence[str]) -> list[str]:
    """Labels from another file, spelt as `classes` spells them."""
    spelling = {class_key(label): label for label in classes}
    return [spelling.get(class_key(label), label) for label in labels]


def are_scores(cells: Iterable[str]) -> bool:
    """Fractions mean regression; whole numbers, like words, are classes."""
    distinct = {cell for cell in cells if not is_missing(cell)}
    numbers = [number for number in map(_as_score, distinct) if number is not None]
    fractions = any(not number.is_integer() for number in numbers)
    return fractions and 2 * len(numbers) > len(distinct)


def are_few(counts: Counter[str]) -> bool:
    """Whether the labels recur as classes do."""
    return len(counts) <= min(counts.total() / 2, 4 * counts.total() ** 0.5)


def are_codes(counts: Counter[str]) -> bool:
    """Whether labels such as `1.10` are spelt as no program would write numbers."""
    if any(re.fullmatch(r"\d+(\.\d{1,2}){2,}|0\d+\.\d+", cell) for cell in counts):
        return are_few(counts)
    decimals = {found[1] for cell in counts if (found := re.fullmatch(r"\d+[.,](\d+)", cell))}
    # A program pads every number with zeros, or none.
    padded = any(digits.endswith("0") for digits in decimals - _USUAL_DECIMALS)
    numbered = not any(cell.startswith(("0.", "0,")) for cell in counts)
    return padded and numbered and len(set(map(len, decimals))) > 1 and are_few(counts)


def parse_classes(cells: Sequence[str]) -> tuple[list[Label], list[str]]:
    counts = Counter(cell for cell in cells if cell)
    present = [cell for cell in counts if not is_missing(cell)]
    numeric = len(present) > 1 and all(as_number(cell) is not None for cell in present)
    whole = numeric and not are_scores(present)  # or else `2.0` is a code, as `2.1` is
    spellings = defaultdict(list)
    for cell, _ in counts.most_common():
        if not (numeric and is_missing(cell)):
            spellings[class_key(cell)].append(cell)
    names, notes = {}, []
    for key, found in spellings.items():
        name = (
            key
            if numeric and (len(found) > 1 or (whole and re.search(r"[.,]0+$", found[0])))
            else found[0]
        )
        names.update(dict.fromkeys(found, name))
        if len(found) > 1:
            notes.append(f"Read {listing(map(repr, found))} as one class, '{name}'.")
    if odd := [cell for cell in names if cell.casefold() in _EXPORTED]:
        notes.append(f"Read {listing(map(repr, odd))} as a class. For no label, empty the cell.")
    return [names.get(cell) for cell in cells], notes


def usual_spellings(names: Iterable[str]) -> dict[str, str]:
    """For each name, the commonest spelling of its class."""
    ranked = [name for name, _ in Counter(names).most_common()]
    usual = {class_key(name): name for name in reversed(ranked)}
    return {name: usual[class_key(name)] for name in ranked}


def parse_numbers(cells: Sequence[str], origin: str) -> list[Label]:
    numbers = [_as_score(cell) for cell in cells]
    for row, (cell, number) in enumerate(zip(cells, numbers, strict=True), start=1):
        if number is None and not is_missing(cell):
            raise HeadstartError(
                f"The label '{cell[:40]}' in row {row} of {origin} is not a number. "
                "Correct it, or pass --kind classification."
            )
    commas = [cell for cell in cells if "," in cell]
    if commas and all(_THOUSANDS.fullmatch(cell) for cell in commas):
        raise HeadstartError(
            f"The comma in the label '{commas[0]}' of {origin} may mark decimals or thousands. "
            "Save the labels with a decimal point and no thousands separator."
        )
    return list(numbers)
