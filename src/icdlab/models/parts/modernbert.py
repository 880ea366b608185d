"""ModernBERT's forward pass over Hugging Face's own modules, with the attention of `kernels`."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F
from torch.utils.checkpoint import checkpoint

from icdlab.models.parts import kernels

SLIDING = "sliding_attention"


@dataclass(frozen=True)
class Layout:
    """What all layers need to know of a batch."""

    lengths: list[int]
    sliding_mask: Tensor
    turns: dict[str, Tensor]  # by kind of layer: each position's rotation as complex numbers, N x 1 x d/2


def encode(backbone: Any, ids: Tensor, real: Tensor) -> Tensor:
    """From B x N to states of B x N x width."""
    states, config = backbone.embeddings(input_ids=ids), backbone.config
    positions, turns = torch.arange(ids.shape[1], device=ids.device)[None], {}
    for kind in set(config.layer_types):
        cos, sin = (part[0, :, None].chunk(2, dim=-1)[0] for part in backbone.rotary_emb(states, positions, kind))
        turns[kind] = torch.complex(cos, sin) * (2 * cos.shape[-1]) ** -0.25  # queries and keys share the scaling
    layout = Layout(real.sum(dim=1).tolist(), kernels.sliding_mask(real, config.local_attention // 2), turns)
    for layer in backbone.layers:
        if backbone.gradient_checkpointing and backbone.training:
            states = checkpoint(_layer, layer, states, layout, use_reentrant=False)
        else:
            states = _layer(layer, states, layout)
    return backbone.final_norm(states)


def _layer(layer: Any, states: Tensor, layout: Layout) -> Tensor:
    attention, kind = layer.attn, layer.attention_type
    parts = _project(attention, layer.attn_norm(states), layout.turns[kind])
    dropout = attention.attention_dropout * attention.training
    if kind == SLIDING:
        found = kernels.attend_nearby(*parts, layout.sliding_mask, dropout)
    else:
        found = kernels.attend_globally(*parts, layout.lengths, dropout)
    states = states + attention.out_drop(attention.Wo(found.transpose(1, 2).flatten(2)))
    return states + layer.mlp(layer.mlp_norm(states))


def _project(attention: Any, states: Tensor, turns: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Queries, keys and values, each B x heads x N x d.

    The rotation pairs coordinate i with i + d/2. Reordering the weights' rows makes those neighbours, and the
    rotation one complex product. No attention changes, since queries and keys are reordered alike.
    """
    rows = torch.arange(attention.Wqkv.out_features, device=states.device).view(3, -1, 2, attention.head_dim // 2)
    order = torch.cat([rows[:2].mT.flatten(), rows[2].flatten()])
    weight, bias = attention.Wqkv.weight.index_select(0, order), attention.Wqkv.bias
    heads = F.linear(states, weight, None if bias is None else bias[order]).unflatten(2, (-1, attention.head_dim))
    turned, value = heads.split(2 * rows.shape[1], dim=2)
    turned = torch.view_as_real(torch.view_as_complex(turned.float().unflatten(3, (-1, 2))) * turns).flatten(3)
    query, key = turned.to(value.dtype).chunk(2, dim=2)
    return query.transpose(1, 2), key.transpose(1, 2), value.transpose(1, 2)
