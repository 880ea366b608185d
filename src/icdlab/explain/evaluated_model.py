"""A trained model with its predictions on a split: what every measure of interpretability starts from."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from icdlab.data.corpus import Corpus
from icdlab.evaluation.bootstrap import Interval
from icdlab.evaluation.jackknife import Resamples
from icdlab.evaluation.scores import Scores
from icdlab.explain.evidence import RANDOM, Words
from icdlab.models.base import Attribution, Model


@dataclass(frozen=True)
class EvaluatedModel:
    """Notes are numbered by their place in the split."""

    corpus: Corpus
    texts: list[str]
    model: Model
    scores: Scores
    threshold: float
    seed: int
    split: str = "test"

    @cached_property
    def rows(self) -> np.ndarray:
        return self.corpus.rows(self.split)

    @cached_property
    def gold(self) -> np.ndarray:
        """Notes x labels."""
        return np.asarray(self.corpus.targets[self.rows].toarray())

    @cached_property
    def probabilities(self) -> np.ndarray:
        return self.scores.over(self.corpus.labels)

    @property
    def methods(self) -> list[str]:
        return [*self.model.methods, RANDOM]

    def sample(self, count: int, size: int) -> np.ndarray:
        return np.random.default_rng(self.seed).permutation(count)[:size]

    def assigned_pairs(self, size: int) -> np.ndarray:
        """A sample of (note, column of `scores`)."""
        pairs = np.argwhere(self.scores.matrix > self.threshold)
        return pairs[self.sample(len(pairs), size)]

    def attribute(self, words: Words, codes: list[str], method: str) -> list[Attribution]:
        if method != RANDOM:
            return self.model.attribute(words.text, codes, method)
        generator = np.random.default_rng([self.seed, len(words.text)])
        return [words.random(generator) for _ in codes]

    def resamples(self, notes: Iterable[int]) -> Resamples:
        """For one value per entry of `notes`, by patient."""
        return Resamples(self.corpus.patients[self.rows[list(notes)]], seed=self.seed)

    def mean(self, notes: Iterable[int], values: Iterable[float]) -> Interval:
        return self.resamples(notes).mean(np.array(list(values), float))
