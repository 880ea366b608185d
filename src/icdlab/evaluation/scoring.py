"""Metrics under the weights of a resampling, at a fixed threshold and at a tuned one."""

from collections.abc import Callable, Iterable
from functools import partial

import numpy as np

from icdlab.data.corpus import Corpus
from icdlab.evaluation.comparisons import Runs
from icdlab.evaluation.long_tail import allowance
from icdlab.evaluation.metrics import AT_THRESHOLD, METRICS, Scorer, mean_of_defined
from icdlab.evaluation.scope import Scope
from icdlab.evaluation.scores import Scores

TUNED, FIXED_THRESHOLD = "_tuned", 0.5
ALL_METRICS = (*METRICS, *(name + TUNED for name in AT_THRESHOLD))


def split_scorer(corpus: Corpus, split: str, scores: Scores) -> Scorer:
    return Scope.of(corpus.record).scorer([corpus.codes[row] for row in corpus.rows(split)], scores)


def runs_at(scorer: Scorer, weights: np.ndarray, threshold: float, names: Iterable[str]) -> dict[str, Runs]:
    values = scorer.compute(weights, threshold, names)
    return {name: Runs(own[None], allowance=allowance(scorer, threshold, name)) for name, own in values.items()}


def runs_over(scorer: Scorer, weights: np.ndarray, threshold: float, metric: str, columns: np.ndarray) -> Runs:
    """`macro_f1` or `macro_auc`, of some of the labels."""
    by_code = scorer.code_auc(weights) if metric == "macro_auc" else scorer.code_f1(weights, threshold)
    return Runs(mean_of_defined(by_code[:, columns])[None], allowance=allowance(scorer, threshold, metric, columns))


def measure(
    scorer: Scorer, weights: np.ndarray, tuned: float, names: Iterable[str] = ALL_METRICS
) -> dict[str, np.ndarray]:
    """Names that end in `_tuned` use the tuned threshold, and the others 0.5."""
    return _at_both(partial(scorer.compute, weights), FIXED_THRESHOLD, tuned, list(names))


def measure_run(
    scorer: Scorer, weights: np.ndarray, threshold: float, tuned: float, names: Iterable[str]
) -> dict[str, Runs]:
    """As `measure`, with all that an interval needs."""
    return _at_both(partial(runs_at, scorer, weights), threshold, tuned, list(names))


def _at_both[T](
    compute: Callable[[float, list[str]], dict[str, T]], threshold: float, tuned: float, names: list[str]
) -> dict[str, T]:
    values = compute(threshold, [name for name in names if not name.endswith(TUNED)])
    at_tuned = compute(tuned, [name.removesuffix(TUNED) for name in names if name.endswith(TUNED)])
    return values | {name + TUNED: value for name, value in at_tuned.items()}
