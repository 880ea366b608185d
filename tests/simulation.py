"""Simulated test sets and models, whose truth is known."""

import numpy as np
from scipy.special import expit

from icdlab.evaluation.bootstrap import patient_weights
from icdlab.evaluation.comparisons import Runs, compare
from icdlab.evaluation.metrics import Scorer
from icdlab.evaluation.operating import Claims, Ladder
from icdlab.evaluation.scoring import runs_at

COMMON = np.linspace(0.1, 0.4, 8)
LONG_TAIL = 0.3 / np.arange(1, 41) ** 1.3
LONGER_TAIL = 0.3 / np.arange(1, 121) ** 1.2


def sample(random, patients, rates=COMMON):
    """A patient's notes share their codes and most of their difficulty."""
    patient = np.repeat(np.arange(patients), random.integers(1, 4, patients))
    gold = (random.random((patients, len(rates))) < rates)[patient]
    noise = random.normal(size=(patients, len(rates)))[patient] + 0.5 * random.normal(size=gold.shape)
    return patient, gold, noise


def model(random, gold, noise, skill=3.0, spread=0.0):
    """A seed has a skill of its own, and errors of its own on each note."""
    own = skill + spread * random.normal()
    return expit(own * gold - 2 + noise + 0.4 * random.normal(size=gold.shape))


def coverage(repeats, metrics, rates=COMMON, skill=3.0, caution=0.0):
    """A cautious model has few false alarms."""
    random = np.random.default_rng(0)

    def test_set(patients):
        patient, gold, noise = sample(random, patients, rates)
        return patient, Scorer(gold, model(random, gold, noise - caution, skill))

    truth, covered = test_set(60_000)[1].point(names=metrics), dict.fromkeys(metrics, 0)
    for repeat in range(repeats):
        patient, scorer = test_set(250)
        for name, runs in runs_at(scorer, patient_weights(patient, 1000, repeat), 0.5, metrics).items():
            covered[name] += runs.interval.low <= truth[name] <= runs.interval.high
    return {name: count / repeats for name, count in covered.items()}


def promises_kept(repeats, precision, patients=250):
    """The share of validation sets that break no promise on new notes, and the share that name one."""
    random = np.random.default_rng(2)
    _, new_gold, new_noise = sample(random, 40_000)
    new_scores, kept, promised = model(random, new_gold, new_noise), 0, 0
    for _ in range(repeats):
        patient, gold, noise = sample(random, patients)
        claims = Claims.of_codes(Scorer(gold, model(random, gold, noise)), patient, 0.005)
        threshold = Ladder.of(claims).threshold_for(precision)
        promised += threshold is not None
        kept += threshold is None or new_gold[new_scores > threshold].mean() >= precision
    return kept / repeats, promised / repeats


def called_different(repeats, seeds, spread, gap=0.0):
    random, called = np.random.default_rng(1), 0
    for repeat in range(repeats):
        patient, gold, noise = sample(random, 150)
        weights = patient_weights(patient, 100, repeat)

        def runs(skill, gold=gold, noise=noise, weights=weights):
            scorers = (Scorer(gold, model(random, gold, noise, skill, spread)) for _ in range(seeds))
            return Runs(np.array([scorer.compute(weights, 0.5, ["macro_f1"])["macro_f1"] for scorer in scorers]))

        called += compare({"a": runs(3 + gap), "b": runs(3)}, "a", "macro_f1", 150)[0].verdict != "not distinguishable"
    return called / repeats


if __name__ == "__main__":
    names = ["macro_f1", "micro_f1", "macro_auc", "micro_auc", "precision_at_5", "map"]
    print("coverage, common codes:", coverage(1000, names))
    print("coverage, long tail:", coverage(1000, names, LONG_TAIL))
    print("coverage, longer tail, cautious model:", coverage(1000, names, LONGER_TAIL, skill=4, caution=1.8))
    for precision in (0.8, 0.9, 0.95):
        print(f"precision {precision}, kept and promised:", promises_kept(1000, precision))
    for seeds in (2, 3, 10):
        print(
            f"equal models called different, {seeds} seeds:",
            {s: called_different(1000, seeds, s) for s in (0, 0.1, 0.4)},
        )
