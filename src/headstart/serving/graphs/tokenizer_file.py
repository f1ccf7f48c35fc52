"""A `tokenizer.json` that takes raw text: it trims, adds the prompt, cuts and pads.

For a graph that cuts texts into passages itself, it only closes each text with an id of its own.
"""

import json
from typing import Any

from tokenizers import AddedToken, Tokenizer
from tokenizers.processors import TemplateProcessing

from headstart.base.errors import HeadstartError
from headstart.data.examples import BETWEEN_FIELDS, FIELD_SEPARATOR
from headstart.models.encoding.encoder import Encoder
from headstart.models.saved.manifest import Manifest

_PROMPT, _END, _PROBE = "<prompt>", "<end>", "the text"


def whole_tokenizer(encoder: Encoder, manifest: Manifest) -> Tokenizer:
    theirs = encoder.tokenizer
    if not theirs.is_fast:
        raise HeadstartError(
            f"The tokenizer of '{encoder.spec.checkpoint.name}' runs only in Python, so it has no "
            "tokenizer.json. Use --format headstart."
        )
    plain = Tokenizer.from_str(theirs.backend_tokenizer.to_str())
    plain.no_truncation()
    plain.no_padding()
    about, steps = json.loads(plain.to_str()), []
    if not manifest.kind.by_word:
        steps.append({"type": "Strip", "strip_left": True, "strip_right": True})
        if manifest.asking:
            steps.append({"type": "Replace", "pattern": {"Regex": BETWEEN_FIELDS}, "content": " "})
            if manifest.asking.swapped:
                about["post_processor"] = _template(plain, [], "BA")
        if (prompt := encoder.spec.prompt) and not manifest.passages:
            # A template is exact unless the prompt's last space joins the next word, as in
            # byte-level BPE. A normalizer would put the prompt before both texts of a pair.
            joined, text = (
                plain.encode(t, add_special_tokens=False).ids for t in (prompt + _PROBE, _PROBE)
            )
            if manifest.columns.text_pair or joined == encoder.prompt_ids + text:
                about["post_processor"] = _template(plain, encoder.prompt_ids)
            else:
                steps.append({"type": "Prepend", "prepend": prompt})
        steps += filter(None, [about["normalizer"]])
        about["normalizer"] = {"type": "Sequence", "normalizers": steps}
    whole = Tokenizer.from_str(json.dumps(about))
    if manifest.passages:
        ends = [(_END, len(theirs))]
        whole.post_processor = TemplateProcessing(f"$A {_END}", f"$A {_END} $B {_END}", ends)
        if manifest.columns.more_texts:
            whole.add_special_tokens([AddedToken(FIELD_SEPARATOR, normalized=False)])
    else:
        whole.enable_truncation(encoder.max_length, direction=theirs.truncation_side)
    padding = theirs.pad_token_id or 0
    whole.enable_padding(pad_id=padding, pad_token=whole.id_to_token(padding) or "")
    return whole


def _template(plain: Tokenizer, prompt: list[int], sides: str = "AB") -> dict[str, Any]:
    """The special tokens as `plain` places them, whatever its post-processor, and the prompt."""
    tokens = list(map(plain.id_to_token, prompt))
    specials = {_PROMPT: {"id": _PROMPT, "ids": prompt, "tokens": tokens}}

    def pieces(pair: str | None) -> list[dict[str, Any]]:
        found: list[dict[str, Any]] = []
        encoding, before = plain.encode(_PROBE, pair), None
        for number, side, kind in zip(
            encoding.ids, encoding.sequence_ids, encoding.type_ids, strict=True
        ):
            if side is None:
                token = plain.id_to_token(number) or ""
                specials[token] = {"id": token, "ids": [number], "tokens": [token]}
                found.append({"SpecialToken": {"id": token, "type_id": kind}})
            elif side != before:
                found += [{"SpecialToken": {"id": _PROMPT, "type_id": kind}}] * (side == 0)
                found.append({"Sequence": {"id": sides[side] if pair else "A", "type_id": kind}})
            before = side
        return found

    layouts = {"single": pieces(None), "pair": pieces(_PROBE)}
    return {"type": "TemplateProcessing", **layouts, "special_tokens": specials}
