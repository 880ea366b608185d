"""The meta-model: from statistics to a link's weight, a code's bias and the strength of each kind of mention.

Its formulas take the array library as `xp`. They are fitted with torch, and predict with numpy, which imports in a
tenth of the time.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from types import ModuleType
from typing import Any

import numpy as np

from icdlab.models.ledger.learning import CODE_FEATURES, LINK_FEATURES, LOGIT_SCALE
from icdlab.models.ledger.phrases import FACTORS, KINDS, factor

Array = Any  # of `xp`
MAX_STRENGTH = 0.999
INTERCEPT, COEFFICIENT = CODE_FEATURES.index("intercept"), LINK_FEATURES.index("coefficient")
NAMED = [LINK_FEATURES.index(name) for name in ("marked", "official", "displacing")]  # a link that is not only mined
FACTOR_OF_KIND = {name: factor(np.arange(KINDS), name).copy() for name in FACTORS}


@dataclass(frozen=True)
class MetaModel:
    """Three networks of one hidden layer, an effect for each value of each factor, and `trust` in the regressions."""

    parameters: Mapping[str, Array]
    xp: ModuleType = np

    def strengths(self) -> Array:
        """Of one mention of each kind, from 0 to 1. No other assertion counts for more than an affirmed one."""
        effects = {name: self.parameters[f"effects.{name}"] for name in FACTORS}
        affirmed, doubts = effects["assertion"][:1], effects["assertion"][1:]
        effects["assertion"] = self.xp.concat([affirmed, affirmed - 0.5 - 2 * self._softplus(doubts)])
        return MAX_STRENGTH * self._sigmoid(sum(effects[name][values] for name, values in FACTOR_OF_KIND.items()))

    def biases(self, codes: Array) -> Array:
        return LOGIT_SCALE * codes[:, INTERCEPT] + self._network("code", codes)[:, 0]

    def weights(self, features: Array, near: bool = False) -> Array:
        """Links x 2: the weight, and what it gains when its concept is the code's strongest. A link's
        features are followed by its code's."""
        xp, (raw, lead) = self.xp, self._network("near" if near else "link", features).T
        if near:
            return xp.stack([raw, 3 * self._softplus(lead)], 1)
        coefficient, is_named = features[:, COEFFICIENT], xp.amax(features[:, NAMED], 1)
        # A mined link only has its coefficient rescaled: thousands of free weights would add up to noise.
        weight = coefficient * self.parameters["trust"] * xp.where(is_named > 0, 1, 1 + xp.tanh(raw)) + raw * is_named
        return xp.stack([weight, 3 * self._softplus(lead) * is_named], 1)

    def _network(self, name: str, inputs: Array) -> Array:
        own = self.parameters
        hidden = inputs @ own[f"{name}.0.weight"].T + own[f"{name}.0.bias"]
        return (hidden * self._sigmoid(hidden)) @ own[f"{name}.2.weight"].T + own[f"{name}.2.bias"]

    def _sigmoid(self, values: Array) -> Array:
        return (1 + np.tanh(values / 2)) / 2 if self.xp is np else values.sigmoid()

    def _softplus(self, values: Array) -> Array:
        return self.xp.logaddexp(values, self.xp.zeros_like(values))


def concept_scores(strengths: Array, entry_of_mention: np.ndarray, entries: int, xp: ModuleType = np) -> Array:
    """From each mention's strength: one minus the chance that all of a concept's mentions mislead."""
    doubts = xp.log1p(-strengths)
    if xp is np:
        return -np.expm1(np.bincount(entry_of_mention, doubts, entries))
    return -doubts.new_zeros(entries).index_add(0, xp.asarray(entry_of_mention), doubts).expm1()


def hit_weights(scores: Array, weights: Array, cells: np.ndarray, xp: ModuleType = np) -> Array:
    """Each hit's weight, with the lead added for the strongest hit of each (note, code) cell.

    Without the lead, three synonyms would each have to lift a rare code all the way from its bias.
    """
    claims = scores * weights[:, 1]
    claims = claims if xp is np else claims.detach().numpy()
    highest, first = np.zeros(len(cells), claims.dtype), np.full(len(cells), len(cells))
    np.maximum.at(highest, cells, claims)
    strongest = np.flatnonzero(claims == highest[cells])
    np.minimum.at(first, cells[strongest], strongest)
    return weights[:, 0] + weights[:, 1] * xp.asarray(first[cells] == np.arange(len(cells)))
