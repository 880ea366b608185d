"""Metrics under the weights of a resampling, at a fixed threshold and at a tuned one."""

from collections.abc import Callable, Collection, Iterable

import numpy as np

from icdlab.data.corpus import Corpus
from icdlab.evaluation.comparisons import Runs
from icdlab.evaluation.jackknife import Resamples
from icdlab.evaluation.metrics import AT_THRESHOLD, METRICS, Scorer, mean_of_defined
from icdlab.evaluation.reach import metric_reach
from icdlab.evaluation.scope import Scope
from icdlab.evaluation.scores import Scores

TUNED, FIXED_THRESHOLD = "_tuned", 0.5
ALL_METRICS = (*METRICS, *(name + TUNED for name in AT_THRESHOLD))


def split_scorer(corpus: Corpus, split: str, scores: Scores) -> Scorer:
    return Scope.of(corpus.record).scorer([corpus.codes[row] for row in corpus.rows(split)], scores)


def runs_at(
    scorer: Scorer, resamples: Resamples, threshold: float, names: Iterable[str], compared: Collection[str] = ()
) -> dict[str, Runs]:
    """Only the metrics that will be `compared` are bootstrapped too."""
    names, size = list(names), resamples.notes_per_patient
    wanted = [name for name in names if name in compared]
    drawn = scorer.compute(resamples.bootstrap, threshold, wanted) if wanted else {}
    return {
        name: Runs(own[None], metric_reach(scorer, threshold, name, own[0], size), drawn.get(name))
        for name, own in scorer.compute(resamples.jackknife, threshold, names).items()
    }


def runs_over(scorer: Scorer, resamples: Resamples, threshold: float, metric: str, columns: np.ndarray) -> Runs:
    """`macro_f1` or `macro_auc`, of some of the labels."""
    weights = resamples.jackknife
    by_code = scorer.code_auc(weights) if metric == "macro_auc" else scorer.code_f1(weights, threshold)
    values = mean_of_defined(by_code[:, columns])
    return Runs(values[None], metric_reach(scorer, threshold, metric, values[0], resamples.notes_per_patient, columns))


def measure(
    scorer: Scorer, weights: np.ndarray, tuned: float, names: Iterable[str] = ALL_METRICS
) -> dict[str, np.ndarray]:
    """Names that end in `_tuned` use the tuned threshold, and the others 0.5."""
    return _at_both(lambda at, own: scorer.compute(weights, at, own.values()), FIXED_THRESHOLD, tuned, list(names))


def measure_run(
    scorer: Scorer,
    resamples: Resamples,
    threshold: float,
    tuned: float,
    names: Iterable[str],
    compared: Collection[str] = (),
) -> dict[str, Runs]:
    """As `measure`, with all that an interval needs."""

    def compute(at: float, metrics: dict[str, str]) -> dict[str, Runs]:
        return runs_at(scorer, resamples, at, metrics.values(), [metrics[name] for name in compared if name in metrics])

    return _at_both(compute, threshold, tuned, list(names))


def _at_both[T](
    compute: Callable[[float, dict[str, str]], dict[str, T]], threshold: float, tuned: float, names: list[str]
) -> dict[str, T]:
    """`compute` takes a threshold, and the scorer's metrics by the names that were asked for."""
    values = compute(threshold, {name: name for name in names if not name.endswith(TUNED)})
    at_tuned = compute(tuned, {name: name.removesuffix(TUNED) for name in names if name.endswith(TUNED)})
    return values | {name + TUNED: value for name, value in at_tuned.items()}
