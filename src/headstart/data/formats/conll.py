"""Files with one token a line and an empty line between sentences: CoNLL and CoNLL-U.

The tokens are the most varied column, wherever it stands, or in CoNLL-U the `form`. Comments and
`-DOCSTART-` lines are skipped.
"""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import chain, groupby, pairwise

from headstart.base.errors import HeadstartError, counted
from headstart.data import column_names
from headstart.data.formats import webanno
from headstart.data.kinds import schemes
from headstart.data.table import Table, column_key

Line = tuple[int, list[str]]
_CONLLU = ("id", "form", "lemma", "upos", "xpos", "feats", "head", "deprel", "deps", "misc")
_DECLARED_COLUMNS = re.compile(r"^# ?global\.columns ?= ?(.+)$", re.MULTILINE)
# A hashtag or the pound sign is a token; "# sent_id = 1" is not.
_COMMENT = re.compile(r"#[^\t]*=[^\t]*$|# ?(newdoc|newpar|begin document|end document)\b")
_WORD_ID = re.compile(r"\d+([-.]\d+)?")
_NUMBERING = re.compile(r"[a-z]{0,4}\d+([-.:_][a-z]?\d+)*")
_HEADINGS = {"id", "index", "chunk", *column_names.TOKENS, *column_names.TOKEN_TAGS}
_HEADINGS |= column_names.KNOWN
_NAMED_SPAN = re.compile("[BISU][-_]", re.IGNORECASE)
_SNIFFED = 50_000


def looks_like_conll(text: str) -> bool:
    """Lines of equally many single words, which hold span tags or come in blocks."""
    if text.startswith(webanno.MARK):
        return True
    head = text if len(text) <= _SNIFFED else text[:_SNIFFED].rpartition("\n")[0]
    sentences, width = _sentences(head)
    lines = [fields for sentence in sentences for _, fields in sentence]
    regular = [fields for fields in lines if len(fields) == width]
    spaced = sum(" " in field for fields in regular for field in fields[:2])
    if width < 2 or len(regular) < 0.9 * len(lines) or spaced > 0.02 * len(regular):
        return False
    numbered = any(column_names.SENTENCES.fullmatch(column_key(field)) for field in lines[0])
    if numbered and len(sentences) == 1:
        return False  # a table, whose rows are joined by that column
    if any(map(_marks_spans, zip(*regular, strict=True))) or _is_conllu(regular):
        return True
    headed = any(column_key(field) in column_names.KNOWN for field in lines[0])
    return len(sentences) > 2 and len(lines) > 2 * len(sentences) and not headed


def read_conll(text: str, origin: str, token_column: str | None) -> Table:
    """One row a sentence, each cell a list. `token_column` may give the tokens' position."""
    if text.startswith(webanno.MARK):
        return webanno.read_webanno(text, origin)
    sentences, width = _sentences(text)
    notes = []
    if sentences and width > 1 and {column_key(f) for f in sentences[0][0][1]} <= _HEADINGS:
        notes.append(f"Skipped the header on line {sentences[0].pop(0)[0]}.")
    for number, fields in chain(*sentences):
        if len(fields) != width:
            raise HeadstartError(
                f"Line {number} of {origin} has {counted(len(fields), 'column')}, where the "
                f"others have {width}. Give every token its tags, and part the columns by tabs."
            )
    blocks = [[fields for _, fields in sentence] for sentence in sentences]
    lines = list(chain(*blocks))
    if not lines:
        return Table(origin, {})
    if len(blocks) == 1 and width > 2 and all(line[0].isdecimal() for line in lines):
        blocks = _by_numbers(lines)
    declared = _DECLARED_COLUMNS.search(text[:_SNIFFED])
    names: Sequence[str] = declared[1].lower().split() if declared else ()
    if len(names) != width:
        names = _CONLLU if _is_conllu(lines) else _names(lines, token_column)
    if names[0] == "id":
        # A range such as 1-2 repeats the words after it, and 8.1 is no word of the text.
        blocks = [[line for line in block if line[0].isdecimal()] for block in blocks]
    columns = {
        name: [[line[position] for line in block] for block in blocks if block]
        for position, name in enumerate(names)
    }
    return Table(origin, columns, notes)


def _sentences(text: str) -> tuple[list[list[Line]], int]:
    """Also the usual number of columns."""
    texts = [line.rstrip(" \t") for line in text.split("\n")]
    data = [line for line in texts if line and not line.startswith("#")]
    tabbed = 2 * sum("\t" in line for line in data) > len(data)

    def fields(line: str) -> list[str]:
        if tabbed and "\t" in line:
            return [field.strip(" ") for field in line.split("\t")]
        return re.findall(r"[^ \t]+", line)

    width = max(Counter(map(len, map(fields, data))).most_common(1), default=(0, 0))[0]
    lines = [
        (number, [] if line.startswith("-DOCSTART-") else fields(line))
        for number, line in enumerate(texts, start=1)
        if not (line.startswith("#") and _is_comment(line, len(fields(line)) == width, tabbed))
    ]
    blocks = groupby(lines, key=lambda line: bool(line[1]))
    return [list(block) for filled, block in blocks if filled], width


def _by_numbers(lines: list[list[str]]) -> list[list[list[str]]]:
    """Part lines by their first column, which numbers the sentences or each one's tokens."""
    steps = [float(this[0]) - float(last[0]) for last, this in pairwise(lines)]
    of_sentences, sentences = 2 * steps.count(0) >= len(steps), [lines[:1]]
    for step, line in zip(steps, lines[1:], strict=True):
        if step != 0 if of_sentences else step <= 0:
            sentences.append([])
        sentences[-1].append(line)
    return sentences


def _is_comment(line: str, usual_width: bool, tabbed: bool) -> bool:
    return not usual_width or bool(_COMMENT.match(line)) or (tabbed and "\t" not in line)


def _is_conllu(lines: list[list[str]]) -> bool:
    return len(lines[0]) == len(_CONLLU) and all(_WORD_ID.fullmatch(line[0]) for line in lines)


def _marks_spans(column: Sequence[str]) -> bool:
    """Tags such as B-PER; a bare B or I may as well be a class or a word."""
    named = any(map(_NAMED_SPAN.match, column))
    return schemes.has_prefixes(column) and (named or {"B", schemes.OUTSIDE} <= set(column))


def _names(lines: list[list[str]], token_column: str | None) -> list[str]:
    """The tokens, the last span tags or else the last column, and the others by position."""
    columns = list(zip(*lines, strict=True))
    names, indices = [str(n + 1) for n in range(len(columns))], range(len(columns))
    spans = [position for position in indices if _marks_spans(columns[position])]
    if token_column in names:
        # It keeps its number as its name, by which the task's other files then find it.
        tokens = names.index(token_column)
    else:
        wordy = [
            p for p in indices if p not in spans and not all(map(_NUMBERING.fullmatch, columns[p]))
        ]
        tokens = max(wordy, key=lambda position: len(set(columns[position])), default=0)
        names[tokens] = "tokens"
    # Spans nested in those of an earlier column, as in GermEval, share its classes.
    classes = {position: schemes.classes_in(columns[position]) for position in spans}
    outer = [p for p in spans if not any(classes[p] & classes[q] for q in spans if q < p)]
    if others := [position for position in (*indices, *outer) if position != tokens]:
        names[others[-1]] = "tags"
    return names
