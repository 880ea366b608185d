"""What ShifaMind and the vanilla CBM share, so that only the form of the bottleneck differs."""

from typing import ClassVar

from pydantic import Field
from torch import Tensor, nn

from icdlab.models.neural import Blueprint
from icdlab.models.parts.attribution import ExplainedNetwork
from icdlab.models.parts.transformer import EncoderSettings, TransformerEncoder, TransformerRecipe
from icdlab.training.batching import Batch
from icdlab.training.losses import bce, focal
from icdlab.training.network import Output
from icdlab.training.settings import TrainingSettings


class BottleneckRecipe(TransformerRecipe):
    uses_concepts: ClassVar[bool] = True

    encoder: EncoderSettings = EncoderSettings(name="thomas-sounack/BioClinical-ModernBERT-base")
    max_tokens: int = Field(6144, ge=8)
    focal_alpha: float = Field(0.75, gt=0, lt=1)
    focal_gamma: float = Field(2.0, ge=0)
    diagnosis_weight: float = Field(2.0, ge=0)
    concept_weight: float = Field(0.3, ge=0)
    training: TrainingSettings = TrainingSettings(
        lr=2e-5, weight_decay=0.01, clip=1.0, batch_size=8, epochs=5, schedule="linear", warmup=0.1
    )


class BottleneckNetwork(ExplainedNetwork):
    """Its output's `inner` holds `summary` (p_t), `concept_logits` and `head_input`."""

    encoder: TransformerEncoder
    diagnosis_head: nn.Linear

    def __init__(self, recipe: BottleneckRecipe, blueprint: Blueprint) -> None:
        super().__init__()
        self.recipe = recipe
        self.encoder = TransformerEncoder(recipe, blueprint)
        self.concept_head = nn.Linear(self.encoder.width, len(blueprint.record.concepts))

    def losses(self, batch: Batch, epoch: int) -> dict[str, Tensor]:
        return self.weigh(self(batch), batch)

    def weigh(self, output: Output, batch: Batch) -> dict[str, Tensor]:
        recipe = self.recipe
        diagnosis = focal(output.logits, batch.targets, recipe.focal_alpha, recipe.focal_gamma)
        concept = bce(output.inner["concept_logits"], batch.concepts)
        total = recipe.diagnosis_weight * diagnosis + recipe.concept_weight * concept
        return {"loss": total, "diagnosis_loss": diagnosis, "concept_loss": concept}

    def output_bias(self) -> Tensor:
        return self.diagnosis_head.bias
