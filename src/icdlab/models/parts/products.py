"""Attention on padded inputs of B x heads x N x d, with the queries scaled already.

Torch's fused kernel for CPUs is no faster in bf16 than in fp32. Plain products are, nearly threefold.
"""

from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

from icdlab.training.dropout import drop

FEW_KEYS = 512
TILE = 2**21  # scores that a CPU works on at once, so that they stay in its cache


def attend(query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None, dropout: float) -> Tensor:
    if value.is_cpu and value.dtype == torch.bfloat16:
        if key.shape[2] <= FEW_KEYS:
            scores = query @ key.mT
            if mask is not None:
                scores += torch.where(mask, 0.0, -torch.inf).to(scores.dtype)
            return drop(scores.softmax(dim=-1), dropout) @ value
        if mask is None and not dropout:
            parts = (part.contiguous().flatten(0, 1) for part in (query, key, value))
            return _Tiled.apply(*parts).view(query.shape)
    return F.scaled_dot_product_attention(query, key, value, mask, dropout, scale=1.0)


class _Tiled(torch.autograd.Function):
    """On heads x N x d. The scores are computed again for the backward pass, so memory does not grow with N squared."""

    @staticmethod
    def forward(context: Any, query: Tensor, key: Tensor, value: Tensor) -> Tensor:
        context.save_for_backward(query, key, value)
        found = torch.empty_like(query)
        for head, rows, weights in _tiles(query, key):
            torch.mm(weights, value[head], out=found[head, rows])
        return found

    @staticmethod
    def backward(context: Any, at_found: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        query, key, value = context.saved_tensors
        at_found, at_query = at_found.contiguous(), torch.empty_like(query)
        at_key, at_value = (torch.zeros(key.mT.shape) for _ in range(2))
        for head, rows, weights in _tiles(query, key):
            at_value[head] += at_found[head, rows].T @ weights
            at_scores = torch._softmax_backward_data(at_found[head, rows] @ value[head].T, weights, -1, weights.dtype)
            torch.mm(at_scores, key[head], out=at_query[head, rows])
            at_key[head] += query[head, rows].T @ at_scores
        return at_query, at_key.mT.to(key.dtype), at_value.mT.to(value.dtype)


def _tiles(query: Tensor, key: Tensor) -> Iterator[tuple[int, slice, Tensor]]:
    """Each head's attention weights, some rows at a time."""
    heads, length, _ = query.shape
    step = -(-length // (1 + length * length // TILE))
    for head in range(heads):
        keys = key[head].T.contiguous()
        for start in range(0, length, step):
            yield head, slice(start, start + step), (query[head, start : start + step] @ keys).softmax(dim=-1)
