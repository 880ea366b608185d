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
        if self.projection is None and len(self.queries) < states.shape[2]:
            return self._from_one_product(encoded)
        attention = attend(self.queries, keys, encoded.mask)
        return Output(self.read_out(attention @ states), {"attention": attention})

    def _from_one_product(self, encoded: Encoded) -> Output:
        """w_l . (a_l H) = a_l . (H w_l). With few codes, the states are then read once, and all else is small."""
        scores, votes = (encoded.states @ torch.cat([self.queries, self.read_out.weight]).T).mT.float().chunk(2, dim=1)
        attention = scores.masked_fill(~encoded.mask[:, None], -torch.inf).softmax(dim=-1)
        return Output((attention * votes).sum(dim=-1) + self.read_out.bias, {"attention": attention})


class CrossAttention(nn.Module):
    """PLM-CA's: e_l = LayerNorm(softmax(H W_k q_l) (H W_v + b_v)), with one head and no scaling."""

    def __init__(self, width: int, labels: int, deviation: float = 0.02, shared_read_out: bool = False) -> None:
        super().__init__()
        self.keys, self.values = matrix(width, width, deviation), matrix(width, width, deviation)
        self.value_bias = nn.Parameter(torch.zeros(width))
        self.queries = matrix(labels, width, deviation)
        self.norm = nn.LayerNorm(width)
        self.read_out = ReadOut(1 if shared_read_out else labels, width, deviation)

    def forward(self, encoded: Encoded) -> Output:
        states = encoded.states
        if len(self.queries) < states.shape[1]:  # the two projections go where there are fewer rows
            attention = attend(self.queries @ self.keys.T, states, encoded.mask)
            found = attention @ states @ self.values
        else:
            attention = attend(self.queries, states @ self.keys, encoded.mask)
            found = attention @ (states @ self.values)
        vectors = self.norm(found + self.value_bias)
        return Output(self.read_out(vectors), {"attention": attention}, {"vectors": vectors})
