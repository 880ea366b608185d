"""Carrying a trained network's weights into a new one whose codes, concepts or words differ."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from icdlab.errors import IcdlabError

Weights = Mapping[str, Tensor]


@dataclass(frozen=True)
class Axis:
    """Names that some dimensions of the weights run over. Sizes would not tell which: 50 filters, 50 codes."""

    earlier: Sequence[str]
    now: Sequence[str]
    longer: Weights  # of a network that has one name more

    @property
    def places(self) -> tuple[Tensor, Tensor]:
        """Of the shared names, earlier and now."""
        before = {name: place for place, name in enumerate(self.earlier)}
        pairs = [(before[name], place) for place, name in enumerate(self.now) if name in before]
        earlier, now = torch.tensor(pairs, dtype=torch.long).reshape(-1, 2).T
        return earlier, now


@torch.no_grad()
def transfer(earlier: Weights, now: Weights, axes: Sequence[Axis]) -> None:
    """In place. What belongs to a new name keeps its fresh start."""
    for key, target in now.items():
        if key not in earlier or earlier[key].dim() != target.dim():
            raise _other_layout(key)
        source, places = earlier[key].to(target.device), []
        for dimension, size in enumerate(target.shape):
            axis = next((axis for axis in axes if axis.longer[key].shape[dimension] != size), None)
            if (source.shape[dimension], size) != ((len(axis.earlier), len(axis.now)) if axis else (size, size)):
                raise _other_layout(key)
            taken, put = axis.places if axis else (torch.arange(size), torch.arange(size))
            source = source.index_select(dimension, taken.to(source.device))
            places.append(put.reshape(-1, *[1] * (target.dim() - dimension - 1)))
        target[tuple(places)] = source


def _other_layout(key: str) -> IcdlabError:
    return IcdlabError(f"start_from: that model's {key} has another size; give this one the same layers and encoder")
