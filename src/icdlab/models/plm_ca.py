"""PLM-CA (Edin et al. 2024): PLM-ICD's chunked encoder, then cross attention from a query per code.

    e_l = LayerNorm(softmax(H W_k q_l) (H W_v + b_v));  logit_l = w . e_l + b

The read-out is shared, so a code has nothing of its own but its query. The defaults are the authors'. Their evidence
method, AttInGrad, is `attention-x-gradient`. Departure: their encoder, RoBERTa-PM, is not on the hub.
"""

from pydantic import Field
from torch import Tensor

from icdlab.models.neural import Blueprint
from icdlab.models.parts.attribution import ATTENTION, ATTENTION_GRADIENT, ExplainedNetwork
from icdlab.models.parts.heads import CrossAttention
from icdlab.models.parts.transformer import CHUNKED_ROBERTA, EncoderSettings, TransformerEncoder, TransformerRecipe
from icdlab.training.batching import Batch
from icdlab.training.network import Output
from icdlab.training.settings import TrainingSettings


class PlmCa(TransformerRecipe):
    encoder: EncoderSettings = CHUNKED_ROBERTA
    max_tokens: int = Field(6000, ge=8)
    training: TrainingSettings = TrainingSettings(
        lr=5e-5, clip=1.0, batch_size=16, epochs=20, schedule="linear", warmup=0.1, select_by="map", patience=3
    )

    def network(self, blueprint: Blueprint) -> PlmCaNetwork:
        return PlmCaNetwork(self, blueprint)


class PlmCaNetwork(ExplainedNetwork):
    methods = (ATTENTION_GRADIENT, ATTENTION)

    def __init__(self, recipe: PlmCa, blueprint: Blueprint) -> None:
        super().__init__()
        self.encoder = TransformerEncoder(recipe, blueprint)
        self.head = CrossAttention(self.encoder.width, len(blueprint.labels), deviation=0.03, shared_read_out=True)

    def forward(self, batch: Batch) -> Output:
        return self.head(self.encoder(batch))

    def output_bias(self) -> Tensor:
        return self.head.read_out.bias
