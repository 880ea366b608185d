"""Starter's vocabulary, as `features/code_index.py` wrote it."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

from icdlab.features.code_index import ENCODER, NAMES, TABULAR, VECTORS
from icdlab.features.code_names import Name
from icdlab.features.sentence_encoder import SentenceEncoder
from icdlab.files.atomic import read_json
from icdlab.knowledge.tabular import Notes, Tree
from icdlab.models.ledger.phrases import Phrase, PhraseFinder
from icdlab.text.stems import Stems


@dataclass(frozen=True)
class Index:
    names: list[Name]
    stems: list[Stems]
    tree: Tree
    notes: Notes
    vectors: np.ndarray | None  # names x width; None if names are matched by spelling alone
    encoder: SentenceEncoder | None

    @cached_property
    def finder(self) -> PhraseFinder:
        return PhraseFinder(
            [Phrase(name.text, stems, True) for name, stems in zip(self.names, self.stems, strict=True)]
        )

    @cached_property
    def rarity(self) -> dict[str, float]:
        """Of each stem among the names."""
        stems, counts = np.unique([stem for stems in self.stems for stem in stems], return_counts=True)
        return dict(zip(stems.tolist(), np.log(len(self.names) / counts).tolist(), strict=True))

    @classmethod
    def load(cls, folder: Path) -> Index:
        rows, tabular, has_encoder = read_json(folder / NAMES), read_json(folder / TABULAR), (folder / ENCODER).exists()
        return cls(
            names=[Name(text, code, is_term) for text, code, is_term, _ in rows],
            stems=[tuple(stems.split()) for *_, stems in rows],
            tree=Tree(**tabular["tree"]),
            notes=Notes(**tabular["notes"]),
            vectors=load_file(folder / VECTORS)["vectors"] if has_encoder else None,
            encoder=SentenceEncoder(folder / ENCODER) if has_encoder else None,
        )
