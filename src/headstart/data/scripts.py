"""What counts as a word, for patterns of the `regex` module in its version 1."""

import regex

#: Scripts that are written without spaces, and so are taken by the character.
UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
SPACED_WORD = rf"[[\p{{L}}\p{{N}}\p{{M}}]--{UNSPACED}]+"
#: The nearest to a word without a dictionary: a run of katakana, or else a character with its
#: marks and with any Thai or Lao vowel that is written before or after it.
UNSPACED_WORD = rf"\p{{Katakana}}[\p{{Katakana}}ー]*|[เ-ไເ-ໄ]?{UNSPACED}\p{{M}}*[ะาำະາຳ]?"

_UNSPACED, _UNSPACED_WORD = regex.compile(UNSPACED), regex.compile(UNSPACED_WORD)


def is_unspaced(text: str) -> bool:
    return not text.isascii() and bool(_UNSPACED.search(text))


def word_count(text: str) -> float:
    """Roughly, for scripts without spaces, whose words have about two of the units above."""
    if text.isascii():
        return len(text.split())
    rest, units = _UNSPACED_WORD.subn(" ", text)
    return len(rest.split()) + units / 2
