"""Fitting the meta-model, on notes that the vocabulary in question has not seen.

On its own notes, a mined vocabulary would look perfect.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor, nn
from torch.nn import functional as F

from icdlab.models.ledger.coded_notes import CodedNotes
from icdlab.models.ledger.equation import cell_sums, hit_scores, pick
from icdlab.models.ledger.learning import CODE_FEATURES, LINK_FEATURES, Learned
from icdlab.models.ledger.mentions import FACTORS
from icdlab.models.ledger.meta_model import MetaModel
from icdlab.models.ledger.near.matcher import NEAR_FEATURES
from icdlab.models.ledger.notes import Notes
from icdlab.models.ledger.vocabulary import Votes
from icdlab.text.assertions import ASSERTIONS

HIDDEN = 32
HITS_PER_STEP = 400_000
LEARNING_RATE, WARM_UP_STEPS, WEIGHT_DECAY = 0.03, 20, 0.05


@dataclass(frozen=True)
class Fold:
    """Held-out notes as read by a vocabulary from the others. Only links that they hit are kept."""

    link_features: Tensor
    near_features: Tensor
    code_features: Tensor  # distinct rows
    kinds: np.ndarray  # of the mentions
    votes: Votes  # its links are rows of the first two, and its codes rows of the third
    cell_gold: Tensor
    # For each row of `code_features`, the cells in which nothing was found
    missed: Tensor
    rightly_silent: Tensor

    @classmethod
    def of(cls, learned: Learned, notes: Notes, targets: csr_array) -> Fold:
        vocabulary, matches = learned.vocabulary, learned.vocabulary.find(notes)
        votes, own_links, codes = vocabulary.votes(notes, matches), len(vocabulary.link_codes), targets.shape[1]
        used, hit_links = np.unique(votes.hit_links, return_inverse=True)
        own, near = used[used < own_links], used[used >= own_links] - own_links
        gold_notes, gold_codes = targets.nonzero()
        gold = np.isin(votes.cell_notes * codes + votes.cell_codes, gold_notes.astype(np.int64) * codes + gold_codes)
        distinct, row_of_code = learned.distinct_code_features
        cell_rows = row_of_code[votes.cell_codes]

        def tally(rows: np.ndarray) -> np.ndarray:
            return np.bincount(rows, minlength=len(distinct)).astype(np.float32)

        def with_codes(features: np.ndarray, link_codes: np.ndarray) -> Tensor:
            return torch.from_numpy(np.hstack([features, learned.code_features[link_codes]]))

        missed = tally(row_of_code[gold_codes]) - tally(cell_rows[gold])
        return cls(
            link_features=with_codes(learned.link_features[own], vocabulary.link_codes[own]),
            near_features=with_codes(matches.near.features[near], matches.near.codes[near]),
            code_features=torch.from_numpy(distinct),
            kinds=matches.kinds.astype(int),
            votes=replace(votes, hit_links=hit_links, cell_codes=cell_rows),
            cell_gold=torch.from_numpy(gold.astype(np.float32)),
            missed=torch.from_numpy(missed),
            rightly_silent=torch.from_numpy(len(notes) * tally(row_of_code) - tally(cell_rows) - missed),
        )

    def loss(self, meta_model: MetaModel) -> Tensor:
        """The cross-entropy of every (note, code) cell, per gold code."""
        links = torch.cat([meta_model.link_weights(self.link_features), meta_model.near_weights(self.near_features)])
        weights, leads = pick(links, self.votes.hit_links, torch).T
        scores = hit_scores(pick(meta_model.strengths(), self.kinds, torch), self.votes, torch)
        biases = meta_model.biases(self.code_features)
        logits = pick(biases, self.votes.cell_codes, torch) + cell_sums(scores, weights, leads, self.votes, torch)
        silent = self.missed @ F.softplus(-biases) + self.rightly_silent @ F.softplus(biases)
        total = F.binary_cross_entropy_with_logits(logits, self.cell_gold, reduction="sum") + silent
        return total / (1 + self.cell_gold.sum() + self.missed.sum())


def read_folds(learned: Learned, coded: CodedNotes, notes: np.ndarray) -> list[Fold]:
    """In parts that each make one step of the fit."""
    folds, size = [], 128
    while len(notes):
        part, notes = notes[:size], notes[size:]
        folds.append(Fold.of(learned, coded.notes.take(part), coded.targets[part]))
        size = int(np.clip(len(part) * HITS_PER_STEP / max(1, len(folds[-1].votes.hit_links)), 8, 512))
    return folds


def fit_meta_model(folds: Sequence[Fold], steps: int) -> MetaModel:
    parameters = _initial_parameters()
    matrices = [parameter for parameter in parameters.values() if parameter.ndim == 2]
    others = [parameter for parameter in parameters.values() if parameter.ndim < 2]
    optimizer = torch.optim.AdamW(
        [{"params": matrices, "weight_decay": WEIGHT_DECAY}, {"params": others, "weight_decay": 0.0}]
    )
    for step in range(steps):
        for group in optimizer.param_groups:
            group["lr"] = LEARNING_RATE * min((step + 1) / WARM_UP_STEPS, 1 - step / steps)
        optimizer.zero_grad()
        folds[step % len(folds)].loss(MetaModel(parameters, torch)).backward()
        nn.utils.clip_grad_norm_(parameters.values(), 1.0)
        optimizer.step()
    return MetaModel({name: parameter.detach().numpy() for name, parameter in parameters.items()})


def _initial_parameters() -> dict[str, Tensor]:
    shapes = {
        "link": (len(LINK_FEATURES + CODE_FEATURES), 2),
        "near": (len(NEAR_FEATURES + CODE_FEATURES), 2),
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
    values["effects.assertion"][ASSERTIONS.index("uncertain")] = -2  # it starts almost as an affirmed mention
    return {name: value.detach().requires_grad_() for name, value in values.items()}
