"""The pooling of a shared start: the means of three upper layers and, for pairs, of each side.

Models in format 2 have it too.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from headstart.models.encoding.batches import Batch

_DEPTHS = (2 / 3, 5 / 6, 1)
#: The share of the variance for the mean, u, v, |u - v|, u * v, and the cosine of u and v.
_PAIR_SHARES = (1.0, 0.5, 0.5, 1.0, 1.0, 0.3)


class LayerPooling(nn.Module):
    """`separator` is the token that ends a pair's first text, and None for single texts."""

    centre: Tensor

    def __init__(self, depth: int, width: int, separator: int | None) -> None:
        super().__init__()
        #: Counted back from the last, as the frozen layers below the adapters may be left out.
        self.layers = [max(round(share * depth) - 1, depth // 2) - depth for share in _DEPTHS]
        self.separator = separator
        self._blocks = [width] if separator is None else [*[width] * 5, 1]
        self.out_features = len(self.layers) * sum(self._blocks)
        # Of the labelled rows' sides, around which the two are compared.
        self.register_buffer("centre", torch.zeros(len(self.layers), 2, width))

    def means(self, states: Sequence[Tensor], batch: Batch) -> Tensor:
        """[rows, layers, parts, width]: over all tokens and, for pairs, over each side's."""
        parts = [batch.mask.float()]
        if self.separator is not None:
            ends = (batch.pad(batch.ids, -1) == self.separator).float()
            second = (ends.cumsum(1) - ends).clamp(max=1)
            parts += [parts[0] * (1 - second), parts[0] * second]
        weights = torch.stack(parts, dim=1)
        weights = weights / weights.sum(dim=2, keepdim=True).clamp(min=1)
        # Always in float32: the head magnifies small differences between means.
        with torch.autocast(batch.ids.device.type, enabled=False):
            return torch.stack([weights @ batch.pad(states[n].float()) for n in self.layers], dim=1)

    def vectors(self, means: Tensor) -> Tensor:
        if self.separator is None:
            return means.flatten(1)
        sides = functional.normalize(means[:, :, 1:] - self.centre, dim=-1)
        product, difference = sides[:, :, 0] * sides[:, :, 1], means[:, :, 1] - means[:, :, 2]
        blocks = [means.flatten(2), difference.abs(), product, product.sum(dim=-1, keepdim=True)]
        return torch.cat(blocks, dim=2).flatten(1)

    def centre_on(self, means: Tensor) -> None:
        if self.separator is not None:
            self.centre = means[:, :, 1:].mean(dim=0)

    def scales(self, vectors: Tensor) -> Tensor:
        """A factor a column, which gives each block its share of a total variance of one."""
        sizes, shares = self._blocks * len(self.layers), _PAIR_SHARES[: len(self._blocks)]
        variances = torch.stack([part.sum() for part in vectors.var(0, correction=0).split(sizes)])
        portions = variances.new_tensor(shares * len(self.layers))
        factors = (portions / portions.sum() / variances.clamp(min=1e-8)).sqrt()
        return factors.repeat_interleave(torch.tensor(sizes, device=factors.device))
