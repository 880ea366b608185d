"""Sparse predictions give what the whole matrix does, without holding it."""

import tracemalloc

import numpy as np
import pytest

from icdlab.evaluation.measuring import Gold, Predictions, System, evaluate
from icdlab.evaluation.metrics import METRICS, Scorer
from icdlab.evaluation.scope import Scope
from icdlab.evaluation.scores import ABSENT, Scores
from icdlab.evaluation.sparse import SparseScorer, SparseScores, gather
from icdlab.evaluation.thresholds import GRID, best_threshold


@pytest.mark.parametrize("all_codes", [True, False])
@pytest.mark.parametrize("seed", range(4))
def test_every_metric_is_that_of_the_whole_matrix(seed, all_codes):
    random, codes = np.random.default_rng(seed), [f"c{n:03}" for n in range(200)]
    is_gold = random.random((60, 200)) < 0.04
    is_gold[0] = False
    listed = random.random(is_gold.shape) < np.where(is_gold, 0.7, 0.05)
    listed[1] = False
    matrix = np.where(listed, (0.3 * is_gold + 0.7 * random.random(is_gold.shape)).round(1), ABSENT)  # ties and zeros
    gold, scope = [list(np.array(codes)[own]) for own in is_gold], Scope(labels=codes[150:20:-1], all_codes=all_codes)
    dense, sparse = (scope.scorer(gold, own) for own in (Scores(codes, matrix), gather([Scores(codes, matrix)])))
    assert type(dense) is Scorer and type(sparse) is SparseScorer
    weights = np.vstack([np.ones(60), random.poisson(1, (5, 60))]).astype(float)
    expected, found = (scorer.compute(weights, 0.4, METRICS) for scorer in (dense, sparse))
    for metric in METRICS:
        assert found[metric] == pytest.approx(expected[metric], nan_ok=True), metric
    for pooled in (True, False):
        assert sparse.lowest_rank(pooled) == pytest.approx(dense.lowest_rank(pooled), nan_ok=True)
    for name, values in dense.per_code(0.4).items():
        assert sparse.per_code(0.4)[name] == pytest.approx(values, nan_ok=True), name
    best = max(dense.point(threshold, ["macro_f1"])["macro_f1"] for threshold in GRID)
    assert sparse.point(best_threshold(sparse, macro=True), ["macro_f1"])["macro_f1"] == pytest.approx(best)


def test_batches_with_codes_of_their_own_are_gathered_in_order():
    batches = [Scores(["a", "b"], np.array([[0.0, ABSENT], [0.2, 0.3]])), Scores([], np.empty((1, 0)))]
    gathered = gather([*batches, Scores(["c", "a"], np.array([[0.4, 0.5]]))])
    expected = [[0, ABSENT, ABSENT], [0.2, 0.3, ABSENT], [ABSENT] * 3, [0.5, ABSENT, 0.4]]
    assert gathered.codes == ["a", "b", "c"]
    assert gathered.as_matrix().tolist() == [row.tolist() for row in gathered.rows()] == expected


def test_a_large_code_set_takes_no_matrix_of_all_cells():
    notes, codes = 10_000, [f"c{n}" for n in range(20_000)]  # 1.6 GB as a matrix
    gold = [[codes[2 * note], codes[2 * note + 1]] for note in range(notes)]
    scores = SparseScores.of_lists([{own[0]: 0.9, codes[-1 - note]: 0.1} for note, own in enumerate(gold)])
    system = System([Predictions(scores)], ["micro_recall", "precision_at_5"])
    tracemalloc.start()
    measurement = evaluate(Gold(gold, np.arange(notes) % 100), {"a": system}, Scope(labels=codes), replicates=100)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert measurement.figures("a")["micro_recall"].value == 0.5 and peak < 400e6
