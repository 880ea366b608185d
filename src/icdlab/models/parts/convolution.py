"""Convolution along a note, on states laid out as B x N x channels."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F


class Convolution(nn.Conv1d):
    """Keeps the length. It is centred, or if `causal` sees only the words up to its position."""

    def __init__(
        self, inputs: int, outputs: int, kernel: int, dilation: int = 1, bias: bool = True, causal: bool = False
    ) -> None:
        super().__init__(inputs, outputs, kernel, dilation=dilation, bias=bias)
        reach = (kernel - 1) * dilation
        self.before = reach if causal else (reach + 1) // 2
        self.after = reach - self.before

    def xavier(self) -> Convolution:
        nn.init.xavier_uniform_(self.weight)
        return self

    def forward(self, states: Tensor) -> Tensor:
        # As an image one pixel high with channels last, the states need no copy on the way in or out.
        image = F.pad(states, (0, 0, self.before, self.after)).transpose(1, 2)[:, :, None]
        kernel = self.weight[:, :, None].contiguous(memory_format=torch.channels_last)
        return F.conv2d(image, kernel, self.bias, dilation=(1, self.dilation[0]))[:, :, 0].transpose(1, 2)
