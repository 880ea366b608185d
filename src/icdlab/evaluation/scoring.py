"""Scoring a split of a cohort, at the fixed threshold and at a tuned one."""

from collections.abc import Callable, Iterable
from functools import partial

import numpy as np

from icdlab.data.corpus import Corpus, indicator
from icdlab.evaluation.comparisons import Runs
from icdlab.evaluation.long_tail import allowance
from icdlab.evaluation.metrics import ALL, AT_THRESHOLD, METRICS, Scorer
from icdlab.evaluation.scores import Scores

TUNED = "_tuned"
ALL_METRICS = (*METRICS, *(name + TUNED for name in AT_THRESHOLD))


def split_scorer(corpus: Corpus, split: str, scores: Scores, kept: np.ndarray | slice = ALL) -> Scorer:
    """`kept` picks among the split's rows."""
    codes, columns = [corpus.codes[row] for row in corpus.rows(split)], scored_codes(corpus, split, scores)
    return Scorer(indicator(codes, columns).toarray()[kept], scores.over(columns)[kept], len(corpus.labels))


def scored_codes(corpus: Corpus, split: str, scores: Scores) -> list[str]:
    """The labels, and then any other codes that count."""
    if not corpus.record.score_all_codes:
        return corpus.labels
    others = set(scores.codes).union(*(corpus.codes[row] for row in corpus.rows(split)))
    return corpus.labels + sorted(others.difference(corpus.labels))


def runs_at(scorer: Scorer, weights: np.ndarray, threshold: float, names: Iterable[str]) -> dict[str, Runs]:
    values = scorer.compute(weights, threshold, names)
    return {name: Runs(own[None], allowance=allowance(scorer, threshold, name)) for name, own in values.items()}


def measure(
    scorer: Scorer, weights: np.ndarray, tuned: float, names: Iterable[str] = ALL_METRICS
) -> dict[str, np.ndarray]:
    """Names that end in `_tuned` use the tuned threshold, and the others 0.5."""
    return _at_both(partial(scorer.compute, weights), tuned, list(names))


def measure_run(
    scorer: Scorer, weights: np.ndarray, tuned: float, names: Iterable[str] = ALL_METRICS
) -> dict[str, Runs]:
    """As `measure`, with all that an interval needs."""
    return _at_both(partial(runs_at, scorer, weights), tuned, list(names))


def _at_both[T](compute: Callable[[float, list[str]], dict[str, T]], tuned: float, names: list[str]) -> dict[str, T]:
    values = compute(0.5, [name for name in names if not name.endswith(TUNED)])
    at_tuned = compute(tuned, [name.removesuffix(TUNED) for name in names if name.endswith(TUNED)])
    return values | {name + TUNED: value for name, value in at_tuned.items()}
