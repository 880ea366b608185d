"""The vanilla concept bottleneck (Koh et al. 2020), as ShifaMind's baseline.

    c = sigmoid(W_c p_t + b_c);  logits = W_d c + b_d

At the encoder's learning rate W_d can hardly move in five epochs. Set `training.head_lr` to see how
much of the published gap that explains.
"""

import torch
from torch import Tensor, nn

from icdlab.models.neural import Blueprint
from icdlab.models.parts.attribution import INPUT_GRADIENT, Weigher
from icdlab.models.parts.bottleneck import BottleneckNetwork, BottleneckRecipe
from icdlab.training.batching import Batch
from icdlab.training.network import Output


class VanillaCbm(BottleneckRecipe):
    def network(self, blueprint: Blueprint) -> VanillaCbmNetwork:
        return VanillaCbmNetwork(self, blueprint)


class VanillaCbmNetwork(BottleneckNetwork):
    methods = ("concepts", INPUT_GRADIENT)

    def __init__(self, recipe: VanillaCbm, blueprint: Blueprint) -> None:
        super().__init__(recipe, blueprint)
        self.diagnosis_head = nn.Linear(self.concept_head.out_features, len(blueprint.labels))

    def forward(self, batch: Batch) -> Output:
        summary = self.encoder(batch).summary
        concept_logits = self.concept_head(summary)
        concepts = concept_logits.sigmoid()
        inner = {"summary": summary, "concept_logits": concept_logits, "head_input": concepts}
        return Output(self.diagnosis_head(concepts), inner=inner)

    def explain(self, batch: Batch, method: str) -> tuple[Tensor, Weigher]:
        """The weights of `concepts` are per concept, not per position: what each adds to the logit."""
        if method != "concepts":
            return super().explain(batch, method)
        with torch.no_grad():
            output = self(batch)
        concepts = output.inner["head_input"]
        return output.logits, lambda note, columns: self.diagnosis_head.weight[columns] * concepts[note]

    def gradients(self, summary: Tensor, head_input: Tensor) -> tuple[Tensor, Tensor]:
        at_concepts = self.diagnosis_head.weight.expand(len(summary), -1, -1)
        return at_concepts, (at_concepts * (head_input * (1 - head_input))[:, None]) @ self.concept_head.weight
