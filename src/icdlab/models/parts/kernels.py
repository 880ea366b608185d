"""Self-attention for Hugging Face encoders: the stock results, sooner. Inputs are B x heads x N x d."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.utils.checkpoint import checkpoint

from icdlab.training.batching import length_mask
from icdlab.training.dropout import drop

NAME = "icdlab"
ARCHITECTURES = {"bert", "roberta", "xlm-roberta", "distilbert"}  # ModernBERT has a file; others keep their own
BLOCK = 64  # queries of a sliding layer that share their keys
FEW_KEYS = 512
TILE = 2**21  # scores that a CPU works on at once, so that they stay in its cache


def register() -> None:
    from transformers import AttentionInterface, AttentionMaskInterface
    from transformers.masking_utils import sdpa_mask

    def adapter(
        module: nn.Module, *inputs: Any, dropout: float = 0.0, scaling: float | None = None, **_: Any
    ) -> tuple[Tensor, None]:
        query, key, value, mask = inputs
        return attend(query * (scaling or query.shape[-1] ** -0.5), key, value, mask, dropout).transpose(1, 2), None

    AttentionInterface.register(NAME, adapter)
    AttentionMaskInterface.register(NAME, sdpa_mask)


def attend(query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None, dropout: float) -> Tensor:
    """softmax(Q K') V, with the queries scaled already."""
    # Torch's fused kernel for CPUs is no faster in bf16 than in fp32. Plain products are, nearly threefold.
    is_short = key.shape[2] <= FEW_KEYS
    if not (value.is_cpu and value.dtype == torch.bfloat16 and (is_short or mask is None)):
        return F.scaled_dot_product_attention(query, key, value, mask, dropout, scale=1.0)
    if is_short:
        return _products(query, key, value, mask, dropout)
    tiles = [
        # The scores are computed again for the backward pass, so memory grows with N and not with its square.
        checkpoint(_products, tile, keys, values, None, dropout, use_reentrant=False, preserve_rng_state=dropout > 0)
        for queries, keys, values in zip(
            *(part.contiguous().flatten(0, 1) for part in (query, key, value)), strict=True
        )
        for tile in queries.chunk(1 + len(queries) * len(keys) // TILE)
    ]
    return torch.cat(tiles).view(query.shape)


def attend_globally(query: Tensor, key: Tensor, value: Tensor, lengths: list[int], dropout: float) -> Tensor:
    """Long notes go one by one without their padding, since a mask would keep a GPU from its flash kernel."""
    width = key.shape[2]
    if min(lengths) == width:
        return attend(query, key, value, None, dropout)
    if width <= FEW_KEYS:
        real = length_mask(torch.tensor(lengths, device=key.device), width)
        return attend(query, key, value, real[:, None, None], dropout)
    notes = zip(query.split(1), key.split(1), value.split(1), lengths, strict=True)
    return torch.cat([attend(q, k[:, :, :length], v[:, :, :length], None, dropout) for q, k, v, length in notes])


def sliding_mask(real: Tensor, reach: int) -> Tensor:
    """From B x N to (B x blocks) x 1 x BLOCK x keys. Padding sees itself, so that no row is wholly masked."""
    places = torch.arange(BLOCK + 2 * reach, device=real.device)
    offsets = places - reach - places[:BLOCK, None]
    return (_windows(real[:, None, :, None], reach).transpose(2, 3) & (offsets.abs() <= reach)) | (offsets == 0)


def attend_nearby(query: Tensor, key: Tensor, value: Tensor, mask: Tensor, dropout: float) -> Tensor:
    """A block of queries meets only the keys within its reach, where stock SDPA masks a full N x N matrix."""
    notes, heads, length, size = query.shape
    reach = (mask.shape[-1] - BLOCK) // 2
    result = attend(_windows(query, 0), _windows(key, reach), _windows(value, reach), mask, dropout)
    return result.transpose(1, 2).reshape(notes, -1, heads, size)[:, :length].transpose(1, 2)


def _products(query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None, dropout: float) -> Tensor:
    scores = query @ key.mT
    if mask is not None:
        scores += torch.where(mask, 0.0, -torch.inf).to(scores.dtype)
    return drop(scores.softmax(dim=-1), dropout) @ value


def _windows(states: Tensor, reach: int) -> Tensor:
    """B x heads x N x d to (B x blocks) x heads x (BLOCK + 2 reach) x d."""
    padded = F.pad(states.transpose(1, 2), (0, 0, 0, 0, reach, reach + -states.shape[2] % BLOCK))
    return padded.unfold(1, BLOCK + 2 * reach, BLOCK).transpose(3, 4).flatten(0, 1)
