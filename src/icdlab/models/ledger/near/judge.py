"""Boosted trees that say, from a candidate's clues, how likely a coder is to mark it for its code.

They are fitted with scikit-learn, and saved and evaluated as plain arrays.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

TREES, LEARNING_RATE, DEPTH = 300, 0.05, 10
PREFIX = "judge."  # of its arrays, among a saved model's
# A candidate is given up as soon as the trees so far put it below this logit. Most are, which saves most of the time.
HOPELESS, TREES_AT_ONCE = -7.0, 20


@dataclass(frozen=True)
class Judge:
    """The nodes of all trees, end to end. A leaf leads to itself."""

    start: np.ndarray  # the logit before any tree
    roots: np.ndarray
    clues: np.ndarray  # which one a node asks about
    thresholds: np.ndarray
    children: np.ndarray  # nodes x 2: for a clue up to the threshold, and above it
    values: np.ndarray

    @classmethod
    def fit(cls, clues: np.ndarray, is_right: np.ndarray) -> Judge:
        from sklearn.ensemble import HistGradientBoostingClassifier
        from threadpoolctl import threadpool_limits

        if len(np.unique(is_right)) < 2:
            none = np.empty(0, np.int32)
            return cls(np.zeros(1), none, none, np.empty(0), none.reshape(0, 2), np.empty(0))
        trees = HistGradientBoostingClassifier(
            max_iter=TREES,
            learning_rate=LEARNING_RATE,
            max_depth=DEPTH,
            max_bins=63,
            min_samples_leaf=40,
            max_features=0.3,
            l2_regularization=5,
            early_stopping=False,
            random_state=0,
        )
        with threadpool_limits(1):  # sums over threads would depend on how many there are
            return cls.of_trees(trees.fit(clues, is_right))

    @classmethod
    def of_trees(cls, fitted: Any) -> Judge:
        """scikit-learn has no public way to read these trees. A test holds the two to the same verdicts."""
        trees = [predictor.nodes for [predictor] in fitted._predictors]
        nodes, sizes = np.concatenate(trees), list(map(len, trees))
        roots = np.cumsum(sizes) - sizes
        children = np.stack([nodes["left"], nodes["right"]], axis=1) + np.repeat(roots, sizes)[:, None]
        return cls(
            start=fitted._baseline_prediction.ravel(),
            roots=roots.astype(np.int32),
            clues=nodes["feature_idx"].astype(np.int32),
            thresholds=nodes["num_threshold"].copy(),
            children=np.where(nodes["is_leaf"][:, None], np.arange(len(nodes))[:, None], children).astype(np.int32),
            values=nodes["value"].copy(),
        )

    def verdicts(self, clues: np.ndarray) -> np.ndarray:
        """Logits. One below HOPELESS is not final."""
        logits, open_ = np.full(len(clues), self.start[0]), np.arange(len(clues))
        flat, children = clues.ravel(), self.children.ravel()
        for first in range(0, len(self.roots), TREES_AT_ONCE):
            nodes, rows = np.tile(self.roots[first : first + TREES_AT_ONCE], (len(open_), 1)), open_ * clues.shape[1]
            for _ in range(DEPTH):
                is_above = flat.take(rows[:, None] + self.clues.take(nodes)) > self.thresholds.take(nodes)
                nodes = children.take(2 * nodes + is_above)
            logits[open_] += self.values.take(nodes).sum(axis=1)
            open_ = open_[logits[open_] >= HOPELESS]
        return logits

    def arrays(self) -> dict[str, np.ndarray]:
        return {PREFIX + name: values for name, values in vars(self).items()}

    @classmethod
    def take_from(cls, arrays: dict[str, np.ndarray]) -> Judge | None:
        """Removes its own from a saved model's arrays. Format 1 has none."""
        own = {name.removeprefix(PREFIX): arrays.pop(name) for name in list(arrays) if name.startswith(PREFIX)}
        return cls(**own) if own else None
