"""Self-attention for Hugging Face encoders: the stock results, sooner.

Stock SDPA masks a full N x N matrix in each of ModernBERT's sliding layers. Here a block of queries meets only the
keys within its reach, so time and memory grow with N and not with its square.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from icdlab.training.dropout import drop

NAME = "icdlab"
ARCHITECTURES = {
    "modernbert",
    "bert",
    "roberta",
    "xlm-roberta",
    "distilbert",
}  # others keep their own attention
BLOCK = 64
FEW_KEYS = 512


def register() -> None:
    from transformers import AttentionInterface, AttentionMaskInterface
    from transformers.masking_utils import sdpa_mask

    AttentionInterface.register(NAME, attention)
    AttentionMaskInterface.register(NAME, sdpa_mask)


def masks(real: Tensor, reach: int) -> dict[str, Tensor | None]:
    """From B x N, the masks of both kinds of layer. The sliding one is (B x blocks) x 1 x BLOCK x keys."""
    keys = _windows(real[..., None], reach)[..., 0]
    offsets = torch.arange(BLOCK + 2 * reach) - reach - torch.arange(BLOCK)[:, None]
    offsets = offsets.to(real.device)
    # Padding sees itself, so that no row is wholly masked.
    sliding = (keys[:, None] & (offsets.abs() <= reach)) | (offsets == 0)
    return {
        "full_attention": None if real.all() else real[:, None, None],
        "sliding_attention": sliding[:, None],
    }


def attention(
    module: nn.Module,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    mask: Tensor | None,
    dropout: float = 0.0,
    scaling: float | None = None,
    sliding_window: int | None = None,
    **_: Any,
) -> tuple[Tensor, None]:
    """Inputs are B x heads x N x d, and the result is B x N x heads x d."""
    if sliding_window is None or mask is None:
        return _attend(query, key, value, mask, dropout, scaling).transpose(1, 2), None
    notes, heads, length, size = query.shape
    reach = (mask.shape[-1] - BLOCK) // 2
    query, key, value = (
        _windows(part.to(value.dtype).transpose(1, 2).flatten(2), extra).unflatten(2, (heads, size)).transpose(1, 2)
        for part, extra in ((query, 0), (key, reach), (value, reach))
    )
    result = _attend(query, key, value, mask, dropout, scaling)
    return result.transpose(1, 2).reshape(notes, -1, heads, size)[:, :length], None


def _attend(
    query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None, dropout: float, scale: float | None
) -> Tensor:
    # On a CPU, the fused kernel's backward pass in bf16 takes twice as long as plain products over few keys.
    if not (value.is_cpu and value.requires_grad and value.dtype == torch.bfloat16 and key.shape[2] <= FEW_KEYS):
        return F.scaled_dot_product_attention(query, key, value, mask, dropout, scale=scale)
    scores = (query * (scale or query.shape[-1] ** -0.5)) @ key.transpose(2, 3)
    if mask is not None:
        scores += torch.where(mask, 0.0, -torch.inf).to(scores.dtype)
    return drop(scores.softmax(dim=-1), dropout) @ value


def _windows(states: Tensor, reach: int) -> Tensor:
    """B x N x d to (B x blocks) x (BLOCK + 2 reach) x d."""
    padded = F.pad(states, (0, 0, reach, reach + -states.shape[1] % BLOCK))
    return padded.unfold(1, BLOCK + 2 * reach, BLOCK).transpose(2, 3).flatten(0, 1)
