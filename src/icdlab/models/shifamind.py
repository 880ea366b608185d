"""ShifaMind (Syed and Lu): a multiplicative concept bottleneck.

    p_t = H[0];  p_c = mean_k MultiHeadAttention(E_c, H, H)[k]
    g = sigmoid(W_2 ReLU(W_1 [p_t; p_c] + b_1) + b_2);  logits = W_d LayerNorm(g * p_c) + b_d
    loss = 2.0 focal + 0.5 (1 - cos(p_c, p_t)) + 0.3 BCE(W_c p_t + b_c, concepts)

The queries E_c start random, as in the authors' code; `named_queries` starts them from the concepts'
names, as the paper's text suggests. The concept scores come from a side head and affect no code.
Departure: notes are packed, and not padded to 6,144 tokens, which changes no result.
"""

from collections.abc import Sequence

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn import functional as F

from icdlab.errors import IcdlabError
from icdlab.models.base import TrainingData
from icdlab.models.neural import Blueprint
from icdlab.models.parts.attribution import ATTENTION_GRADIENT, INPUT_GRADIENT, Weigher, times_gradient
from icdlab.models.parts.bottleneck import BottleneckNetwork, BottleneckRecipe
from icdlab.models.parts.heads import Encoded, matrix
from icdlab.training.batching import Batch
from icdlab.training.network import Output

STATE_GRADIENT = "state-gradient"


class ShifaMind(BottleneckRecipe):
    heads: int = Field(8, ge=1)
    attention_dropout: float = Field(0.1, ge=0, lt=1)
    alignment_weight: float = Field(0.5, ge=0)
    cross_attention: bool = True  # False is the ablation p_c = p_t
    named_queries: bool = False

    def network(self, blueprint: Blueprint) -> ShifaMindNetwork:
        return ShifaMindNetwork(self, blueprint)


class ShifaMindNetwork(BottleneckNetwork):
    recipe: ShifaMind

    def __init__(self, recipe: ShifaMind, blueprint: Blueprint) -> None:
        super().__init__(recipe, blueprint)
        width = self.encoder.width
        if width % recipe.heads:
            raise IcdlabError(f"heads is {recipe.heads}, which does not divide the encoder's width of {width}")
        if recipe.cross_attention:
            self.queries = matrix(self.concept_head.out_features, width)
            self.grounding = nn.MultiheadAttention(width, recipe.heads, recipe.attention_dropout, batch_first=True)
        self.gate_in, self.gate_out = nn.Linear(2 * width, width), nn.Linear(width, width)
        self.norm = nn.LayerNorm(width)
        self.diagnosis_head = nn.Linear(width, len(blueprint.labels))
        self.methods = (STATE_GRADIENT, ATTENTION_GRADIENT) if recipe.cross_attention else (INPUT_GRADIENT,)

    def initialise(self, data: TrainingData) -> None:
        if self.recipe.named_queries and self.recipe.cross_attention:
            self.queries.data.copy_(self.encoder.describe(data.concepts.names))

    def forward(self, batch: Batch) -> Output:
        return self.read(self.encoder(batch))

    def read(self, encoded: Encoded) -> Output:
        summary = grounded = encoded.summary
        attention = {}
        if self.recipe.cross_attention:
            queries, states = self.queries.expand(len(summary), -1, -1), encoded.states
            found, weights = self.grounding(queries, states, states, ~encoded.mask)
            grounded = found.mean(dim=1)
            attention = {"attention": weights.mean(dim=1, keepdim=True)}
        inner = {"summary": summary, "concept_logits": self.concept_head(summary), "head_input": grounded}
        return Output(self.diagnose(summary, grounded), attention, inner)

    def diagnose(self, summary: Tensor, grounded: Tensor) -> Tensor:
        gate = torch.sigmoid(self.gate_out(torch.relu(self.gate_in(torch.cat([summary, grounded], dim=-1)))))
        return self.diagnosis_head(self.norm(gate * grounded))

    def weigh(self, output: Output, batch: Batch) -> dict[str, Tensor]:
        losses = super().weigh(output, batch)
        alignment = 1 - F.cosine_similarity(output.inner["head_input"].float(), output.inner["summary"].float()).mean()
        return losses | {"loss": losses["loss"] + self.recipe.alignment_weight * alignment, "alignment_loss": alignment}

    def explain(self, batch: Batch, method: str) -> tuple[Tensor, Weigher]:
        """Attention here is per concept. State x gradient is per code, and costs a pass through the head only."""
        if method != STATE_GRADIENT:
            return super().explain(batch, method)
        with torch.no_grad():
            encoded = self.encoder(batch)
        with torch.enable_grad():  # note by note, so that a code's backward pass is through its own note only
            states = [own.detach().requires_grad_() for own in encoded.states.split(1)]
            notes = zip(states, encoded.mask.split(1), encoded.summary.split(1), strict=True)
            logits = [self.read(Encoded(*note)).logits for note in notes]

        def weigh(note: int, columns: Sequence[int]) -> Tensor:
            return torch.cat([product.sum(dim=-1) for product in times_gradient(logits[note], states[note], columns)])

        return torch.cat(logits), weigh

    def gradients(self, summary: Tensor, head_input: Tensor) -> tuple[Tensor, Tensor]:
        """Equations 8 to 10, applied to the rows of W_d from the left so that no Jacobian is built."""
        hidden = self.gate_in(torch.cat([summary, head_input], dim=-1))
        gate = torch.sigmoid(self.gate_out(torch.relu(hidden)))
        gated = gate * head_input
        spread = (gated.var(dim=-1, unbiased=False, keepdim=True) + self.norm.eps).sqrt()
        standard = ((gated - gated.mean(dim=-1, keepdim=True)) / spread)[:, None]
        rows = self.diagnosis_head.weight * self.norm.weight
        along = (rows * standard).mean(dim=-1, keepdim=True)
        at_gated = (rows - rows.mean(dim=-1, keepdim=True) - along * standard) / spread[:, None]
        at_hidden = (at_gated * (head_input * gate * (1 - gate))[:, None]) @ self.gate_out.weight
        at_summary, through_gate = ((at_hidden * (hidden > 0)[:, None]) @ self.gate_in.weight).chunk(2, dim=-1)
        at_grounded = at_gated * gate[:, None] + through_gate
        return at_grounded, at_summary if self.recipe.cross_attention else at_summary + at_grounded
