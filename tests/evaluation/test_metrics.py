import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from sklearn import metrics as sk

from icdlab.evaluation.metrics import METRICS, Scorer
from icdlab.evaluation.scores import ABSENT
from icdlab.evaluation.thresholds import GRID, tune_threshold


@st.composite
def tasks(draw):
    """Few distinct probabilities, so ties abound; and empty codes and notes."""
    shape = (draw(st.integers(1, 12)), draw(st.integers(2, 18)))
    levels = st.sampled_from([0.0, 0.05, 0.25, 0.5, 0.55, 0.9, 1.0])
    return draw(arrays(bool, shape)), draw(arrays(float, shape, elements=levels))


def same(ours, theirs):
    assert ours == pytest.approx(theirs, abs=1e-9, nan_ok=True)


@given(tasks())
def test_rates_agree_with_scikit_learn(task):
    gold, scores = task
    ours = Scorer(gold, scores).point()
    for mean in ("macro", "micro"):
        theirs = sk.precision_recall_fscore_support(gold, scores > 0.5, average=mean, zero_division=0)
        same([ours[f"{mean}_{rate}"] for rate in ("precision", "recall", "f1")], theirs[:3])
    each, present = sk.f1_score(gold, scores > 0.5, average=None, zero_division=0), gold.any(axis=0)
    same(Scorer(gold, scores).per_code(0.5)["f1"], each)
    same(ours["macro_f1_present"], each[present].mean() if present.any() else np.nan)
    p, r = ours["macro_precision"], ours["macro_recall"]
    same(ours["macro_f1_harmonic"], 2 * p * r / (p + r) if p + r else 0)
    same(ours["brier"], sk.mean_squared_error(gold.astype(float), scores))


@given(tasks())
def test_aucs_and_map_agree_with_scikit_learn(task):
    gold, scores = task
    ours = Scorer(gold, scores).point()
    aucs = [sk.roc_auc_score(g, s) for g, s in zip(gold.T, scores.T, strict=True) if 0 < g.mean() < 1]
    same(ours["macro_auc"], np.mean(aucs) if aucs else np.nan)
    same(ours["micro_auc"], sk.roc_auc_score(gold.ravel(), scores.ravel()) if 0 < gold.mean() < 1 else np.nan)
    precisions = [sk.average_precision_score(g, s) for g, s in zip(gold, scores, strict=True) if g.any()]
    same(ours["map"], np.mean(precisions) if precisions else np.nan)


@given(tasks())
def test_the_lowest_rank_is_the_auc_of_the_lowest_positive(task):
    def lowest(gold, scores):
        if gold.all() or not gold.any():
            return np.nan
        return sk.roc_auc_score([1] + [0] * (~gold).sum(), [scores[gold].min(), *scores[~gold]])

    gold, scores = task
    same(Scorer(gold, scores).lowest_rank(pooled=False), list(map(lowest, gold.T, scores.T, strict=True)))
    same(Scorer(gold, scores).lowest_rank(pooled=True), [lowest(gold.ravel(), scores.ravel())])


@given(tasks())
def test_tied_codes_share_the_places_at_a_cut_off(task):
    gold, scores = task
    ours, coded = Scorer(gold, scores).point(), gold.any(axis=1)

    def found(g, s, k):
        return sum(g[s == level].mean() for level in np.sort(s)[::-1][:k])

    for k in (5, 8, 15):
        hits = np.array([found(g, s, k) for g, s in zip(gold, scores, strict=True)])
        same(ours[f"precision_at_{k}"], hits.mean() / k)
        same(ours[f"recall_at_{k}"], (hits[coded] / gold.sum(axis=1)[coded]).mean() if coded.any() else np.nan)
    ksi = [found(g, s, max(10, g.sum())) / g.sum() for g, s in zip(gold[coded], scores[coded], strict=True)]
    same(ours["ksi_top10_recall"], np.mean(ksi) if ksi else np.nan)


@given(tasks(), st.data())
def test_a_weight_is_a_repeated_note(task, data):
    gold, scores = task
    weights = data.draw(arrays(int, len(gold), elements=st.integers(0, 3)).filter(np.any))
    weighted = Scorer(gold, scores).compute(weights[None].astype(float), 0.3, METRICS)
    repeated = Scorer(gold.repeat(weights, axis=0), scores.repeat(weights, axis=0)).point(0.3)
    same({name: value[0] for name, value in weighted.items()}, repeated)


def test_calibration_agrees_with_scikit_learn():
    from sklearn.calibration import calibration_curve

    random = np.random.default_rng(0)
    scores = random.random((200, 7))
    gold = random.random(scores.shape) < scores**2
    observed, stated = calibration_curve(gold.ravel(), scores.ravel(), n_bins=10, strategy="uniform")
    cells = np.histogram(scores, 10, (0, 1))[0]
    same(Scorer(gold, scores).point()["calibration_error"], np.abs(observed - stated) @ cells / cells.sum())


def test_a_gold_code_that_cannot_be_emitted_is_a_miss():
    ours = Scorer(np.array([[1, 0, 1]]), np.array([[0.9, 0.1, ABSENT]]), labels=2).point()
    assert (ours["micro_recall"], ours["map"], ours["recall_at_5"], ours["macro_f1_present"]) == (0.5, 0.5, 0.5, 1)


@given(tasks())
def test_the_tuned_threshold_is_the_best_on_the_grid(task):
    gold, scores = task
    scorer = Scorer(gold, scores)
    best = max(scorer.point(threshold, ["micro_f1"])["micro_f1"] for threshold in GRID[::5])
    assert scorer.point(tune_threshold(gold, scores), ["micro_f1"])["micro_f1"] >= best
