"""SQuAD's and MRQA's nested layouts, as one row a question."""

from collections.abc import Iterator
from typing import Any

from headstart.base.errors import HeadstartError
from headstart.data.table import Table, as_number, cell_text, from_records


def read_nested_questions(values: list[Any], origin: str) -> Table | None:
    """None unless the JSON values of a file are in one of those layouts."""
    if len(values) == 1 and isinstance(values[0], dict) and "data" in values[0]:
        values = [values[0]["data"]]
    if len(values) == 1 and isinstance(values[0], list):
        values = values[0]
    if values and isinstance(values[0], dict) and list(values[0]) == ["header"]:
        values = values[1:]
    if not (values and isinstance(values[0], dict) and _is_nested(values[0])):
        return None
    rows: list[dict[str, Any]] = []
    try:
        rows.extend(row for article in values for row in _questions(article))
    except (KeyError, IndexError, TypeError, AttributeError, ValueError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error)
        raise HeadstartError(
            f"Question {len(rows) + 1} of {origin} is not in the SQuAD or MRQA layout: {cause}."
        ) from error
    return from_records(rows, origin)


def _is_nested(record: dict[str, Any]) -> bool:
    paragraphs = record.get("paragraphs")
    first = paragraphs[0] if isinstance(paragraphs, list) and paragraphs else record
    return isinstance(first, dict) and "qas" in first


def _questions(article: dict[str, Any]) -> Iterator[dict[str, Any]]:
    for paragraph in article.get("paragraphs", [article]):
        context = paragraph["context"] or ""
        for entry in paragraph["qas"]:
            # Plain values, such as the title or a question's own split, stay as columns.
            others = {**article, **paragraph, **entry}
            plain = {key: value for key, value in others.items() if isinstance(value, str | int)}
            answers = _answers(entry, context)
            yield {**plain, "question": entry["question"], "context": context, "answers": answers}


def _answers(entry: dict[str, Any], context: str) -> Any:
    if entry.get("is_impossible"):
        return []
    if "detected_answers" not in entry:
        return entry.get("answers")
    detected = [
        _detected(answer, context) for answer in entry["detected_answers"] if answer["char_spans"]
    ]
    return detected + [{"text": text} for text in entry.get("answers", [])]


def _detected(found: dict[str, Any], context: str) -> dict[str, Any]:
    """MRQA's spans include their last character, and may differ from the answer in case or spacing.

    One that differs by more has slipped, and the answer's own text is then to be looked for.
    """
    start, end = (as_number(cell_text(offset)) for offset in found["char_spans"][0])
    spanned = "" if start is None or end is None else context[int(start) : int(end) + 1]
    stated = cell_text(found.get("text"))
    slipped = stated and stated in context and _letters(spanned) != _letters(stated)
    return {"text": stated if slipped or not spanned else spanned, "answer_start": start}


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text.casefold()))
