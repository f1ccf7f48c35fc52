"""Whether a copy of a model answers as the model does.

A copy runs on made-up texts and any test rows. It is refused if a logit differs by over 0.1% of the
largest or, in int8, if the logits move on average by over half their spread.
"""

import random
from typing import Any

import numpy as np

from headstart.base.arrays import Array
from headstart.base.errors import HeadstartError
from headstart.data.cells import Cells
from headstart.data.examples import Examples
from headstart.models.saved.manifest import Manifest

#: Of a logit, as a share of the largest if that is over one. Rounding stays far below it.
_TOLERANCE = 1e-3
#: The most that int8 may move the outputs on average, as a share of their spread over the rows.
_MOST_NOISE = 0.5
_AWKWARD = "It's 9:30 — CAFÉ prices rose 5%!  是的 🙂"
_USUAL_TOKENS = 24


def probe_rows(tokenizer: Any, manifest: Manifest, count: int, *, long: bool = True) -> Examples:
    """Texts from the encoder's own vocabulary, so that they suit any language.

    They differ in length and, with `long`, one is past the limit.
    """
    rng, special = random.Random(0), set(tokenizer.all_special_ids)
    # A vocabulary starts with its commonest pieces, after any that are kept in reserve.
    ids = [i for i in range(min(len(tokenizer), 8000)) if i not in special]
    words = [word for i in rng.choices(ids, k=1000) if (word := tokenizer.decode([i]).strip())]
    words = [word for word in words if word.isalnum()] or words

    def texts() -> list[str]:
        lengths = [1, manifest.max_length + 8 if long else _USUAL_TOKENS]
        lengths += [rng.randint(2, _USUAL_TOKENS) for _ in range(count - 3)]
        return [_AWKWARD, *(" ".join(rng.choices(words, k=length)) for length in lengths)]

    firsts = texts()
    seconds = texts()[::-1] if manifest.columns.text_pair else None
    more = [texts() for _ in manifest.columns.more_texts]
    cells = Cells("the probes", manifest.columns, firsts, seconds, [None] * len(firsts), None, more)
    return manifest.kind.read(cells)[0]


def require_same(expected: Array, found: Array, copy: str) -> None:
    if expected.shape != found.shape:
        fault = f"{found.shape} numbers in place of {expected.shape}"
    else:
        difference = float(np.abs(expected - found).max(initial=0))
        if difference <= _TOLERANCE * np.abs(expected).max(initial=1):
            return
        fault = f"outputs that differ by up to {difference:.2g}"
    raise HeadstartError(
        f"This model and {copy} give different answers ({fault}), so the copy is refused. "
        "Use another --format, or search again with another --model."
    )


def require_close(expected: Array, found: Array) -> None:
    """Quantising always changes a little; some encoders do not survive it at all."""
    noise = np.abs(found - expected).mean() / np.abs(expected - expected.mean(axis=0)).mean()
    if not noise <= _MOST_NOISE:
        raise HeadstartError(
            f"In int8 this model's outputs move by {noise:.0%} of their spread, so the copy is "
            "refused. Keep to float32."
        )
