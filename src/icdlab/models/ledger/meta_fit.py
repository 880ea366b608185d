"""Fitting the meta-model, on notes that the vocabulary in question has not seen.

On its own notes, a mined vocabulary would look perfect.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor, nn
from torch.nn import functional as F

from icdlab.models.ledger.learning import CODE_FEATURES, LINK_FEATURES, CodedNotes, Learned
from icdlab.models.ledger.meta_model import MetaModel, concept_scores, hit_weights
from icdlab.models.ledger.near import FEATURES
from icdlab.models.ledger.phrases import FACTORS
from icdlab.models.ledger.vocabulary import Matches

HIDDEN = 32
HITS_PER_STEP = 400_000


@dataclass(frozen=True)
class Fold:
    """Held-out notes as read by a vocabulary from the others. Only links that they hit are kept."""

    link_features: Tensor
    near_features: Tensor
    code_features: Tensor  # distinct rows
    kinds: Tensor
    entry_of_mention: Tensor
    hit_entries: Tensor
    hit_links: Tensor
    hit_cells: Tensor
    cell_codes: Tensor  # into `code_features`
    cell_gold: Tensor
    silent: Tensor  # per row of `code_features`, its cells without a hit: gold ones and others

    @classmethod
    def of(cls, learned: Learned, matches: Matches, targets: csr_array) -> "Fold":
        vocabulary, width = learned.vocabulary, targets.shape[1]
        used, hit_links = np.unique(matches.hit_links, return_inverse=True)
        own = used[used < len(vocabulary.link_codes)]
        near = used[used >= len(vocabulary.link_codes)] - len(vocabulary.link_codes)
        cells, hit_cells = np.unique(matches.hit_notes * width + matches.hit_codes, return_inverse=True)
        gold_notes, gold_codes = targets.nonzero()
        gold = np.isin(cells, gold_notes.astype(np.int64) * width + gold_codes)
        distinct, row_of_code = np.unique(learned.code_features, axis=0, return_inverse=True)
        cell_codes = row_of_code[cells % width]

        def tally(rows: np.ndarray) -> np.ndarray:
            return np.bincount(rows, minlength=len(distinct))

        missed = tally(row_of_code[gold_codes]) - tally(cell_codes[gold])
        silent = np.stack([missed, targets.shape[0] * tally(row_of_code) - tally(cell_codes) - missed])
        link_features = np.hstack([learned.link_features[own], learned.code_features[vocabulary.link_codes[own]]])
        near_features = np.hstack([matches.near_features[near], learned.code_features[matches.near_codes[near]]])
        return cls(
            link_features=torch.from_numpy(link_features),
            near_features=torch.from_numpy(near_features),
            code_features=torch.from_numpy(distinct),
            kinds=torch.from_numpy(matches.mentions.kinds.astype(int)),
            entry_of_mention=torch.from_numpy(matches.entry_of_mention),
            hit_entries=torch.from_numpy(matches.hit_entries),
            hit_links=torch.from_numpy(hit_links),
            hit_cells=torch.from_numpy(hit_cells),
            cell_codes=torch.from_numpy(cell_codes),
            cell_gold=torch.from_numpy(gold.astype(np.float32)),
            silent=torch.from_numpy(silent.astype(np.float32)),
        )

    def loss(self, meta_model: MetaModel) -> Tensor:
        """The cross-entropy of every (note, code) cell, per gold code."""
        weights = torch.cat([meta_model.weights(self.link_features), meta_model.weights(self.near_features, near=True)])
        strengths = meta_model.strengths().index_select(0, self.kinds)
        scores = concept_scores(strengths, self.entry_of_mention.numpy(), len(self.kinds), torch).index_select(
            0, self.hit_entries
        )
        terms = scores * hit_weights(scores, weights.index_select(0, self.hit_links), self.hit_cells.numpy(), torch)
        biases = meta_model.biases(self.code_features)
        logits = biases.index_select(0, self.cell_codes).index_add(0, self.hit_cells, terms)
        silent = self.silent[0] @ F.softplus(-biases) + self.silent[1] @ F.softplus(biases)
        total = F.binary_cross_entropy_with_logits(logits, self.cell_gold, reduction="sum") + silent
        return total / (1 + self.cell_gold.sum() + self.silent[0].sum())


def read_folds(learned: Learned, coded: CodedNotes, notes: np.ndarray) -> list[Fold]:
    """In parts that each make one step of the fit."""
    folds, size = [], 128
    while len(notes):
        part, notes = notes[:size], notes[size:]
        matches = learned.vocabulary.read(coded.notes.take(part))
        folds.append(Fold.of(learned, matches, coded.targets[part]))
        size = int(np.clip(len(part) * HITS_PER_STEP / max(1, len(matches.hit_links)), 8, 512))
    return folds


def fit_meta_model(folds: Sequence[Fold], steps: int) -> MetaModel:
    parameters = _initial_parameters()
    matrices = [parameter for parameter in parameters.values() if parameter.ndim == 2]
    others = [parameter for parameter in parameters.values() if parameter.ndim < 2]
    optimizer = torch.optim.AdamW([{"params": matrices, "weight_decay": 0.05}, {"params": others, "weight_decay": 0.0}])
    for step in range(steps):
        for group in optimizer.param_groups:
            group["lr"] = 0.03 * min((step + 1) / 20, 1 - step / steps)
        optimizer.zero_grad()
        folds[step % len(folds)].loss(MetaModel(parameters, torch)).backward()
        nn.utils.clip_grad_norm_(parameters.values(), 1.0)
        optimizer.step()
    return MetaModel({name: parameter.detach().numpy() for name, parameter in parameters.items()})


def _initial_parameters() -> dict[str, Tensor]:
    shapes = {
        "link": (len(LINK_FEATURES + CODE_FEATURES), 2),
        "near": (len(FEATURES + CODE_FEATURES), 2),
        "code": (len(CODE_FEATURES), 1),
    }
    values = {"trust": torch.ones(())}
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        for name, (inputs, outputs) in shapes.items():
            first, last = nn.Linear(inputs, HIDDEN), nn.Linear(HIDDEN, outputs)
            values |= {f"{name}.0.weight": first.weight, f"{name}.0.bias": first.bias}
            values |= {f"{name}.2.weight": 0.1 * last.weight, f"{name}.2.bias": last.bias}
    values |= {f"effects.{name}": torch.full((size,), 2.0 * (name == "assertion")) for name, size in FACTORS.items()}
    return {name: value.detach().requires_grad_() for name, value in values.items()}
