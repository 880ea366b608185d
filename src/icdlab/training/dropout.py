"""Dropout that draws 16 random bits per value. On a CPU, torch's draws 64 and takes over twice as long."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F


def drop(values: Tensor, rate: float) -> Tensor:
    if not (rate and values.is_cpu):
        return F.dropout(values, rate)
    bits = torch.empty(values.numel() // 4 + 1, dtype=torch.int64).random_(-(2**63), None).view(torch.int16)
    kept = bits[: values.numel()].view(values.shape) >= round(rate * 2**16) - 2**15
    return values * kept.to(values.dtype).mul_(1 / (1 - rate))


class QuickDropout(nn.Dropout):
    def forward(self, values: Tensor) -> Tensor:
        return drop(values, self.p) if self.training else values


def quicken_dropout(network: nn.Module) -> None:
    for module in list(network.modules()):
        for name, child in module.named_children():
            if type(child) is nn.Dropout:
                setattr(module, name, QuickDropout(child.p))
