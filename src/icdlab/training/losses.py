"""Losses that several models share. Each is a mean over notes x codes, computed in 32 bits."""

import torch
from torch import Tensor
from torch.nn import functional as F


def bce(logits: Tensor, targets: Tensor) -> Tensor:
    return F.binary_cross_entropy_with_logits(logits.float(), targets)


def focal(logits: Tensor, targets: Tensor, alpha: float, gamma: float) -> Tensor:
    """Lin et al. 2017. `alpha` weighs the positives and `1 - alpha` the negatives."""
    cells = F.binary_cross_entropy_with_logits(logits.float(), targets, reduction="none")
    missed = torch.sigmoid(logits.float() * (1 - 2 * targets))
    return (torch.where(targets > 0, alpha, 1 - alpha) * missed**gamma * cells).mean()
