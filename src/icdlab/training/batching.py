"""Batches of notes of similar length, in an order that seed and epoch fix."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor

from icdlab.features.tokens import Tokens
from icdlab.training.device import to_device

POOL_BATCHES = 32  # how many batches' notes are sorted together
MAX_PADDING = 0.25  # a pass is split rather than padded by more than this share...
SPLIT_SAVES = 512  # ...provided that saves this many tokens


@dataclass(frozen=True)
class Batch:
    ids: Tensor  # B x N, padded with 0
    lengths: Tensor  # B
    sizes: np.ndarray  # the lengths again, on the host. Reading a tensor's values would wait for a GPU.
    targets: Tensor = torch.empty(0)  # noqa: RUF009  B x L, in training
    gold: Sequence[np.ndarray] = ()  # each note's columns of `targets`, on the host
    concepts: Tensor = torch.empty(0)  # noqa: RUF009  B x C, for models with concepts

    @classmethod
    def of(cls, notes: Sequence[np.ndarray | Sequence[int]], device: torch.device | str) -> Batch:
        sizes = np.array([len(note) for note in notes])
        ids = np.zeros((len(notes), max(1, *sizes)), np.int64)
        for row, note in zip(ids, notes, strict=True):
            row[: len(note)] = note
        return cls(to_device(ids, torch.device(device)), to_device(sizes, torch.device(device)), sizes)

    def with_targets(self, targets: np.ndarray) -> Batch:
        on_device = to_device(targets.astype(np.float32), self.ids.device)
        return replace(self, targets=on_device, gold=[np.flatnonzero(row) for row in targets])


def length_mask(lengths: Tensor, width: int) -> Tensor:
    return torch.arange(width, device=lengths.device) < lengths[:, None]


@dataclass(frozen=True)
class Examples:
    tokens: Tokens
    limit: int
    targets: csr_array
    concepts: csr_array | None
    train: np.ndarray
    val: np.ndarray

    def lengths(self, rows: np.ndarray) -> np.ndarray:
        return np.minimum(self.tokens.lengths[rows], self.limit)

    def notes(self, rows: np.ndarray) -> list[np.ndarray]:
        return [self.tokens[row][: self.limit] for row in rows]

    def batch(self, rows: np.ndarray, device: torch.device) -> Batch:
        batch = Batch.of(self.notes(rows), device).with_targets(self.targets[rows].toarray())
        if self.concepts is None:
            return batch
        return replace(batch, concepts=to_device(self.concepts[rows].toarray().astype(np.float32), device))

    def epoch(self, batch_size: int, seed: int, epoch: int) -> list[np.ndarray]:
        random = np.random.default_rng([seed, epoch])
        shuffled, batches = random.permutation(self.train), []
        for start in range(0, len(shuffled), POOL_BATCHES * batch_size):
            pool = shuffled[start : start + POOL_BATCHES * batch_size]
            pool = pool[np.argsort(self.lengths(pool), kind="stable")]
            batches += np.split(pool, range(batch_size, len(pool), batch_size))
        return [batches[index] for index in random.permutation(len(batches))]


def passes(lengths: np.ndarray, budget: int, spares_padding: bool = True) -> Iterator[np.ndarray]:
    """Indexes into `lengths`, longest first, in groups that hold `budget` tokens once padded."""
    order, start = np.argsort(-lengths, kind="stable"), 0
    while start < len(order):
        longest = max(1, lengths[order[start]])
        group = order[start : start + max(1, budget // longest)]
        short = lengths[group] < (1 - MAX_PADDING) * longest
        if spares_padding and short.any() and short.sum() * (longest - lengths[group[short][0]]) >= SPLIT_SAVES:
            group = group[~short]
        yield group
        start += len(group)


def packed_passes(lengths: np.ndarray, budget: int) -> Iterator[np.ndarray]:
    """The same for an encoder that packs its notes. Only the head sees them padded, and that to twice `budget`."""
    order, start = np.argsort(-lengths, kind="stable"), 0
    while start < len(order):
        group = order[start : start + max(1, 2 * budget // max(1, lengths[order[start]]))]
        group = group[: max(1, np.searchsorted(np.cumsum(lengths[group]), budget, "right"))]
        yield group
        start += len(group)
