"""Token merging (Bolya et al., "Token Merging: Your ViT But Faster", ICLR 2023).

Much of a camera's picture is wall and floor. Tokens that have come to say the same are averaged
into one, which later layers hear as loudly as all of them.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from kgwatch.training.encoders.int8 import EXACT, exact_sum, peak_of


class Tokens(NamedTuple):
    values: Tensor
    """(images, tokens, width)."""
    sizes: Tensor | None = None
    """(images, tokens, 1): how many patches each stands for, once any have been merged."""


def merge(tokens: Tokens, keys: Tensor, share: float) -> Tokens:
    """Each even token names the odd one with the nearest key. The closest pairs are merged."""
    values, count = tokens.values, int(keys.shape[1])
    sizes = torch.ones_like(values[..., :1]) if tokens.sizes is None else tokens.sizes
    # Whole numbers, so that the cosines are exact.
    keys = (keys * (exact_sum(keys * keys, peak_of(keys) ** 2) * (4 / EXACT)).rsqrt()).round()
    likeness = keys[:, ::2] @ keys[:, 1::2].transpose(1, 2)
    best = likeness.amax(-1, keepdim=True)
    odd = torch.arange(1, count, 2, device=keys.device).expand(keys.shape[0], -1)
    partner = ((likeness == best) * odd[:, None]).amax(-1)
    order = best[..., 0].argsort(dim=-1, descending=True, stable=True)
    leaving, staying = order[:, : int(count * share)], order[:, int(count * share) :]
    kept = torch.cat([2 * staying, odd], 1)
    receives = kept[:, :, None] == partner.gather(1, leaving)[:, None]

    def pooled(rows: Tensor) -> Tensor:
        return _take(rows, kept) + receives.to(rows.dtype) @ _take(rows, 2 * leaving)

    totals = pooled(sizes)
    return Tokens(pooled(values * sizes) * totals.reciprocal(), totals)


def _take(rows: Tensor, numbers: Tensor) -> Tensor:
    firsts = rows.shape[1] * torch.arange(rows.shape[0], device=rows.device)[:, None]
    return rows.flatten(0, 1)[numbers + firsts]
