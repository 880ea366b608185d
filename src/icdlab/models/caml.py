"""CAML (Mullenbach et al. 2018): H = tanh(conv(words)), then label attention.

The defaults are ShifaMind's appendix F. An even kernel's extra output position is dropped.
"""

import torch
from pydantic import Field
from torch import Tensor

from icdlab.models.parts.convolution import Convolution
from icdlab.models.parts.words import Body, WordRecipe
from icdlab.training.settings import TrainingSettings


class Caml(WordRecipe):
    kernel: int = Field(4, ge=1)
    filters: int = Field(500, ge=1)
    dropout: float = Field(0.5, ge=0, lt=1)
    training: TrainingSettings = TrainingSettings(epochs=200, patience=10, select_by="precision_at_8")

    def body(self) -> Body:
        return Cnn(self)


class Cnn(Body):
    def __init__(self, recipe: Caml) -> None:
        super().__init__()
        self.convolution = Convolution(recipe.words.size, recipe.filters, recipe.kernel).xavier()
        self.width, self.window = recipe.filters, (self.convolution.before, self.convolution.after)

    def forward(self, vectors: Tensor, mask: Tensor) -> Tensor:
        return torch.tanh(self.convolution(vectors))
