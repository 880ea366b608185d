"""What the trainer asks of a network, and running one forward."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import torch
from torch import Tensor, nn

from icdlab.training.batching import Batch, passes
from icdlab.training.losses import bce


@dataclass
class Output:
    logits: Tensor  # B x L
    attention: dict[str, Tensor] = field(default_factory=dict)  # each B x L x positions; L may be 1
    inner: dict[str, Tensor] = field(default_factory=dict)  # what losses and explanations need besides


class Network(nn.Module):
    encoder: nn.Module
    phases = 1  # each is a training run of its own, from the best weights of the one before

    def forward(self, batch: Batch) -> Output:
        raise NotImplementedError

    def losses(self, batch: Batch, epoch: int) -> dict[str, Tensor]:
        """`loss` is minimised. The other entries are logged."""
        return {"loss": bce(self(batch).logits, batch.targets)}

    def enter_phase(self, phase: int) -> None:
        """Decide which parameters train."""

    def output_bias(self) -> Tensor | None:
        """The parameter that holds a bias per code, if there is one."""
        return None

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    @cached_property
    def pass_tokens(self) -> int:
        """On a CPU, small passes stay in the cache. But a recurrent layer reads all its weights for each word."""
        if self.device.type == "cuda":
            return 65_536
        return 32_768 if any(isinstance(module, nn.RNNBase) for module in self.modules()) else 4096


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def has_fast_bf16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return bool(torch.cpu._is_avx512_bf16_supported() or torch.cpu._is_amx_tile_supported())


def uses_bf16(precision: str, device: torch.device) -> bool:
    return has_fast_bf16(device) if precision == "auto" else precision == "bf16"


def batches(network: Network, notes: Sequence[np.ndarray], budget: int = 0) -> Iterator[tuple[np.ndarray, Batch]]:
    """Notes in passes for the network, with each pass's indexes."""
    for group in passes(np.array([len(note) for note in notes]), budget or network.pass_tokens):
        yield group, Batch.of([notes[index] for index in group], network.device)


@torch.no_grad()
def probabilities(network: Network, notes: Sequence[np.ndarray], labels: int, budget: int = 0) -> np.ndarray:
    matrix = np.empty((len(notes), labels), np.float32)
    network.eval()
    for group, batch in batches(network, notes, budget):
        matrix[group] = as_probabilities(network(batch).logits)
    return matrix


def as_probabilities(logits: Tensor) -> np.ndarray:
    return logits.detach().float().sigmoid().cpu().numpy()
