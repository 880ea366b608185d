"""Word models: trained vectors, an encoder of their sequence, and a head."""

from abc import abstractmethod
from pathlib import Path

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn import functional as F

from icdlab.features.spec import FeatureSpec
from icdlab.features.words import PAD, UNKNOWN, WordReader, WordSpec
from icdlab.models.base import TrainingData
from icdlab.models.neural import Blueprint, NeuralModel, NeuralRecipe
from icdlab.models.parts.attribution import Encoder, ExplainedNetwork
from icdlab.models.parts.heads import Encoded, LabelAttention
from icdlab.training.batching import Batch, length_mask
from icdlab.training.losses import bce
from icdlab.training.network import Output

EMBEDDING = "encoder.embedding.weight"


class Body(nn.Module):
    """Vectors B x N x e, zero where the mask B x N is false, to states B x N x width."""

    width: int
    window = (0, 0)  # how many words before and after its own a state is made of, if it is a convolution's


class WordRecipe(NeuralRecipe):
    words: WordSpec = WordSpec()
    dropout: float = Field(0.2, ge=0, lt=1)
    freeze_vectors: bool = False
    label_smoothing: float = Field(0.0, ge=0, lt=1)

    @abstractmethod
    def body(self) -> Body: ...

    def head(self, width: int, labels: int) -> LabelAttention:
        return LabelAttention(width, labels)

    def features(self) -> dict[str, FeatureSpec]:
        return {"tokens": self.words} | self.start_features()

    def reader(self, folder: Path) -> WordReader:
        return WordReader.load(folder)

    def reader_after(self, earlier: WordReader, own: WordReader) -> WordReader:
        return WordReader(list(dict.fromkeys(own.words + earlier.words)))

    def weights_for(self, earlier: NeuralModel, reader: WordReader) -> dict[str, Tensor]:
        """A new word starts as the unknown word, which is how the earlier model read it."""
        weights, rows = (
            earlier.network.state_dict(),
            [PAD, UNKNOWN, *earlier.reader.ids_of_words(reader.words).tolist()],
        )
        return weights | {EMBEDDING: weights[EMBEDDING][rows]}

    def network(self, blueprint: Blueprint) -> ExplainedNetwork:
        return LabelAttentionNetwork(self, blueprint)


class WordEncoder(Encoder):
    def __init__(self, recipe: WordRecipe, blueprint: Blueprint) -> None:
        super().__init__()
        self.embedding = nn.Embedding(blueprint.reader.size, recipe.words.size, padding_idx=PAD)
        self.embedding.requires_grad_(not recipe.freeze_vectors)
        self.dropout = nn.Dropout(recipe.dropout)
        self.body = recipe.body()
        self.width, self.limit = self.body.width, recipe.max_tokens

    def initialise(self, data: TrainingData) -> None:
        vectors = torch.from_numpy(np.load(data.features["tokens"] / "vectors.npy"))
        self.embedding.weight.data[: len(vectors)] = vectors  # any further words are an earlier model's

    def onto_tokens(self, attention: Tensor) -> Tensor:
        """A convolution's state is made of its whole window, so each word there gets a part of its attention."""
        before, after = self.body.window
        if not before + after:
            return attention
        padded = F.pad(attention.float()[:, None], (after, before))
        return F.avg_pool1d(padded, before + after + 1, stride=1)[:, 0]

    def embedding_module(self) -> nn.Module:
        return self.embedding

    def forward(self, batch: Batch) -> Encoded:
        mask = length_mask(batch.lengths.clamp_min(1), batch.ids.shape[1])
        return Encoded(self.body(self.dropout(self.embedding(batch.ids)), mask), mask)


class WordNetwork(ExplainedNetwork):
    def __init__(self, recipe: WordRecipe, blueprint: Blueprint) -> None:
        super().__init__()
        self.encoder, self.smoothing = WordEncoder(recipe, blueprint), recipe.label_smoothing

    def losses(self, batch: Batch, epoch: int) -> dict[str, Tensor]:
        return {"loss": self.loss(self(batch), batch)}

    def loss(self, output: Output, batch: Batch) -> Tensor:
        return bce(output.logits, batch.targets * (1 - self.smoothing) + self.smoothing / batch.targets.shape[1])


class LabelAttentionNetwork(WordNetwork):
    def __init__(self, recipe: WordRecipe, blueprint: Blueprint) -> None:
        super().__init__(recipe, blueprint)
        self.head = recipe.head(self.encoder.width, len(blueprint.labels))

    def forward(self, batch: Batch) -> Output:
        return self.head(self.encoder(batch))

    def output_bias(self) -> Tensor:
        return self.head.read_out.bias
