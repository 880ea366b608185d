from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import stats
from simulation import COMMON, SCENARIOS, TWO_THIN, Synthetic, called_different, simulate

from icdlab.evaluation.bootstrap import paired_test, patient_weights
from icdlab.evaluation.comparisons import Pair, Runs, correct, enough_replicates, holm, summarise
from icdlab.evaluation.jackknife import GROUPS, Estimate, Resamples
from icdlab.evaluation.metrics import METRICS, Scorer
from icdlab.evaluation.reach import Reach, metric_reach
from icdlab.evaluation.scoring import runs_at, runs_over


def runs(values, error=1e-9, seed=0, **options):
    """Of seeds with these values, on a test set that gives them this standard error."""
    noise = np.random.default_rng(seed).normal(size=2000)
    left_out = np.r_[0, error * noise[:GROUPS] / GROUPS**0.5]
    return Runs(np.array(values)[:, None] + left_out, bootstrap=np.mean(values) + np.r_[0, error * noise], **options)


def verdict(first, second, metric="macro_f1"):
    return correct([Pair("a", first, "b", second)], metric)[0]


def test_intervals_cover_about_95_percent_on_well_supported_codes():
    outcomes = simulate(SCENARIOS["common"], 300, ["macro_f1", "micro_f1", "macro_auc", "map"])
    for figure, _ in outcomes.values():
        assert 0.91 <= figure.coverage <= 0.985 and 0.91 <= figure.of_all_notes <= 0.985


@pytest.mark.parametrize("name", ["long tail", "near perfect", "longer tail"])
def test_macro_intervals_hold_on_thin_codes_and_are_not_much_too_wide(name):
    """The bounds allow for the chance in so few test sets."""
    metrics = ["macro_f1", "macro_recall"] + ["macro_auc"] * (name != "longer tail")
    for outcomes in simulate(SCENARIOS[name], 150, metrics).values():
        assert all(own.coverage >= 0.92 and own.width <= 1.5 for own in outcomes)


def test_two_thin_codes_of_24_widen_an_interval_by_less_than_their_share():
    random = np.random.default_rng(0)
    for _ in range(20):
        patient, gold, [[scores], _] = SCENARIOS["near perfect"].draw(random)
        found = runs_at(Scorer(gold, scores), Resamples(patient), 0.5, ["macro_f1", "macro_auc"])
        f1, auc = (own.interval for own in found.values())
        assert max(f1.high - f1.value, f1.value - f1.low) < 2 / len(TWO_THIN) + 0.02
        assert auc.value > 0.99 and auc.high - auc.low < 0.025


def test_the_auc_of_two_thin_codes_allows_for_the_errors_that_other_codes_show():
    """Most samples of the two lack a note that is silent on its code, and so look perfect."""
    scenario, random, found = Synthetic(np.r_[COMMON, 0.02, 0.03], 5.2, silent=0.04), np.random.default_rng(0), []
    for _ in range(100):
        patient, gold, [[scores], _] = scenario.draw(random)
        found.append(runs_over(Scorer(gold, scores), Resamples(patient), 0.5, "macro_auc", np.array([8, 9])).interval)
    values, lows, highs = np.array([(own.value, own.low, own.high) for own in found]).T
    assert ((lows <= values.mean()) & (values.mean() <= highs)).mean() >= 0.93


@pytest.mark.parametrize("seeds", [3, 10])
@pytest.mark.parametrize("spread", [0, 0.4])
def test_equal_models_are_seldom_called_different(seeds, spread):
    scenario = Synthetic(COMMON, patients=150, seeds=seeds, spread=spread, gap=0)
    assert called_different(scenario, 250)["macro_f1"] <= 0.075


def test_equal_models_are_seldom_called_different_on_a_long_tail():
    assert (
        max(called_different(replace(SCENARIOS["longer tail"], gap=0), 150, ["macro_f1", "macro_recall"]).values())
        <= 0.075
    )


def test_a_real_gap_is_found():
    assert called_different(Synthetic(COMMON, patients=150, seeds=3, spread=0.05, gap=0.6), 40)["macro_f1"] > 0.9


def test_a_patients_notes_are_drawn_together():
    weights = patient_weights(np.array(["b", "a", "b", "c"]), 200, 0)
    assert (
        (weights[0] == 1).all() and (weights[:, 0] == weights[:, 2]).all() and (weights[:, 1:].sum(axis=1) == 3).all()
    )


@pytest.mark.parametrize("patients", [3, 5 * GROUPS + 7])
def test_each_patient_is_left_out_once_with_all_their_notes(patients):
    whole, *rows = Resamples(np.tile(np.arange(patients), 2)).jackknife
    first_notes, second_notes = np.split(np.array(rows), 2, axis=1)
    assert whole.all() and len(rows) == min(patients, GROUPS)
    assert (first_notes == second_notes).all() and ((1 - first_notes).sum(axis=0) == 1).all()


def test_the_interval_of_a_mean_is_students():
    values = np.random.default_rng(0).normal(size=30)
    ours = Resamples(np.arange(30)).mean(values)
    assert (ours.low, ours.high) == pytest.approx(stats.ttest_1samp(values, 0).confidence_interval())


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


