"""What the trainer asks of a network, and running one forward."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import torch
from torch import Tensor, nn

from icdlab.training.batching import Batch, packed_passes, passes
from icdlab.training.losses import bce

GPU_PASS_TOKENS = 65_536
# In one pass of prediction. A head holds a vector for each note and code, however short the note.
MAX_CODE_VALUES = 2**28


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

    def passes(self, lengths: np.ndarray, budget: int) -> Iterator[np.ndarray]:
        """A batch's notes in the groups that go through the network together."""
        if self.training and self.has_batch_statistics:
            return iter([np.arange(len(lengths))])
        if getattr(self.encoder, "packs", False):
            return packed_passes(lengths, budget)
        # A recurrent layer's time follows the longest note, so one more pass costs it more than padding does.
        return passes(lengths, budget, spares_padding=not self.is_recurrent)

    @cached_property
    def is_recurrent(self) -> bool:
        return any(isinstance(module, nn.RNNBase) for module in self.modules())

    @cached_property
    def has_batch_statistics(self) -> bool:
        """If so, a batch in several passes would have another gradient."""
        return any(isinstance(module, nn.modules.batchnorm._BatchNorm) for module in self.modules())

    def enter_phase(self, phase: int) -> None:
        """Decide which parameters train."""

    def output_bias(self) -> Tensor | None:
        """The parameter that holds a bias per code or one for all, if there is one."""
        return None

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    @cached_property
    def pass_tokens(self) -> int:
        """On a CPU, small passes stay in the cache. But a recurrent layer reads all its weights for each word."""
        if self.device.type == "cuda":
            return GPU_PASS_TOKENS
        return 32_768 if self.is_recurrent else 4096


def in_passes[T](
    network: Network, notes: Sequence[np.ndarray], labels: int, budget: int, work: Callable[[Batch], T]
) -> Iterator[tuple[np.ndarray, T]]:
    """`work` on each pass of the notes, with that pass's indexes. If memory runs out, the rest go in smaller passes.

    A pass holds `budget` tokens at most, or with 0 the network's own number.
    """
    lengths, budget = np.array([len(note) for note in notes]), budget or network.pass_tokens
    most_notes = max(1, MAX_CODE_VALUES // (labels * getattr(network.encoder, "width", 1)))

    def divide(indexes: np.ndarray) -> deque[np.ndarray]:
        groups = (indexes[group] for group in network.passes(lengths[indexes], budget))
        return deque(part for group in groups for part in np.array_split(group, -(-len(group) // most_notes)))

    network.eval()
    waiting = divide(np.arange(len(notes)))
    while waiting:
        group = waiting.popleft()
        try:
            result = work(Batch.of([notes[index] for index in group], network.device))
        except torch.OutOfMemoryError:
            if len(group) == 1:
                raise
            budget, most_notes = min(budget, int(lengths[group].sum())) // 2, len(group) // 2
            waiting = divide(np.concatenate([group, *waiting]))
        else:
            yield group, result
            del result  # so that it is not held through the next pass


@torch.no_grad()
def probabilities(network: Network, notes: Sequence[np.ndarray], labels: int, budget: int = 0) -> np.ndarray:
    matrix = np.empty((len(notes), labels), np.float32)
    found = list(in_passes(network, notes, labels, budget, lambda batch: network(batch).logits))
    for group, logits in found:  # only now, since reading them waits for a GPU
        matrix[group] = as_probabilities(logits)
    return matrix


def as_probabilities(logits: Tensor) -> np.ndarray:
    return logits.detach().float().sigmoid().cpu().numpy()
