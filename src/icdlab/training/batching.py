"""Batches of notes of similar length, in an order that seed and epoch fix."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor

from icdlab.features.tokens import Tokens

POOL_BATCHES = 32  # how many batches' notes are sorted together
MAX_PADDING = 0.25  # a pass is split rather than padded by more than this share...
SPLIT_SAVES = 512  # ...provided that saves this many tokens


@dataclass(frozen=True)
class Batch:
    ids: Tensor  # B x N, padded with 0
    lengths: Tensor  # B
    targets: Tensor = torch.empty(0)  # noqa: RUF009  B x L, in training
    concepts: Tensor = torch.empty(0)  # noqa: RUF009  B x C, for models with concepts

    @classmethod
    def of(cls, notes: Sequence[np.ndarray | Sequence[int]], device: torch.device) -> "Batch":
        lengths = [len(note) for note in notes]
        ids = np.zeros((len(notes), max(1, *lengths)), np.int64)
        for row, note in zip(ids, notes, strict=True):
            row[: len(note)] = note
        return cls(torch.from_numpy(ids).to(device), torch.tensor(lengths, device=device))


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
        def dense(matrix: csr_array) -> Tensor:
            return torch.from_numpy(matrix[rows].toarray()).to(device, torch.float32)

        batch = replace(Batch.of(self.notes(rows), device), targets=dense(self.targets))
        return batch if self.concepts is None else replace(batch, concepts=dense(self.concepts))

    def epoch(self, batch_size: int, seed: int, epoch: int) -> list[np.ndarray]:
        random = np.random.default_rng([seed, epoch])
        shuffled, batches = random.permutation(self.train), []
        for start in range(0, len(shuffled), POOL_BATCHES * batch_size):
            pool = shuffled[start : start + POOL_BATCHES * batch_size]
            pool = pool[np.argsort(self.lengths(pool), kind="stable")]
            batches += np.split(pool, range(batch_size, len(pool), batch_size))
        return [batches[index] for index in random.permutation(len(batches))]


def passes(lengths: np.ndarray, budget: int) -> Iterator[np.ndarray]:
    """Indexes into `lengths`, longest first, in groups that hold `budget` tokens once padded."""
    order, start = np.argsort(-lengths, kind="stable"), 0
    while start < len(order):
        longest = max(1, lengths[order[start]])
        group = order[start : start + max(1, budget // longest)]
        short = lengths[group] < (1 - MAX_PADDING) * longest
        if short.any() and short.sum() * (longest - lengths[group[short][0]]) >= SPLIT_SAVES:
            group = group[~short]
        yield group
        start += len(group)