def test_the_papers_bootstrap_stands_beside_the_verdict():
    first, second = runs([0.8], 0.01), runs([0.7], 0.01, 1)
    theirs, drawn = verdict(first, second).paired_bootstrap, (first.bootstrap - second.bootstrap)[1:]
    assert [theirs.low, theirs.high] == pytest.approx(np.percentile(drawn, [2.5, 97.5]))


@pytest.mark.parametrize(
    ("patients", "expected"), [(1, "not distinguishable"), (5, "not distinguishable"), (6, "better")]
)
def test_a_handful_of_patients_give_no_verdict(patients, expected):
    gold, resamples = np.ones((patients, 1), bool), Resamples(np.arange(patients))
    right, wrong = (runs_at(Scorer(gold, gold * p), resamples, 0.5, ["micro_f1"], ["micro_f1"]) for p in (0.9, 0.1))
    found = verdict(right["micro_f1"], wrong["micro_f1"])
    assert found.verdict == expected and (found.difference.low > 0) == (expected == "better")


def test_holm_by_hand():
    assert holm([0.04, 0.01, 0.03, 0.6]) == pytest.approx([0.09, 0.04, 0.09, 0.6])


def test_a_difference_leaves_out_0_just_when_there_is_a_verdict():
    random, held_back = np.random.default_rng(0), 0
    for _ in range(60):
        models = {
            name: runs(random.normal(0.5 + random.normal(0, 0.03), 0.005, seeds), 0.01, seed, reach=Reach(*reach))
            for seed, (name, seeds, reach) in enumerate(
                zip("abcde", (1, 1, 3, 3, 2), random.random((5, 2)) / 20, strict=True)
            )
        }
        for pair in correct([Pair("a", models["a"], name, models[name]) for name in "bcde"], "macro_f1"):
            assert (pair.difference.low > 0) == (pair.verdict == "better")
            assert (pair.difference.high < 0) == (pair.verdict == "worse")
            held_back += pair.p < 0.05 <= pair.p_holm
    assert held_back  # by Holm's correction alone


def test_an_interval_at_the_risk_of_its_p_value_ends_at_0():
    estimate = Estimate.of(runs([0.03], 0.01).mean, Reach(0.02, 0.05))
    assert estimate.interval(estimate.p).low == pytest.approx(0, abs=1e-9)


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
    resamples, has_code = Resamples(np.arange(30)), np.arange(30) < 20
    exact = stats.binomtest(20, 20).proportion_ci().low
    for hits, bounds in ((has_code, (exact, 1)), (0 * has_code, (0, 1 - exact))):
        found = resamples.rate(hits, has_code)
        assert (found.low, found.high) == pytest.approx(bounds)
    gold = has_code[:, None]
    perfect = runs_at(Scorer(gold, gold * 0.9), resamples, 0.5, ["micro_f1", "micro_precision", "macro_recall"])
    for own in perfect.values():
        assert own.interval.low == pytest.approx(exact)
        assert summarise(Runs.of_seeds([own, own])).low == pytest.approx(exact)
    assert 0.9 < runs_at(Scorer(gold, gold * 0.9), resamples, 0.5, ["macro_auc"])["macro_auc"].interval.low < 0.96


def test_copies_of_a_note_do_not_narrow_an_interval():
    _, gold, [[scores], _] = Synthetic(TWO_THIN, 5.2, 1.2, patients=60).draw(np.random.default_rng(0))
    once, thrice = (
        runs_at(Scorer(gold.repeat(n, 0), scores.repeat(n, 0)), Resamples(np.arange(len(gold)).repeat(n)), 0.5, METRICS)
        for n in (1, 3)
    )
    for name in METRICS:
        assert thrice[name].interval.as_json() == pytest.approx(once[name].interval.as_json())


@pytest.mark.parametrize("patients", [3, 10, 50, 200])
def test_a_plain_proportion_is_covered_whatever_it_is(patients):
    resamples, counts, truths = Resamples(np.arange(patients)), np.arange(patients + 1), np.linspace(0.001, 0.999, 999)
    found = [resamples.rate(np.arange(patients) < count, np.ones(patients)) for count in counts]
    covers = np.array([(own.low <= truths) & (truths <= own.high) for own in found])
    assert (stats.binom.pmf(counts[:, None], patients, truths) * covers).sum(axis=0).min() >= 0.94


def test_the_reach_of_a_macro_average_by_hand():
    """One code has 9 notes and one has 1, all found. A third has none."""
    gold = np.arange(10)[:, None] < [9, 1, 0]
    down, up = metric_reach(Scorer(gold, gold * 0.9), 0.5, "macro_recall", 2 / 3, notes_per_patient=1)
    assert down == pytest.approx((2 / 3 + 1 / 10) / 3)  # two misses of the second code, and one of the first
    assert up == pytest.approx(1 / 3)  # a hit of the third


@given(st.integers(2, 12), st.integers(1, 6), st.data())
def test_any_interval_holds_its_figure_and_stays_between_0_and_1(notes, codes, data):
    gold = data.draw(arrays(bool, (notes, codes)))
    scores = data.draw(arrays(float, (notes, codes), elements=st.sampled_from([0.0, 0.3, 0.6, 1.0])))
    resamples = Resamples(data.draw(arrays(int, notes, elements=st.integers(0, 8))))
    for own in runs_at(Scorer(gold, scores), resamples, 0.5, METRICS).values():
        found = own.interval
        assert found.low is None or 0 <= found.low <= found.value + 1e-12 <= found.high + 2e-12 <= 1 + 2e-12
