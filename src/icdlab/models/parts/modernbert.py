"""ModernBERT's forward pass on packed chunks, over Hugging Face's own modules."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F
from torch.utils.checkpoint import checkpoint

from icdlab.models.parts import compiling
from icdlab.models.parts.kernels import SelfAttention
from icdlab.models.parts.packing import Packing

SLIDING = "sliding_attention"


def encode(backbone: Any, ids: Tensor, packing: Packing) -> Tensor:
    """From T ids to states of T x width."""
    states, config = backbone.embeddings(input_ids=ids), backbone.config
    turns, attention = {}, {}
    for kind in set(config.layer_types):
        cos, sin = (
            part[0, :, None].chunk(2, -1)[0] for part in backbone.rotary_emb(states, packing.positions[None], kind)
        )
        turns[kind] = (
            torch.stack([cos, sin], dim=-1) * (2 * cos.shape[-1]) ** -0.25
        )  # queries and keys share the scaling
        attention[kind] = SelfAttention(packing, config.local_attention // 2 if kind == SLIDING else None)
    is_compiled = compiling.pays(backbone, states)
    before, after = (compiling.compiled(_project), compiling.compiled(_finish)) if is_compiled else (_project, _finish)

    def through(layer: Any, states: Tensor) -> Tensor:
        kind, dropout = layer.attention_type, layer.attn.attention_dropout * layer.training
        query, key, value = before(layer, states, turns[kind])
        return after(layer, states, attention[kind](query, key, value, dropout))

    recomputes = backbone.gradient_checkpointing and backbone.training
    for layer in backbone.layers:
        states = checkpoint(through, layer, states, use_reentrant=False) if recomputes else through(layer, states)
    return backbone.final_norm(states)


def _project(layer: Any, states: Tensor, turns: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Queries, keys and values, each T x heads x d.

    The rotation pairs coordinate i with i + d/2. Reordering the weights' rows makes those neighbours, and so each pair
    one complex number. A product of a query and a key does not depend on the order of their coordinates.
    """
    linear, size = layer.attn.Wqkv, layer.attn.head_dim

    def paired(rows: Tensor) -> Tensor:
        turned, value = rows.split(2 * len(rows) // 3)
        return torch.cat([turned.unflatten(0, (-1, 2, size // 2)).transpose(1, 2).flatten(0, 2), value])

    bias = None if linear.bias is None else paired(linear.bias)
    heads = F.linear(layer.attn_norm(states), paired(linear.weight), bias).unflatten(1, (-1, size))
    turned, value = heads.split(2 * heads.shape[1] // 3, dim=1)
    query, key = _rotate(turned.float().unflatten(2, (-1, 2)), turns).flatten(2).to(value.dtype).chunk(2, dim=1)
    return query, key, value


def _rotate(pairs: Tensor, turns: Tensor) -> Tensor:
    if not torch.compiler.is_compiling():
        return torch.view_as_real(torch.view_as_complex(pairs) * torch.view_as_complex(turns))
    (first, second), (cos, sin) = pairs.unbind(-1), turns.unbind(-1)  # the compiler has no complex numbers
    return torch.stack([first * cos - second * sin, second * cos + first * sin], dim=-1)


def _finish(layer: Any, states: Tensor, found: Tensor) -> Tensor:
    states = states + layer.attn.out_drop(layer.attn.Wo(found.flatten(1)))
    return states + layer.mlp(layer.mlp_norm(states))
