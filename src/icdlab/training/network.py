"""What the trainer asks of a network, and running one forward."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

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


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def has_fast_bf16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return bool(torch.cpu._is_avx512_bf16_supported() or torch.cpu._is_amx_tile_supported())


def default_pass_tokens(device: torch.device) -> int:
    return 65_536 if device.type == "cuda" else 4096


def outputs(network: Network, notes: Sequence[np.ndarray], budget: int = 0) -> Iterator[tuple[np.ndarray, Output]]:
    """Run notes through the network in passes, yielding each pass's indexes and output."""
    network.eval()
    for group in passes(np.array([len(note) for note in notes]), budget or default_pass_tokens(network.device)):
        with torch.no_grad():
            output = network(Batch.of([notes[index] for index in group], network.device))
        yield group, output


def probabilities(network: Network, notes: Sequence[np.ndarray], labels: int, budget: int = 0) -> np.ndarray:
    matrix = np.empty((len(notes), labels), np.float32)
    for group, output in outputs(network, notes, budget):
        matrix[group] = output.logits.float().sigmoid().cpu().numpy()
    return matrix
