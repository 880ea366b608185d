"""A system's probabilities for some notes."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save_file

from icdlab.files.atomic import read_json, write_json

ABSENT = -1.0  # the system does not offer this code for this note, at any rank


def best_of(values: np.ndarray, count: int) -> np.ndarray:
    """The places of the largest values, as a stable sort would give them, without sorting the rest."""
    kept = (
        np.flatnonzero(values >= np.partition(values, -count)[-count])
        if 0 < count < len(values)
        else np.arange(len(values))
    )
    return kept[np.argsort(-values[kept], kind="stable")[:count]]


@dataclass(frozen=True)
class Scores:
    codes: list[str]
    matrix: np.ndarray  # notes x codes, float32

    def over(self, codes: Sequence[str]) -> np.ndarray:
        """The matrix with exactly these columns."""
        if list(codes) == self.codes:
            return self.matrix
        place = {code: index for index, code in enumerate(self.codes)}
        padded = np.pad(self.matrix, ((0, 0), (0, 1)), constant_values=ABSENT)
        return padded[:, [place.get(code, -1) for code in codes]]

    @classmethod
    def stack(cls, parts: Sequence[Scores]) -> Scores:
        codes = list(dict.fromkeys(code for part in parts for code in part.codes))
        return cls(codes, np.concatenate([part.over(codes) for part in parts]))

    def save(self, folder: Path, name: str) -> None:
        write_json(folder / f"{name}.json", self.codes, indent=None)
        save_file({"probabilities": np.ascontiguousarray(self.matrix)}, folder / f"{name}.safetensors")

    @classmethod
    def load(cls, folder: Path, name: str) -> Scores:
        return cls(read_json(folder / f"{name}.json"), load_file(folder / f"{name}.safetensors")["probabilities"])
