"""Ledger's equation, on arrays. `account.py` writes the same out line by line.

    score(concept, code) = 1 - the product, over the concept's mentions that count for the code, of (1 - strength)
    logit(code) = bias(code) + the sum over concepts of score x weight + the largest of score x lead

It takes the array library as `xp`. It is fitted with torch, and predicts with numpy, which imports far faster.
"""

from types import ModuleType
from typing import Any

import numpy as np

from icdlab.models.ledger.vocabulary import Votes

Array = Any  # of `xp`


def hit_scores(strengths: Array, votes: Votes, xp: ModuleType = np) -> Array:
    """From each mention's strength."""
    doubts = _sums(xp.log1p(-strengths), votes.group_of_mention, votes.groups, xp)
    return -xp.expm1(_sums(pick(doubts, votes.vote_groups, xp), votes.vote_hits, len(votes.hit_links), xp))


def cell_sums(scores: Array, weights: Array, leads: Array, votes: Votes, xp: ModuleType = np) -> Array:
    """What the concepts add to each cell's bias. The arguments are by hit.

    Without the lead, three synonyms would each have to lift a rare code all the way from its bias.
    """
    cells, claims = len(votes.cell_codes), scores * leads
    if xp is np:
        largest = np.zeros(cells)
        np.maximum.at(largest, votes.hit_cells, claims)
    else:
        largest = claims.new_zeros(cells).scatter_reduce(0, xp.asarray(votes.hit_cells), claims, "amax")
    return _sums(scores * weights, votes.hit_cells, cells, xp) + largest


def pick(values: Array, rows: np.ndarray, xp: ModuleType = np) -> Array:
    return values[rows] if xp is np else values.index_select(0, xp.asarray(rows))


def _sums(values: Array, groups: np.ndarray, count: int, xp: ModuleType) -> Array:
    if xp is np:
        return np.bincount(groups, values, count)
    return values.new_zeros(count).index_add(0, xp.asarray(groups), values)
