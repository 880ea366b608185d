"""Self-attention within each of some packed chunks. Queries, keys and values are T x heads x d.

A GPU does it in one call of torch's variable-length kernel. The plain path gives the same results on a CPU, on a card
or an install without that kernel, and where attention has dropout, which that kernel lacks.
"""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from icdlab.models.parts.packing import Packing
from icdlab.models.parts.products import FEW_KEYS, attend

BLOCK = 64  # queries of a sliding layer that share their keys


@dataclass(frozen=True)
class SelfAttention:
    """softmax(Q K') V, with the queries scaled already."""

    packing: Packing
    reach: int | None = None  # how far a token sees each way; its whole chunk unless given

    def __call__(self, query: Tensor, key: Tensor, value: Tensor, dropout: float) -> Tensor:
        if not dropout and has_varlen(value.device, value.dtype, value.shape[-1]):
            return self.in_one_call(query, key, value)
        return self.plainly(query, key, value, dropout)

    def in_one_call(self, query: Tensor, key: Tensor, value: Tensor) -> Tensor:
        from torch.nn.attention import varlen

        bounds, longest = self.packing.bounds, self.packing.longest
        window = (-1, -1) if self.reach is None else (self.reach, self.reach)
        parts = (part.contiguous() for part in (query, key, value))
        return varlen.varlen_attn(*parts, bounds, bounds, longest, longest, scale=1.0, window_size=window)  # type: ignore

    def plainly(self, query: Tensor, key: Tensor, value: Tensor, dropout: float) -> Tensor:
        packing = self.packing
        if self.reach is not None:
            # A block of queries meets only the keys within its reach, where stock SDPA masks a full N x N matrix.
            blocks = (_windows(query, 0), _windows(key, self.reach), _windows(value, self.reach))
            return attend(*blocks, self._sliding_mask, dropout).transpose(1, 2).flatten(0, 1)[: len(query)]
        if packing.longest <= FEW_KEYS or packing.is_even:
            query, key, value = (packing.pad(part).transpose(1, 2) for part in (query, key, value))
            mask = None if packing.is_even else packing.mask[:, None, None]
            return packing.pack(attend(query, key, value, mask, dropout).transpose(1, 2))
        # Long chunks go one by one, since a mask would keep a GPU from its flash kernel.
        chunks = zip(
            *(part.transpose(0, 1)[None].split(packing.lengths.tolist(), 2) for part in (query, key, value)),
            strict=True,
        )
        return torch.cat([attend(q, k, v, None, dropout)[0].transpose(0, 1) for q, k, v in chunks])

    @cached_property
    def _sliding_mask(self) -> Tensor:
        """Blocks x 1 x BLOCK x keys. What fills the last block sees itself, so that no row is wholly masked."""
        assert self.reach is not None
        chunk = self.packing.chunk_of_token[:, None, None] + 1
        places = torch.arange(BLOCK + 2 * self.reach, device=chunk.device)
        is_near = (places - self.reach - places[:BLOCK, None]).abs() <= self.reach
        return (_windows(chunk, 0) == _windows(chunk, self.reach).mT) & is_near


def has_varlen(device: torch.device, dtype: torch.dtype, size: int) -> bool:
    return device.type == "cuda" and dtype == torch.bfloat16 and varlen_agrees(device, dtype, size)


@cache
def varlen_agrees(device: torch.device, dtype: torch.dtype, size: int) -> bool:
    """Whether the kernel runs here, forward and backward, and agrees with the plain path."""
    attention = SelfAttention(Packing(np.array([70, 3, 20]), device), reach=8)
    # This runs once, perhaps within a checkpointed layer. What it saves must not count as that layer's.
    with torch.enable_grad(), torch.autograd.graph.saved_tensors_hooks(Tensor.detach, lambda saved: saved):
        states = torch.arange(93 * 2 * size, device=device).sin().view(93, 2, size).to(dtype).requires_grad_()
        try:
            found = attention.in_one_call(states / size, states, states)
            found.sum().backward()
        except ImportError, RuntimeError, TypeError:
            return False
        return torch.allclose(found, attention.plainly(states / size, states, states, 0.0), atol=0.05)


def _windows(states: Tensor, reach: int) -> Tensor:
    """T x heads x d to blocks x heads x (BLOCK + 2 reach) x d."""
    padded = F.pad(states, (0, 0, 0, 0, reach, reach + -len(states) % BLOCK))
    return padded.unfold(0, BLOCK + 2 * reach, BLOCK).mT if reach else padded.unflatten(0, (-1, BLOCK)).transpose(1, 2)
