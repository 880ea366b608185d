"""Chunks of notes laid end to end, so that an encoder does no work on padding.

There are T tokens in all. Everything here is worked out from lengths that the host knows, so it never waits for a GPU.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from icdlab.models.base import ranges
from icdlab.training.batching import Batch
from icdlab.training.device import to_device


@dataclass(frozen=True)
class Packing:
    lengths: np.ndarray  # of each chunk, with its markers
    device: torch.device

    @cached_property
    def longest(self) -> int:
        return int(self.lengths.max())

    @cached_property
    def is_even(self) -> bool:
        return int(self.lengths.min()) == self.longest

    @cached_property
    def bounds(self) -> Tensor:
        """Where each chunk starts, and the last one ends."""
        return to_device(np.cumsum([0, *self.lengths], dtype=np.int32), self.device)

    @cached_property
    def positions(self) -> Tensor:
        """T: each token's place in its chunk."""
        return to_device(ranges(np.zeros_like(self.lengths), self.lengths), self.device)

    @cached_property
    def chunk_of_token(self) -> Tensor:
        return to_device(np.repeat(np.arange(len(self.lengths)), self.lengths), self.device)

    @cached_property
    def mask(self) -> Tensor:
        """Chunks x longest."""
        return to_device(np.arange(self.longest) < self.lengths[:, None], self.device)

    def pad(self, packed: Tensor) -> Tensor:
        """From T x ... to chunks x longest x ..., filled with zeros."""
        shape = (len(self.lengths), self.longest)
        return packed.unflatten(0, shape) if self.is_even else spread(packed, self._padded_places, shape)

    def pack(self, padded: Tensor) -> Tensor:
        flat = padded.flatten(0, 1)
        return flat if self.is_even else flat.index_select(0, self._padded_places)

    @cached_property
    def _padded_places(self) -> Tensor:
        return to_device(ranges(np.arange(len(self.lengths)) * self.longest, self.lengths), self.device)


@dataclass(frozen=True)
class Chunks:
    """A batch's notes, cut up and marked."""

    ids: Tensor  # T
    packing: Packing
    places: np.ndarray  # T: into notes x chunks x longest
    shape: tuple[int, int, int]

    @classmethod
    def of(cls, batch: Batch, opening: Sequence[int], closing: int, size: int, mark_each: bool) -> Chunks:
        """Chunks of at most `size`. The markers stand around each chunk, or else once around its note."""
        markers, width = np.array([*opening, closing]), batch.ids.shape[1]
        before, after = np.split(np.arange(len(markers)), [len(opening)])
        notes = []  # of chunks, as places among the markers followed by the batch's ids
        for row, length in enumerate(batch.sizes):
            tokens = len(markers) + row * width + np.arange(length)
            if mark_each:
                notes.append([np.concatenate([before, part, after]) for part in _cut(tokens, size - len(markers))])
            else:
                notes.append(_cut(np.concatenate([before, tokens, after]), size))
        device, chunks = batch.ids.device, [chunk for note in notes for chunk in note]
        packing = Packing(np.array(list(map(len, chunks))), device)
        most = max(map(len, notes))
        slots = ranges(np.arange(len(notes)) * most, np.array(list(map(len, notes))))
        ids = torch.cat([to_device(markers, device), batch.ids.flatten()])[to_device(np.concatenate(chunks), device)]
        return cls(ids, packing, ranges(slots * packing.longest, packing.lengths), (len(notes), most, packing.longest))

    def by_note(self, states: Tensor) -> tuple[Tensor, Tensor]:
        """From T x d to notes x chunks x longest x d, with the mask of those places."""
        mask = np.zeros(self.shape, bool)
        mask.flat[self.places] = True
        if mask.all():
            return states.unflatten(0, self.shape), to_device(mask, states.device)
        return spread(states, to_device(self.places, states.device), self.shape), to_device(mask, states.device)


def spread(values: Tensor, places: Tensor, shape: tuple[int, ...]) -> Tensor:
    return values.new_zeros(int(np.prod(shape)), *values.shape[1:]).index_copy_(0, places, values).unflatten(0, shape)


def _cut(tokens: np.ndarray, size: int) -> list[np.ndarray]:
    """An empty note keeps one chunk."""
    return np.split(tokens, range(size, len(tokens), size))
