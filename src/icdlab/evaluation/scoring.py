"""Scoring a split of a cohort, at the fixed threshold and at a tuned one."""

from collections.abc import Iterable

import numpy as np

from icdlab.data.corpus import Corpus, indicator
from icdlab.evaluation.metrics import AT_THRESHOLD, METRICS, Scorer
from icdlab.evaluation.scores import Scores

ALL = slice(None)
TUNED = "_tuned"
ALL_METRICS = (*METRICS, *(name + TUNED for name in AT_THRESHOLD))


def split_scorer(corpus: Corpus, split: str, scores: Scores, kept: np.ndarray | slice = ALL) -> Scorer:
    """`kept` picks among the split's rows."""
    codes, columns = [corpus.codes[row] for row in corpus.rows(split)], corpus.labels
    if corpus.record.score_all_codes:
        columns += sorted(set(scores.codes).union(*codes).difference(columns))
    return Scorer(indicator(codes, columns).toarray()[kept], scores.over(columns)[kept], len(corpus.labels))


def measure(
    scorer: Scorer, weights: np.ndarray, tuned: float, names: Iterable[str] = ALL_METRICS
) -> dict[str, np.ndarray]:
    """Names that end in `_tuned` use the tuned threshold, and the others 0.5."""
    names = list(names)
    values = scorer.compute(weights, 0.5, [name for name in names if not name.endswith(TUNED)])
    at_tuned = scorer.compute(weights, tuned, [name.removesuffix(TUNED) for name in names if name.endswith(TUNED)])
    return values | {name + TUNED: value for name, value in at_tuned.items()}
