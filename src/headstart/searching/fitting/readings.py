"""The ways in which a frozen encoder may read the target's rows: whole, or sentence by sentence."""

from dataclasses import replace

import numpy as np

from headstart.data.examples import Examples, fields_of
from headstart.models.encoding.spec import EncoderSpec
from headstart.models.recipe import FROZEN, UPPER_LAYERS, Architecture, Passages
from headstart.ranking.selectors.gain_model import GainPrior
from headstart.runtime.backbones import Backbone
from headstart.runtime.pace import token_estimates
from headstart.runtime.scheduler import Scheduler
from headstart.searching.candidates import Candidate, short_name
from headstart.searching.fitting.fitter import Fitter

#: In tokens. A text up to this long is never cut, and is not worth reading by its sentences.
_SHORT = 64
#: In tokens. Among more, a few labels cannot tell which sentence decides.
_LONGEST_BY_SENTENCE = 800
#: Sentences read alone lose their context, and pay only where one of them decides.
_GAIN_BY_SENTENCE = GainPrior(-0.02, 0.05)
_MEASURED_ROWS = 1000


def readings(
    fitter: Fitter, encoder: EncoderSpec, rows: Examples, *, focused: bool
) -> list[Candidate]:
    """List the candidates without a source. A `focused` head can let one passage decide."""
    problem, name = fitter.problem, short_name(encoder)
    frozen = Backbone(encoder, Architecture(FROZEN, 0, 0, UPPER_LAYERS))
    if problem.kind.by_word:
        return [Candidate(f"{name} alone", (frozen,))]
    fields, paired = problem.columns.fields, bool(problem.columns.text_pair)
    usual, longest = _lengths(fitter.scheduler, encoder, rows, fields)
    # A far longer text than any so far is cut into passages like those that the head has learnt.
    size = min(usual, room := encoder.max_length * 3 // 4)
    if longest > room:  # rounded, so that more rows seldom cut the cached ones anew
        size = min(2 ** round(np.log2(max(usual, 1))), room)
    whole = Passages(fields, paired, max(2 * longest, _SHORT), size)
    found = [Candidate(f"{name} alone", (replace(frozen, passages=whole),))]
    readable = token_estimates(rows, np.inf).mean() <= _LONGEST_BY_SENTENCE
    if usual > _SHORT and readable and focused and problem.train:
        sentences = replace(frozen, passages=Passages(fields, paired, _SHORT, 1))
        found.append(Candidate(f"{name} by sentence", (sentences,), _GAIN_BY_SENTENCE))
    return found


def _lengths(
    scheduler: Scheduler, encoder: EncoderSpec, rows: Examples, fields: int
) -> tuple[int, int]:
    """Give the usual and the greatest number of tokens in a row's longest text."""
    rows = rows.take(range(0, len(rows), 1 + len(rows) // _MEASURED_ROWS))
    lengths = [
        scheduler.load(encoder).tokenize(Examples(texts, None, rows.labels)).lengths
        for texts in fields_of(rows, fields)
    ]
    longest = np.max(lengths, axis=0)
    return int(np.median(longest)), int(longest.max())
