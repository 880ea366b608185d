"""Simulated test sets and models, whose truth is known."""

import numpy as np
from scipy.special import expit

from icdlab.evaluation.bootstrap import patient_weights, rate_interval
from icdlab.evaluation.comparisons import Runs, compare
from icdlab.evaluation.metrics import Scorer

COMMON = np.linspace(0.1, 0.4, 8)
LONG_TAIL = 0.3 / np.arange(1, 41) ** 1.3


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


def coverage(repeats, metrics, rates=COMMON):
    random = np.random.default_rng(0)
    _, gold, noise = sample(random, 60_000, rates)
    truth, covered = Scorer(gold, model(random, gold, noise)).point(names=metrics), dict.fromkeys(metrics, 0)
    for repeat in range(repeats):
        patient, gold, noise = sample(random, 250, rates)
        values = Scorer(gold, model(random, gold, noise)).compute(patient_weights(patient, 300, repeat), 0.5, metrics)
        for name in metrics:
            bounds = rate_interval(values[name])
            covered[name] += bounds.low <= truth[name] <= bounds.high
    return {name: count / repeats for name, count in covered.items()}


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
    for seeds in (2, 3, 10):
        print(
            f"equal models called different, {seeds} seeds:",
            {s: called_different(1000, seeds, s) for s in (0, 0.1, 0.4)},
        )
