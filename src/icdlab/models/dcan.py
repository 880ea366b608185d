"""DCAN (Ji et al. 2020): causal convolutions whose dilation doubles with each residual block.

    block(X) = ReLU(ReLU(conv(ReLU(conv(X)))) + X);  H = ReLU(Linear(blocks(words)))

The defaults are AnEMIC's working ones, since the authors' are placeholders. Departure: Xavier
initialisation comes before weight normalisation, where it has an effect.
"""

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn.utils.parametrizations import weight_norm

from icdlab.models.parts.convolution import Convolution
from icdlab.models.parts.words import Body, WordRecipe
from icdlab.training.settings import TrainingSettings


class Dcan(WordRecipe):
    levels: int = Field(3, ge=1)
    kernel: int = Field(2, ge=1)
    channels: int = Field(600, ge=1)
    projection: int = Field(300, ge=1)
    freeze_vectors: bool = True
    label_smoothing: float = Field(0.1, ge=0, lt=1)
    max_tokens: int = Field(2500, ge=8)
    training: TrainingSettings = TrainingSettings(lr=1e-4, epochs=150, patience=10, select_by="precision_at_8")

    def body(self) -> Body:
        return Dilated(self)


class Dilated(Body):
    def __init__(self, recipe: Dcan) -> None:
        super().__init__()
        inputs = [recipe.words.size] + [recipe.channels] * (recipe.levels - 1)
        self.blocks = nn.Sequential(*(Block(size, 2**level, recipe) for level, size in enumerate(inputs)))
        self.projection = nn.Linear(recipe.channels, recipe.projection)
        nn.init.xavier_uniform_(self.projection.weight)
        self.width, self.window = recipe.projection, (2 * (recipe.kernel - 1) * (2**recipe.levels - 1), 0)

    def forward(self, vectors: Tensor, mask: Tensor) -> Tensor:
        # Padding comes after the words, where a causal convolution cannot see it.
        return torch.relu(self.projection(self.blocks(vectors)))


class Block(nn.Module):
    def __init__(self, inputs: int, dilation: int, recipe: Dcan) -> None:
        super().__init__()
        channels = recipe.channels
        self.convolutions = nn.ModuleList(
            weight_norm(Convolution(size, channels, recipe.kernel, dilation, causal=True).xavier())
            for size in (inputs, channels)
        )
        self.shortcut = nn.Identity() if inputs == channels else Convolution(inputs, channels, 1).xavier()
        self.dropout = nn.Dropout(recipe.dropout)

    def forward(self, states: Tensor) -> Tensor:
        result = states
        for convolution in self.convolutions:
            result = self.dropout(torch.relu(convolution(result)))
        return torch.relu(result + self.shortcut(states))
