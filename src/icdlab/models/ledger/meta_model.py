"""The meta-model: from statistics to a link's weight, a code's bias and the strength of each kind of mention.

It is fitted on notes that the vocabulary in question has not seen. On its own notes, a mined
vocabulary would look perfect.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor, nn
from torch.nn import functional as F

from icdlab.models.ledger.learning import CODE_FEATURES, LINK_FEATURES, LOGIT_SCALE, Learned
from icdlab.models.ledger.near import FEATURES
from icdlab.models.ledger.phrases import FACTORS, KINDS, factor
from icdlab.models.ledger.vocabulary import Matches

HIDDEN = 32
MAX_STRENGTH = 0.999
INTERCEPT, COEFFICIENT = CODE_FEATURES.index("intercept"), LINK_FEATURES.index("coefficient")
NAMED = [LINK_FEATURES.index(name) for name in ("marked", "official", "displacing")]  # a link that is not only mined


class MetaModel(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.link, self.near = (_network(len(own + CODE_FEATURES), 2) for own in (LINK_FEATURES, FEATURES))
        self.code = _network(len(CODE_FEATURES), 1)
        self.trust = nn.Parameter(torch.ones(()))  # in the regression's coefficients
        self.effects = nn.ParameterDict({name: torch.zeros(size) for name, size in FACTORS.items()})
        self.effects["assertion"].data.fill_(2.0)
        self._values = {name: torch.tensor(factor(np.arange(KINDS), name)) for name in FACTORS}

    def strengths(self) -> Tensor:
        """Of one mention of each kind, from 0 to 1. No other assertion counts for more than an affirmed one."""
        affirmed, doubts = self.effects["assertion"].split([1, FACTORS["assertion"] - 1])
        effects = {**self.effects, "assertion": torch.cat([affirmed, affirmed - 0.5 - 2 * F.softplus(doubts)])}
        return (
            MAX_STRENGTH
            * torch.stack([effects[name][values] for name, values in self._values.items()]).sum(0).sigmoid()
        )

    def biases(self, codes: Tensor) -> Tensor:
        return LOGIT_SCALE * codes[:, INTERCEPT] + self.code(codes)[:, 0]

    def weights(self, features: Tensor, near: bool = False) -> Tensor:
        """Links x 2: the weight, and what it gains when its concept is the code's strongest. A link's
        features are followed by its code's."""
        raw, lead = (self.near if near else self.link)(features).T
        if near:
            return torch.stack([raw, 3 * F.softplus(lead)], dim=1)
        coefficient, is_named = features[:, COEFFICIENT], features[:, NAMED].amax(dim=1)
        # A mined link only has its coefficient rescaled: thousands of free weights would add up to noise.
        weight = coefficient * self.trust * torch.where(is_named > 0, 1, 1 + raw.tanh()) + raw * is_named
        return torch.stack([weight, 3 * F.softplus(lead) * is_named], dim=1)


def _network(inputs: int, outputs: int) -> nn.Module:
    layers = nn.Sequential(nn.Linear(inputs, HIDDEN), nn.SiLU(), nn.Linear(HIDDEN, outputs))
    layers[-1].weight.data.mul_(0.1)  # type: ignore[operator]
    return layers


def concept_scores(strengths: Tensor, entry_of_mention: Tensor, entries: int) -> Tensor:
    """From each mention's strength: one minus the chance that all of a concept's mentions mislead."""
    return -torch.zeros(entries, dtype=strengths.dtype).index_add(0, entry_of_mention, torch.log1p(-strengths)).expm1()


def hit_weights(scores: Tensor, weights: Tensor, cells: Tensor, count: int) -> Tensor:
    """Each hit's weight, with the lead added for the strongest hit of each (note, code) cell.

    Without the lead, three synonyms would each have to lift a rare code all the way from its bias.
    """
    with torch.no_grad():
        claims = scores * weights[:, 1]
        strongest = claims == claims.new_zeros(count).scatter_reduce(0, cells, claims, "amax")[cells]
        order = torch.arange(len(cells))
        first = torch.full((count,), len(cells)).scatter_reduce(0, cells[strongest], order[strongest], "amin")
    return weights[:, 0] + weights[:, 1] * (first[cells] == order)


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
        scores = concept_scores(strengths, self.entry_of_mention, len(self.kinds)).index_select(0, self.hit_entries)
        terms = scores * hit_weights(
            scores, weights.index_select(0, self.hit_links), self.hit_cells, len(self.cell_gold)
        )
        biases = meta_model.biases(self.code_features)
        logits = biases.index_select(0, self.cell_codes).index_add(0, self.hit_cells, terms)
        silent = self.silent[0] @ F.softplus(-biases) + self.silent[1] @ F.softplus(biases)
        total = F.binary_cross_entropy_with_logits(logits, self.cell_gold, reduction="sum") + silent
        return total / (1 + self.cell_gold.sum() + self.silent[0].sum())


def fit_meta_model(folds: Sequence[Fold], steps: int) -> MetaModel:
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        meta_model = MetaModel()
    matrices = [parameter for parameter in meta_model.parameters() if parameter.ndim == 2]
    others = [parameter for parameter in meta_model.parameters() if parameter.ndim < 2]
    optimizer = torch.optim.AdamW([{"params": matrices, "weight_decay": 0.05}, {"params": others, "weight_decay": 0.0}])
    for step in range(steps):
        for group in optimizer.param_groups:
            group["lr"] = 0.03 * min((step + 1) / 20, 1 - step / steps)
        optimizer.zero_grad()
        folds[step % len(folds)].loss(meta_model).backward()
        nn.utils.clip_grad_norm_(meta_model.parameters(), 1.0)
        optimizer.step()
    return meta_model.requires_grad_(False)
