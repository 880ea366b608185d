"""The meta-model: from statistics to a link's weight and lead, a code's bias and the strength of each kind of mention.

Like `equation.py`, it takes the array library as `xp`.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from types import ModuleType

import numpy as np

from icdlab.models.ledger.equation import Array
from icdlab.models.ledger.learning import CODE_FEATURES, LINK_FEATURES, LOGIT_SCALE
from icdlab.models.ledger.mentions import FACTOR_OF_KIND, FACTORS
from icdlab.models.ledger.near.matcher import NEAR_FEATURES

MAX_STRENGTH = 0.999
LEAST_DOUBT, DOUBT_SCALE = 0.5, 2  # by which any other assertion counts for less than an affirmed one, in logits
LEAD_SCALE = 3
MAX_BIAS = math.log(0.2 / 0.8)  # however common a code is, something in the note must speak for it
INTERCEPT, COEFFICIENT = CODE_FEATURES.index("intercept"), LINK_FEATURES.index("coefficient")
NAMED = [LINK_FEATURES.index(name) for name in ("marked", "official", "displacing")]  # a link that is not only mined
NEAR_FEATURES_OF_FORMAT_1 = 12


@dataclass(frozen=True)
class MetaModel:
    """Three networks of one hidden layer, an effect for each value of each factor, and `trust` in the regressions."""

    parameters: Mapping[str, Array]
    xp: ModuleType = np

    @classmethod
    def of_format_1(cls, tensors: dict[str, np.ndarray]) -> MetaModel:
        """What it lacks has no effect. An uncertain mention was an affirmed one, and stays near to that."""
        assertions, added = tensors["effects.assertion"], len(NEAR_FEATURES) - NEAR_FEATURES_OF_FORMAT_1
        lacking = {
            "effects.assertion": np.append(assertions, np.float32(-20)),
            "effects.rest": np.zeros(FACTORS["rest"], np.float32),
            "near.0.weight": np.insert(tensors["near.0.weight"], [NEAR_FEATURES_OF_FORMAT_1] * added, 0, axis=1),
        }
        return cls(tensors | lacking)

    def strengths(self) -> Array:
        """Of one mention of each kind, from 0 to 1, if it counts at all."""
        effects = {name: self.parameters[f"effects.{name}"] for name in FACTORS}
        affirmed, doubts = effects["assertion"][:1], effects["assertion"][1:]
        effects["assertion"] = self.xp.concat([affirmed, affirmed - LEAST_DOUBT - DOUBT_SCALE * self._softplus(doubts)])
        return MAX_STRENGTH * self._sigmoid(sum(effects[name][values] for name, values in FACTOR_OF_KIND.items()))

    def biases(self, codes: Array) -> Array:
        return (LOGIT_SCALE * codes[:, INTERCEPT] + self._network("code", codes)[:, 0]).clip(max=MAX_BIAS)

    def link_weights(self, features: Array) -> Array:
        """Links x 2: the weight and the lead. A link's features are followed by its code's."""
        xp, (raw, lead) = self.xp, self._network("link", features).T
        coefficient, is_named = features[:, COEFFICIENT], xp.amax(features[:, NAMED], 1)
        # A mined link only has its coefficient rescaled: thousands of free weights would add up to noise.
        weight = coefficient * self.parameters["trust"] * xp.where(is_named > 0, 1, 1 + xp.tanh(raw)) + raw * is_named
        return of_one_sign(weight, LEAD_SCALE * self._softplus(lead) * is_named, xp)

    def near_weights(self, features: Array) -> Array:
        weight, lead = self._network("near", features).T
        return of_one_sign(weight, LEAD_SCALE * self._softplus(lead), self.xp)

    def _network(self, name: str, inputs: Array) -> Array:
        own = self.parameters
        hidden = inputs @ own[f"{name}.0.weight"].T + own[f"{name}.0.bias"]
        return (hidden * self._sigmoid(hidden)) @ own[f"{name}.2.weight"].T + own[f"{name}.2.bias"]

    def _sigmoid(self, values: Array) -> Array:
        return (1 + np.tanh(values / 2)) / 2 if self.xp is np else values.sigmoid()

    def _softplus(self, values: Array) -> Array:
        return self.xp.logaddexp(values, self.xp.zeros_like(values))


def of_one_sign(weights: Array, leads: Array, xp: ModuleType = np) -> Array:
    """Links x 2, with the same sum. What speaks for a code by itself never speaks against it beside others."""
    alone = weights + leads
    weights = xp.minimum(alone, weights.clip(min=0))
    return xp.stack([weights, alone - weights], 1)
