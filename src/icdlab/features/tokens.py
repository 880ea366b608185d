"""Token ids of every note, end to end in one memory-mapped file."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Protocol

import numpy as np


class Reader(Protocol):
    """Text to token ids. It is saved with the model."""

    @property
    def size(self) -> int: ...

    @property
    def mask_id(self) -> int: ...

    def ids(self, texts: Sequence[str]) -> list[np.ndarray]: ...

    def offsets(self, text: str) -> np.ndarray:
        """Tokens x 2: where each starts and ends, in characters."""

    def save(self, folder: Path) -> None: ...


class Tokens:
    def __init__(self, folder: Path) -> None:
        self._bounds = np.load(folder / "bounds.npy")
        self._ids = np.memmap(folder / "tokens.bin", np.int32, "r")
        self.lengths = np.diff(self._bounds)

    def __getitem__(self, row: int) -> np.ndarray:
        return np.asarray(self._ids[self._bounds[row] : self._bounds[row + 1]])

    @staticmethod
    def write(notes: Iterable[np.ndarray], folder: Path) -> None:
        with (folder / "tokens.bin").open("wb") as file:
            lengths = [file.write(ids.astype(np.int32).tobytes()) // 4 for ids in notes]
            file.write(bytes(4))  # an empty file cannot be mapped
        np.save(folder / "bounds.npy", np.cumsum([0, *lengths]))
