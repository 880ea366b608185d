"""MultiResCNN (Li and Yu 2020): parallel convolutions of several widths, each with a residual block.

    X = tanh(conv_k(words));  H_k = tanh(norm(conv_k(tanh(norm(conv_k(X))))) + norm(conv_1(X)))

Departure: padding is zeroed between convolutions and left out of the batch statistics. Those are
of the whole batch, which therefore goes in one pass whatever `training.pass_tokens` says.
"""

import torch
from pydantic import Field
from torch import Tensor, nn

from icdlab.models.parts.convolution import Convolution
from icdlab.models.parts.words import Body, WordRecipe
from icdlab.training.settings import TrainingSettings

MOMENTUM = 0.1  # of the running statistics; torch's own


class MultiResCnn(WordRecipe):
    kernels: tuple[int, ...] = Field((3, 5, 9, 15, 19, 25), min_length=1)
    filters: int = Field(50, ge=1)  # per kernel
    max_tokens: int = Field(2500, ge=8)
    training: TrainingSettings = TrainingSettings(lr=1e-4, epochs=200, patience=10, select_by="precision_at_8")

    def body(self) -> Body:
        return MultiFilter(self)


class MultiFilter(Body):
    def __init__(self, recipe: MultiResCnn) -> None:
        super().__init__()
        self.branches = nn.ModuleList(Branch(recipe.words.size, recipe.filters, k) for k in recipe.kernels)
        self.dropout = nn.Dropout(recipe.dropout)
        self.width = recipe.filters * len(recipe.kernels)
        # What all branches read. The widest reach over dozens of words, which would point at nothing.
        self.window = (3 * (min(recipe.kernels) // 2), 3 * ((min(recipe.kernels) - 1) // 2))

    def forward(self, vectors: Tensor, mask: Tensor) -> Tensor:
        real = mask[..., None]
        return self.dropout(torch.cat([branch(vectors, real) for branch in self.branches], dim=-1))


class Branch(nn.Module):
    def __init__(self, size: int, filters: int, kernel: int) -> None:
        super().__init__()
        self.entry = Convolution(size, size, kernel).xavier()
        self.first = Normalised(size, filters, kernel)
        self.second = Normalised(filters, filters, kernel)
        self.shortcut = Normalised(size, filters, 1)

    def forward(self, vectors: Tensor, real: Tensor) -> Tensor:
        entered = torch.tanh(self.entry(vectors)) * real
        return torch.tanh(self.second(torch.tanh(self.first(entered, real)), real) + self.shortcut(entered, real))


class Normalised(nn.Module):
    """A convolution, then batch normalisation of the `real` positions. The others come out zero."""

    def __init__(self, inputs: int, outputs: int, kernel: int) -> None:
        super().__init__()
        self.convolution = Convolution(inputs, outputs, kernel, bias=False)
        self.norm = nn.BatchNorm1d(outputs)

    def forward(self, states: Tensor, real: Tensor) -> Tensor:
        convolved, norm = self.convolution(states) * real, self.norm
        mean, variance = norm.running_mean, norm.running_var
        assert mean is not None and variance is not None
        if self.training:  # by sums, since picking the positions out would wait for a GPU
            values, count = convolved.float(), real.sum()
            own_mean = values.sum(dim=(0, 1)) / count
            own_variance = (values.square().sum(dim=(0, 1)) / count - own_mean.square()).clamp_min(0)
            mean.lerp_(own_mean.detach(), MOMENTUM)
            variance.lerp_(own_variance.detach() * count / (count - 1).clamp_min(1), MOMENTUM)
            mean, variance = own_mean, own_variance
        scale = norm.weight * (variance + norm.eps).rsqrt()
        shift = (norm.bias - mean * scale).to(convolved.dtype)
        return torch.addcmul(shift * real, convolved, scale.to(convolved.dtype))
