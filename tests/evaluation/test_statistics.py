import numpy as np
import pytest
from scipy import stats
from simulation import called_different, coverage

from icdlab.evaluation.bootstrap import paired_test, patient_weights, ratio_interval
from icdlab.evaluation.comparisons import Runs, compare, enough_replicates, holm, summarise
from icdlab.evaluation.metrics import Scorer
from icdlab.evaluation.scoring import runs_at


def runs(values, noise=1e-9, seed=0, **options):
    replicates = np.array(values)[:, None] + np.r_[0, noise * np.random.default_rng(seed).normal(size=2000)]
    return Runs(replicates, **options)


def verdict(first, second, metric="macro_f1"):
    return compare({"a": first, "b": second}, "a", metric, 1000)[0]


def test_intervals_cover_about_95_percent_on_well_supported_codes():
    assert all(0.91 <= share <= 0.985 for share in coverage(300, ["macro_f1", "micro_f1", "macro_auc", "map"]).values())


@pytest.mark.parametrize("seeds", [3, 10])
@pytest.mark.parametrize("spread", [0, 0.4])
def test_equal_models_are_seldom_called_different(seeds, spread):
    assert called_different(250, seeds, spread) <= 0.075


def test_a_real_gap_is_found():
    assert called_different(40, 3, 0.05, gap=0.6) > 0.9


def test_a_patients_notes_are_drawn_together():
    weights = patient_weights(np.array(["b", "a", "b", "c"]), 200, 0)
    assert (
        (weights[0] == 1).all() and (weights[:, 0] == weights[:, 2]).all() and (weights[:, 1:].sum(axis=1) == 3).all()
    )


def test_without_test_set_noise_the_verdict_is_welchs():
    a, b = [0.70, 0.72, 0.715], [0.69, 0.70, 0.66, 0.68]
    ours, theirs = verdict(runs(a), runs(b, seed=1)), stats.ttest_ind(a, b, equal_var=False)
    assert ours.p == pytest.approx(theirs.pvalue)
    assert (ours.difference.low, ours.difference.high) == pytest.approx(theirs.confidence_interval())
    assert verdict(runs(a[::-1]), runs(b, seed=1)).p == pytest.approx(ours.p)  # seeds are not paired


def test_a_p_value_is_never_below_what_the_replicates_resolve():
    assert paired_test(np.full(1001, 0.5))[1] == 2 / 1001
    assert verdict(runs([0.9, 0.9001]), runs([0.1, 0.1001], seed=1)).p == 2 / 2001
    assert 40 * 2 / (enough_replicates(1000, 40) + 1) < 0.05


def test_holm_by_hand():
    assert holm([0.04, 0.01, 0.03, 0.6]) == pytest.approx([0.09, 0.04, 0.09, 0.6])


def test_verdicts_in_words():
    one = verdict(runs([0.8], 0.01), runs([0.7], 0.01, 1))
    assert one.sentence == "a is better than b. With one seed, this holds for this run only."
    assert (
        verdict(runs([0.8], 0.01, seeded=False), runs([0.7], 0.01, 1, seeded=False), "brier").sentence
        == "a is worse than b."
    )
    close = verdict(runs([0.70, 0.72, 0.71], 1e-4), runs([0.69, 0.71, 0.70], 1e-4, 1))
    assert close.verdict == "not distinguishable" and 8 <= close.seeds_needed <= 11
    assert "a larger test set might" in verdict(runs([0.71, 0.711], 0.02), runs([0.70, 0.701], 0.02, 1)).sentence


def test_a_rate_of_0_or_1_is_not_called_certain():
    weights, has_code = patient_weights(np.arange(30), 200, 0), np.arange(30) < 20
    exact = stats.binomtest(20, 20).proportion_ci().low
    for hits, bounds in ((has_code, (exact, 1)), (0 * has_code, (0, 1 - exact))):
        found = ratio_interval(weights, hits, has_code)
        assert (found.low, found.high) == pytest.approx(bounds)
    gold = has_code[:, None]
    perfect = runs_at(Scorer(gold, gold * 0.9), weights, 0.5, ["micro_f1", "micro_precision", "macro_recall"])
    for own in perfect.values():
        assert own.interval.low == pytest.approx(exact)
        assert summarise(Runs.of_seeds([own, own]), 30).low == pytest.approx(exact)
