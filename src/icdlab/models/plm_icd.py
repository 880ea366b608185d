"""PLM-ICD (Huang et al. 2022): a pretrained encoder over chunks of 128 tokens, then LAAT's head.

The note has one start and one end token, and its chunks have none of their own. The defaults are
ShifaMind's appendix F. Departures: the head masks padding, and chunks of pure padding are skipped.
"""

from pydantic import Field
from torch import Tensor

from icdlab.models.neural import Blueprint
from icdlab.models.parts.attribution import ExplainedNetwork
from icdlab.models.parts.heads import LabelAttention
from icdlab.models.parts.transformer import CHUNKED_ROBERTA, EncoderSettings, TransformerEncoder, TransformerRecipe
from icdlab.training.batching import Batch
from icdlab.training.network import Output
from icdlab.training.settings import TrainingSettings


class PlmIcd(TransformerRecipe):
    encoder: EncoderSettings = CHUNKED_ROBERTA
    max_tokens: int = Field(3072, ge=8)
    training: TrainingSettings = TrainingSettings(
        lr=5e-5, batch_size=8, epochs=20, schedule="linear", warmup=2000, select_by="last"
    )

    def network(self, blueprint: Blueprint) -> PlmIcdNetwork:
        return PlmIcdNetwork(self, blueprint)


class PlmIcdNetwork(ExplainedNetwork):
    def __init__(self, recipe: PlmIcd, blueprint: Blueprint) -> None:
        super().__init__()
        self.encoder = TransformerEncoder(recipe, blueprint)
        self.head = LabelAttention(self.encoder.width, len(blueprint.labels), self.encoder.width, deviation=0.02)

    def forward(self, batch: Batch) -> Output:
        return self.head(self.encoder(batch))

    def output_bias(self) -> Tensor:
        return self.head.read_out.bias
