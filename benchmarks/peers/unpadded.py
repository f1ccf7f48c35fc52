"""The same computation as a BERT's on a padded batch, without the work on the padding."""

import torch
from torch import Tensor, nn
from transformers import AttentionInterface, BertModel
from transformers.modeling_outputs import BaseModelOutput


def _within_texts(
    _module: nn.Module,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    _mask: None,
    *,
    lengths: list[int],
    dropout: float,
    scaling: float,
    **_: object,
) -> tuple[Tensor, None]:
    texts = zip(*(part.split(lengths, dim=2) for part in (query, key, value)), strict=True)
    attend = torch.nn.functional.scaled_dot_product_attention
    attended = [attend(*text, dropout_p=dropout, scale=scaling) for text in texts]
    return torch.cat(attended, dim=2).transpose(1, 2), None


def skip_padding(model: BertModel) -> None:
    """From now on, it joins a batch's texts into one row, in which each attends to itself."""
    AttentionInterface.register("within_texts", _within_texts)
    model.set_attn_implementation("within_texts")

    def forward(
        input_ids: Tensor, attention_mask: Tensor, token_type_ids: Tensor | None = None, **_: object
    ) -> BaseModelOutput:
        real = attention_mask.bool()
        joined = model.embeddings(
            input_ids=input_ids[real][None],
            token_type_ids=None if token_type_ids is None else token_type_ids[real][None],
            position_ids=real.nonzero()[None, :, 1],
        )
        (states,) = model.encoder(joined, lengths=real.sum(1).tolist()).last_hidden_state
        padded = states.new_zeros(*real.shape, states.shape[-1])
        return BaseModelOutput(padded.index_put((real,), states))

    model.forward = forward
