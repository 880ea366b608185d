"""The device that a network runs on, and what torch is allowed to do there."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn


@dataclass(frozen=True)
class Card:
    name: str
    memory: int  # in bytes


def usable_card() -> Card | None:
    """Torch lists cards that it then has no kernels for, so one is tried."""
    try:
        torch.ones(1, device="cuda").add(1).item()
    except RuntimeError, AssertionError:
        return None
    return Card(torch.cuda.get_device_name(), torch.cuda.get_device_properties().total_memory)


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() and usable_card() else "cpu")


def device_name() -> str:
    card = usable_card() if torch.cuda.is_available() else None
    return card.name if card else f"{torch.get_num_threads()} CPU"


def has_fast_bf16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return bool(torch.cpu._is_avx512_bf16_supported() or torch.cpu._is_amx_tile_supported())


def uses_bf16(precision: str, device: torch.device) -> bool:
    return has_fast_bf16(device) if precision == "auto" else precision == "bf16"


def guard_recurrent_layers(network: nn.Module) -> None:
    """Have them run in fp32 wherever autocast would not give them bf16.

    On a GPU it gives them fp16 whatever was asked for, and with thousands of codes nearly all of their gradient then
    underflows to zero. A CPU without bf16 has no such layer in it, not even a slow one.
    """
    for module in network.modules():
        if isinstance(module, nn.RNNBase):
            module.forward = partial(_run_recurrent, module)


def has_recurrent_bf16(device: torch.device) -> bool:
    return device.type == "cpu" and has_fast_bf16(device)


def _run_recurrent(layer: nn.RNNBase, input: Tensor, hx: Tensor | tuple[Tensor, ...] | None = None) -> Any:
    device, forward = next(layer.parameters()).device, type(layer).forward
    if has_recurrent_bf16(device):
        return forward(layer, input, hx)
    if hx is not None:
        hx = hx.float() if isinstance(hx, Tensor) else tuple(part.float() for part in hx)
    with torch.autocast(device.type, enabled=False):
        return forward(layer, input.float(), hx)


def to_device(array: np.ndarray, device: torch.device) -> Tensor:
    """A plain copy to a GPU would wait for all the work that is queued there."""
    tensor = torch.from_numpy(np.ascontiguousarray(array))
    return tensor.pin_memory().to(device, non_blocking=True) if device.type == "cuda" else tensor.to(device)


@contextmanager
def kernel_choice(device: torch.device, deterministic: bool) -> Iterator[None]:
    """On a GPU, keep attention off cuDNN, which plans anew for each shape, and perhaps keep to exact repeats."""
    if device.type != "cuda":
        yield
        return
    cuda, cudnn = torch.backends.cuda, torch.backends.cudnn
    before = cuda.cudnn_sdp_enabled(), torch.are_deterministic_algorithms_enabled(), cudnn.allow_tf32

    def choose(cudnn_attention: bool, repeatable: bool, tf32: bool) -> None:
        cuda.enable_cudnn_sdp(cudnn_attention)
        torch.use_deterministic_algorithms(repeatable)
        cudnn.allow_tf32 = tf32

    torch.utils.deterministic.fill_uninitialized_memory = False  # type: ignore[attr-defined]  # nothing reads any
    choose(cudnn_attention=False, repeatable=deterministic, tf32=not deterministic)
    try:
        yield
    finally:
        choose(*before)
