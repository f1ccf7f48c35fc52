"""DeBERTa-v3 on a packed batch (He et al. 2021).

transformers projects the table of relative positions anew for every batch, and scores each token
against all of it. Here a frozen layer's is projected once, and only the distances in a batch count.
"""

from dataclasses import replace
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from transformers.models.deberta_v2.modeling_deberta_v2 import make_log_bucket_position

from headstart.models.encoding.batches import Batch
from headstart.models.encoding.stacks import BERT_LAYOUT, PackedStack

_LAYOUT = replace(
    BERT_LAYOUT,
    query="attention.self.query_proj",
    key="attention.self.key_proj",
    value="attention.self.value_proj",
)


class DebertaStack(PackedStack):
    def __init__(self, model: Any) -> None:
        super().__init__(model, _LAYOUT)
        buckets, self._reach = model.encoder.position_buckets, model.encoder.max_relative_positions
        distances = torch.arange(-self._reach, self._reach + 1, device=model.device)
        rows = make_log_bucket_position(distances, buckets, self._reach).long() + buckets
        #: By distance, from the most negative, its row in the table of positions.
        self._rows = rows.clamp(0, 2 * buckets - 1)
        self._projected: dict[int, tuple[Tensor, Tensor]] = {}

    @staticmethod
    def suits(model: Any) -> bool:
        """Say whether the model is built as version 3 is."""
        if model.config.model_type != "deberta-v2":
            return False
        tables, attention = model.embeddings, model.encoder.layer[0].attention.self
        others = (tables.position_embeddings, tables.token_type_embeddings, tables.embed_proj)
        return (
            all(part is None for part in (*others, model.encoder.conv))
            and attention.relative_attention
            and attention.share_att_key
            and attention.position_buckets > 0
            and set(attention.pos_att_type) == {"c2p", "p2c"}
        )

    def _embed(self, batch: Batch) -> Tensor:
        tables = self.model.embeddings
        return tables.dropout(tables.LayerNorm(tables.word_embeddings(batch.ids)))

    def _attend(self, layer: int, parts: list[Tensor], batch: Batch, drop: float) -> Tensor:
        query, key, value = (batch.pad(part).transpose(1, 2) for part in parts)
        positions, scale = batch.pad(batch.positions), (3 * parts[0].shape[-1]) ** -0.5
        distances = (positions[:, :, None] - positions[:, None]).clamp(-self._reach, self._reach)
        rows = self._rows[distances + self._reach]
        first, last = rows.min(), rows.max() + 1
        rows = (rows - first)[:, None].expand(-1, query.shape[1], -1, -1)
        as_query, as_key = (table[:, first:last] for table in self._positions(layer))
        to_position = (query @ as_key.transpose(1, 2)).gather(3, rows)
        from_position = (as_query @ key.transpose(2, 3)).gather(2, rows)
        bias = scale * (to_position + from_position) + batch.bias.to(query.dtype)
        attended = functional.scaled_dot_product_attention(
            query, key, value, attn_mask=bias, dropout_p=drop, scale=scale
        )
        return batch.unpad(attended.transpose(1, 2))

    def _positions(self, layer: int) -> tuple[Tensor, Tensor]:
        """Give the table of positions as queries and as keys, each [heads, rows, width]."""
        frozen = not any(weight.requires_grad for weight in self._layers[layer].parameters())
        if frozen and layer in self._projected:
            return self._projected[layer]
        heads, learning = (self.model.config.num_attention_heads, -1), torch.is_grad_enabled()
        # What is kept must also serve in training, as a tensor made for inference cannot.
        with torch.inference_mode(False), torch.set_grad_enabled(learning):
            table = self.model.encoder.get_rel_embedding()
            as_query, as_key = (
                self._part(layer, name)(table).unflatten(-1, heads).transpose(0, 1).contiguous()
                for name in ("query", "key")
            )
        if frozen:
            self._projected[layer] = as_query, as_key
        return as_query, as_key
