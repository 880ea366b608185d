"""Compiling the parts of a layer around its attention, where that pays. It takes seconds, and once for all layers."""

import logging
from collections.abc import Callable
from functools import cache

import torch
from torch import Tensor, nn

LEAST_WIDTH, LEAST_TOKENS = 512, 8192  # below either, a GPU spends its time on launches, or the run is brief
CANNOT_COMPILE = (
    "torch cannot compile for this GPU (%s), so large encoders lose about a third of their speed. "
    "It needs Triton, a C compiler and Python's headers."
)


def pays(backbone: nn.Module, states: Tensor) -> bool:
    """Not for explanations, which go back through one pass many times. A compiled pass allows that only once."""
    is_explaining = torch.is_grad_enabled() and not backbone.training
    tokens, width = states.shape
    return width >= LEAST_WIDTH and tokens >= LEAST_TOKENS and not is_explaining and can_compile(states.device)


@cache
def compiled[Function: Callable](function: Function) -> Function:
    return torch.compile(function, dynamic=True)  # type: ignore[return-value]


@cache
def can_compile(device: torch.device) -> bool:
    """It needs Triton, a card that Triton knows, and a C compiler."""
    if device.type != "cuda":
        return False
    with torch.enable_grad():
        values = torch.ones(8, device=device, requires_grad=True)
        try:
            compiled(lambda own: own.sin().sum())(values).backward()
        except Exception as error:  # each missing piece has an error of its own
            logging.getLogger(__name__).warning(CANNOT_COMPILE, type(error).__name__)
            return False
    return True
