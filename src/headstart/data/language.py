"""Which languages other than English a task's texts are in."""

import math
import random
import re
from collections import Counter

from headstart.data.examples import Examples

#: The share of the texts in each language, by its ISO 639 code, commonest first.
Languages = dict[str, float]

_JUDGED_TEXTS, _JUDGED_CHARACTERS = 200, 400
#: Common in English and rare in other languages, so most data need not wait for the identifier.
_ENGLISH = re.compile(
    r"\b(the|and|that|with|this|you|your|what|have|are|it|not|from|how|they|would|about)\b"
)
_NOT_PROSE = re.compile(r"https?://\S+|[@#]\w+|\d+")
#: Over English, in log-likelihood by the root of the bytes. A few words, a name or a piece of code
#: fit many languages a little better than English, but seldom by this much.
_MARGIN = 3
#: Chat is mistaken for now one language and now another, so a text of at most this many bytes
#: counts only where its language recurs.
_SHORT = 30
#: Found in most files of which a fifth is in another language, since some short texts go untold.
_REAL_SHARE = 0.15
#: Below this share, a language is likely to be a neighbour that some texts were mistaken for.
_NAMED_SHARE = 0.05


def other_languages(*parts: Examples) -> Languages:
    """Empty unless a real share of some part is not English; else those of the least English."""
    return max(map(_of_part, parts), key=lambda shares: sum(shares.values()))


def in_words(languages: Languages) -> str:
    return ", ".join(f"{code} {share:.0%}" for code, share in languages.items())


def _of_part(rows: Examples) -> Languages:
    # Each side of a pair counts alone: an English question may be put to any text.
    texts = list(dict.fromkeys(rows.texts + (rows.pairs or ())))
    drawn = random.Random(0).sample(texts, min(len(texts), _JUDGED_TEXTS))
    prose = (_NOT_PROSE.sub("", text[:_JUDGED_CHARACTERS]).lower() for text in drawn)
    judged = [text for text in prose if any(map(str.isalpha, text))]
    # One text more than the share, so that a single mistake does not decide for a small file.
    fewest = _REAL_SHARE * len(judged) + 1
    doubtful = [text for text in judged if not _ENGLISH.search(text)]
    if len(doubtful) < fewest:
        return {}
    told = [(code, text) for text in doubtful if (code := _language(text))]
    counts, recurring = Counter(code for code, _ in told), max(2, _NAMED_SHARE * len(judged))
    found = Counter(
        code for code, text in told if counts[code] >= recurring or len(text.encode()) > _SHORT
    )
    if found.total() < fewest:
        return {}
    shares = [(code, round(count / len(judged), 2)) for code, count in found.most_common()]
    return dict(shares[:1] + [entry for entry in shares[1:] if entry[1] >= _NAMED_SHARE])


def _language(text: str) -> str | None:
    """None unless it is clearly not English."""
    import py3langid

    scores = dict(py3langid.rank(text))
    best = next(iter(scores))
    clear = scores[best] - scores["en"] > _MARGIN * math.sqrt(len(text.encode()))
    return best if clear and best != "zxx" else None  # the code for no language at all
