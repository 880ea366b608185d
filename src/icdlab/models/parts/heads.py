"""Label-attention heads. States H are B x N x d, the mask is B x N, and there are L codes.

Unlike most of the reference code, these mask padding, so a note's scores do not depend on its batch.
"""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from icdlab.training.network import Output


@dataclass(frozen=True)
class Encoded:
    states: Tensor
    mask: Tensor  # at least one position of each note is true
    summary: Tensor = torch.empty(0)  # noqa: RUF009  B x d, from transformers


def attend(queries: Tensor, keys: Tensor, mask: Tensor) -> Tensor:
    """B x L x N weights. With thousands of codes each pass over them counts, so the product adds the mask."""
    hidden = torch.zeros_like(mask, dtype=keys.dtype).masked_fill(~mask, -torch.inf)[:, None]
    return torch.baddbmm(hidden, queries.expand(len(keys), -1, -1), keys.mT).softmax(dim=-1)


class ReadOut(nn.Module):
    """logit_l = w_l . v_l + b_l"""

    def __init__(self, labels: int, width: int, deviation: float | None = None) -> None:
        super().__init__()
        self.weight = matrix(labels, width, deviation)
        self.bias = nn.Parameter(torch.zeros(labels))

    def forward(self, vectors: Tensor) -> Tensor:
        return (vectors * self.weight).sum(dim=-1) + self.bias


def matrix(rows: int, columns: int, deviation: float | None = None) -> nn.Parameter:
    """Normal with this deviation, or Xavier-uniform."""
    empty = torch.empty(rows, columns)
    return nn.Parameter(nn.init.normal_(empty, std=deviation) if deviation else nn.init.xavier_uniform_(empty))


class LabelAttention(nn.Module):
    """a_l = softmax(K u_l) and v_l = a_l H.

    In CAML the keys K are H itself. In LAAT, which gives a `projection` size, they are tanh(H P).
    """

    def __init__(self, width: int, labels: int, projection: int | None = None, deviation: float | None = None) -> None:
        super().__init__()
        self.projection = matrix(width, projection, deviation) if projection else None
        self.queries = matrix(labels, projection or width, deviation)
        self.read_out = ReadOut(labels, width, deviation)

    def forward(self, encoded: Encoded) -> Output:
        states = encoded.states
        keys = states if self.projection is None else torch.tanh(states @ self.projection)
        attention = attend(self.queries, keys, encoded.mask)
        return Output(self.read_out(attention @ states), {"attention": attention})


class CrossAttention(nn.Module):
    """PLM-CA's: e_l = LayerNorm(softmax(H W_k q_l) (H W_v + b_v)), with one head and no scaling."""

    def __init__(self, width: int, labels: int) -> None:
        super().__init__()
        self.keys, self.values = matrix(width, width, 0.02), matrix(width, width, 0.02)
        self.value_bias = nn.Parameter(torch.zeros(width))
        self.queries = matrix(labels, width, 0.02)
        self.norm = nn.LayerNorm(width)
        self.read_out = ReadOut(labels, width, 0.02)

    def forward(self, encoded: Encoded) -> Output:
        attention = attend(self.queries, encoded.states @ self.keys, encoded.mask)
        vectors = self.norm(attention @ (encoded.states @ self.values) + self.value_bias)
        return Output(self.read_out(vectors), {"attention": attention}, {"vectors": vectors})
