"""The forward pass of BERT and RoBERTa on packed chunks, over Hugging Face's own modules."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F
from torch.utils.checkpoint import checkpoint

from icdlab.models.parts import compiling
from icdlab.models.parts.kernels import SelfAttention
from icdlab.models.parts.packing import Packing


def encode(backbone: Any, ids: Tensor, packing: Packing) -> Tensor:
    """From T ids to states of T x width."""
    first = 0 if backbone.config.model_type == "bert" else backbone.embeddings.padding_idx + 1
    positions, types = (packing.positions + first)[None], torch.zeros_like(ids)[None]
    states = backbone.embeddings(input_ids=ids[None], token_type_ids=types, position_ids=positions)[0]
    attention, is_compiled = SelfAttention(packing), compiling.pays(backbone, states)
    after = compiling.compiled(_finish) if is_compiled else _finish

    def through(layer: Any, states: Tensor) -> Tensor:
        query, key, value = _project(layer.attention.self, states)
        return after(layer, states, attention(query, key, value, layer.attention.self.dropout.p * layer.training))

    recomputes = backbone.encoder.layer[0].gradient_checkpointing and backbone.training
    for layer in backbone.encoder.layer:
        states = checkpoint(through, layer, states, use_reentrant=False) if recomputes else through(layer, states)
    return states


def _project(attention: Any, states: Tensor) -> tuple[Tensor, ...]:
    """Queries, keys and values from one product, each T x heads x d."""
    size = attention.attention_head_size
    weight = torch.cat([attention.query.weight * size**-0.5, attention.key.weight, attention.value.weight])
    bias = torch.cat([attention.query.bias * size**-0.5, attention.key.bias, attention.value.bias])
    return F.linear(states, weight, bias).unflatten(1, (3, -1, size)).unbind(1)


def _finish(layer: Any, states: Tensor, found: Tensor) -> Tensor:
    attended = layer.attention.output(found.flatten(1), states)
    return layer.output(layer.intermediate(attended), attended)
