"""Simulated test sets and models, whose truth is known. `python tests/simulation.py` prints the docs' tables."""

import argparse
from collections import Counter
from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd
from building import REAL_DATA
from scipy.special import expit
from sklearn.feature_extraction.text import TfidfVectorizer

from icdlab.evaluation.bootstrap import RISK
from icdlab.evaluation.claims import Claim
from icdlab.evaluation.comparisons import Runs, difference
from icdlab.evaluation.jackknife import Resamples
from icdlab.evaluation.judging import judge_claims
from icdlab.evaluation.measuring import Gold, LabelSubset, Predictions, System, evaluate
from icdlab.evaluation.metrics import Scorer, ratio
from icdlab.evaluation.operating import Claims, PrecisionBounds
from icdlab.evaluation.scope import Scope
from icdlab.evaluation.scores import Scores
from icdlab.evaluation.scoring import runs_at

COMMON = np.linspace(0.1, 0.4, 8)
LONG_TAIL = 0.3 / np.arange(1, 41) ** 1.3
LONGER_TAIL = 0.3 / np.arange(1, 121) ** 1.2
TWO_THIN = np.r_[np.linspace(0.05, 0.3, 22), 0.008, 0.004]
RATES = [f"{mean}_{rate}" for mean in ("macro", "micro") for rate in ("f1", "precision", "recall", "auc")]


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


@dataclass(frozen=True)
class Synthetic:
    rates: np.ndarray
    skill: float | np.ndarray = 3.0  # an array has one for each code
    caution: float = 0.0  # a cautious model has few false alarms
    patients: int = 250
    seeds: int = 1
    spread: float = 0.0  # of skill, between seeds
    gap: float = 0.3  # by which the second model's skill is lower
    silent: float = 0.0  # the share of gold codes of which the note says nothing

    def draw(self, random):
        """Each note's patient, the gold codes, and two models' scores by seed."""
        patient, gold, noise = sample(random, self.patients, self.rates)
        stated = gold & (random.random(gold.shape) >= self.silent) if self.silent else gold
        models = [
            [model(random, stated, noise - self.caution, skill, self.spread) for _ in range(self.seeds)]
            for skill in (self.skill, self.skill - self.gap)
        ]
        return patient, gold, models


@dataclass(frozen=True)
class Resampled:
    """Test sets drawn from a real corpus, which stands in for all notes."""

    table: str
    codes: int  # the commonest so many
    patients: int

    def draw(self, random):
        gold, *models = real_predictions(self.table, self.codes)
        notes = random.integers(len(gold), size=self.patients)
        return np.arange(self.patients), gold[notes], [[scores[notes]] for scores in models]


@cache
def real_predictions(table, codes):
    """Gold codes, and two ridge regressions' scores for each note from a fit without it."""
    path = REAL_DATA / table
    notes = (pd.read_json(path, lines=True) if ".jsonl" in table else pd.read_csv(path))[:3000]
    lists = [own.split(";") if isinstance(own, str) else own for own in notes.codes.fillna("")]
    labels = [code for code, _ in Counter(code for own in lists for code in own if code).most_common(codes)]
    gold, models = np.array([[label in own for label in labels] for own in lists]), []
    for options in ({"sublinear_tf": True}, {"binary": True, "max_features": 4000}):
        words = TfidfVectorizer(min_df=2, **options).fit_transform(notes.text)
        inverse = np.linalg.inv((words @ words.T).toarray() + 0.3 * np.eye(len(gold)))
        models.append(gold - inverse @ gold / np.diag(inverse)[:, None] + 0.25)  # assigned from 0.25 up
    return gold, *models


SCENARIOS: dict[str, Synthetic | Resampled] = {
    "common": Synthetic(COMMON),
    "long tail": Synthetic(LONG_TAIL),
    "longer tail": Synthetic(LONGER_TAIL, 4, 1.8),
    "two thin": Synthetic(TWO_THIN, 4, 0.5),
    "near perfect": Synthetic(TWO_THIN, 5.2, 1.2),
    "40 patients": Synthetic(COMMON, 4, 0.5, patients=40),
    "thin and hard": Synthetic(TWO_THIN, np.r_[[5.2] * 22, 3, 3], 1.2),
    "thin and missed": Synthetic(np.r_[np.linspace(0.05, 0.3, 20), [0.008] * 4], np.r_[[4.5] * 20, [1] * 4], 1.5),
    "OHSUMED": Resampled("ohsumed/ohsumed.csv.gz", 23, 200),
    "CANTEMIST": Resampled("cantemist/notes.csv.gz", 100, 250),
    # These played no part in choosing the method.
    "fading skill": Synthetic(0.25 / np.arange(1, 51), np.linspace(4.5, 2.5, 50), 1.2, patients=600),
    "weak": Synthetic(0.3 / np.arange(1, 21) ** 1.5, 1.5, 0.5, patients=120),
    "silent notes": Synthetic(TWO_THIN, 5.2, 1.2, silent=0.02),
    "MTSamples": Resampled("mtsamples/labelled.jsonl.gz", 50, 200),
    "3 seeds": Synthetic(TWO_THIN[10:], 4, 0.5, seeds=3, spread=0.1),
    "5 seeds": Synthetic(LONG_TAIL[::3], 4, 1.2, seeds=5, spread=0.1),
    "3 unlike seeds": Synthetic(COMMON[::2], patients=150, seeds=3, spread=0.4),
}


class Outcome(NamedTuple):
    coverage: float  # of the figure's mean over test sets
    width: float  # the mean, over the 3.92 standard deviations that the figure's true spread calls for
    of_all_notes: float  # coverage of the figure on 30,000 patients
    bias: float  # the mean over test sets, less that figure


def simulate(scenario, repeats, metrics=RATES, seed=2027):
    """By metric, the outcomes for the first model's figure and for its paired difference from the second."""
    random, found = np.random.default_rng(seed), []
    for repeat in range(repeats):
        first, second = measured(scenario, random, repeat, metrics)
        intervals = [(first[name].interval, difference(first[name], second[name]).interval()) for name in metrics]
        found.append([[(own.value, own.low, own.high) for own in pair] for pair in intervals])
    _, gold, models = replace(scenario, patients=30_000).draw(random)
    first, second = (np.mean([list(Scorer(gold, s).point(0.5, metrics).values()) for s in own], 0) for own in models)
    values, lows, highs = np.moveaxis(np.array(found, float), -1, 0)  # each is repeats x metrics x 2
    truths = np.nanmean(values, axis=0), np.column_stack([first, first - second])
    coverage, of_all_notes = (((lows <= truth) & (truth <= highs)).mean(axis=0) for truth in truths)
    width = ratio(np.nanmean(highs - lows, axis=0), 3.92 * np.nanstd(values, axis=0), np.nan)
    outcomes = np.stack([coverage, width, of_all_notes, truths[0] - truths[1]], axis=-1).tolist()
    return {name: (Outcome(*figure), Outcome(*gap)) for name, (figure, gap) in zip(metrics, outcomes, strict=True)}


def measured(scenario, random, repeat, metrics):
    """Two models' runs on one new test set, by metric."""
    patient, gold, models = scenario.draw(random)
    resamples = Resamples(patient, seed=repeat)
    by_seed = [[runs_at(Scorer(gold, scores), resamples, 0.5, metrics) for scores in seeds] for seeds in models]
    return [{name: Runs.of_seeds([seed[name] for seed in seeds]) for name in metrics} for seeds in by_seed]


def called_different(scenario, repeats, metrics=("macro_f1",), seed=2028):
    """By metric, the share of test sets with a verdict. With a gap of 0, all are false."""
    random, called = np.random.default_rng(seed), Counter()
    for repeat in range(repeats):
        first, second = measured(scenario, random, repeat, metrics)
        called.update({name: difference(first[name], second[name]).p < RISK for name in metrics})
    return {name: called[name] / repeats for name in metrics}


SKILL_LOST = {"best": 0.0, "twin": 0.0, "middle": 0.5, "worst": 1.0}
CLAIM_SCENARIOS = {
    "common, 1 seed": Synthetic(COMMON[::2]),
    "long tail, 1 seed": Synthetic(LONG_TAIL[::3]),
    "common, 3 seeds": Synthetic(COMMON[::2], seeds=3, spread=0.1),
    "common, 3 unlike seeds": Synthetic(COMMON[::2], seeds=3, spread=0.4),
    "long tail, 5 seeds": Synthetic(LONG_TAIL[::3], seeds=5, spread=0.1),
    "common, 1 of unlike seeds": Synthetic(COMMON[::2], spread=0.4),
}


def four_models(scenario, random):
    """Every code comes twice, so that the two halves of the labels are alike."""
    patient, gold, noise = sample(random, scenario.patients, np.tile(scenario.rates, 2))
    skills = {name: scenario.skill - lost for name, lost in SKILL_LOST.items()}
    seeds = range(scenario.seeds)
    return (
        patient,
        gold,
        {name: [model(random, gold, noise, own, scenario.spread) for _ in seeds] for name, own in skills.items()},
    )


def measure_models(patient, gold, models, metric="macro_f1"):
    """The two halves of the labels stand in for HEAD and TAIL."""
    codes = np.array([f"c{number}" for number in range(gold.shape[1])])
    halves = zip(("HEAD", "TAIL"), np.split(np.arange(len(codes)), 2), strict=True)
    return evaluate(
        Gold([codes[own].tolist() for own in gold], patient),
        {
            name: System([Predictions(Scores(codes.tolist(), own)) for own in seeds], [metric])
            for name, seeds in models.items()
        },
        Scope(labels=codes.tolist()),
        compared=[metric],
        replicates=100,
        subsets={f"{metric} {name}": LabelSubset(metric, own) for name, own in halves if metric.startswith("macro")},
    )


def claims_at_the_edge(scenario, random, repeats):
    """Four claims that are only just false, and two that are true. Other test sets give the true macro-F1s."""
    f1 = Counter()
    for _ in range(repeats):
        _, gold, models = four_models(replace(scenario, seeds=1), random)
        f1.update(
            {name: Scorer(gold, own).point(0.5, ["macro_f1"])["macro_f1"] / repeats for name, [own] in models.items()}
        )
    gap = f1["best"] - f1["worst"]
    closed = {"behind": "worst", "ahead": "best", "share": (f1["middle"] - f1["worst"]) / gap}
    kinds = {
        "better than": {"better_than": ["twin"]},
        "as good as": {"as_good_as": ["worst"], "margin": gap},
        "gains most": {"gains_most_over": "worst", "group": "TAIL"},
        "closes a gap": {"model": "middle", "closes_gap": closed},
        "true: better than": {"better_than": ["worst"]},
        "true: as good as": {"as_good_as": ["twin"], "margin": gap},
    }
    return [Claim(**{"statement": name, "model": "best", "metric": "macro_f1"} | own) for name, own in kinds.items()]


def called_supported(scenario, repeats, seed=2029):
    """The share of test sets that support each claim when it is judged alone, and any false one of the whole family."""
    random, called = np.random.default_rng(seed), Counter()
    claims = claims_at_the_edge(scenario, random, max(1000, 3 * repeats))
    for _ in range(repeats):
        measurement = measure_models(*four_models(scenario, random))
        called.update(
            {own.statement: int(judge_claims([own], measurement)[0].outcome == "supported") for own in claims}
        )
        called["any false one"] += any(own.outcome == "supported" for own in judge_claims(claims, measurement)[:4])
    return {name: count / repeats for name, count in called.items()}


def promises_kept(repeats, precision, patients=250):
    """The share of validation sets that break no promise on new notes, and the share that name one."""
    random = np.random.default_rng(2)
    _, new_gold, new_noise = sample(random, 40_000)
    new_scores, kept, promised = model(random, new_gold, new_noise), 0, 0
    for _ in range(repeats):
        patient, gold, noise = sample(random, patients)
        claims = Claims.of_codes(Scorer(gold, model(random, gold, noise)), patient, 0.005)
        threshold = PrecisionBounds.of(claims).threshold_for(precision)
        promised += threshold is not None
        kept += threshold is None or new_gold[new_scores > threshold].mean() >= precision
    return kept / repeats, promised / repeats


def show(title, header, rows):
    print(f"\n| {' | '.join([title, *header])} |\n{'|---' * (1 + len(header))}|")
    for name, cells in rows:
        print(f"| {' | '.join([name, *cells])} |", flush=True)


def show_intervals(names, repeats, seed):
    metrics = [*RATES, "precision_at_5", "map"]
    results = {name: simulate(SCENARIOS[name], repeats, metrics, seed) for name in names}

    def table(title, side, cell, columns, rows):
        show(title, columns, [(name, [cell(results[name][key][side]) for key in columns]) for name in rows])

    for side, title in enumerate(("Figure", "Difference")):
        table(title, side, lambda own: f"{100 * own.coverage:.1f} / {own.width:.2f}", metrics, names)
    one_seed = [name for name in names if getattr(SCENARIOS[name], "seeds", 1) == 1]  # or that figure varies too
    table("All notes", 0, lambda own: f"{100 * own.of_all_notes:.0f} ({own.bias:+.3f})", RATES, one_seed)


def show_claims(repeats, seed):
    results = {name: called_supported(own, repeats, seed) for name, own in CLAIM_SCENARIOS.items()}
    rows = [(name, [f"{share:.1%}" for share in own.values()]) for name, own in results.items()]
    show("Called supported", list(next(iter(results.values()))), rows)


def show_verdicts(repeats, seed):
    def shares(scenario, metrics):
        return [f"{share:.1%}" for share in called_different(replace(scenario, gap=0), repeats, metrics, seed).values()]

    names, spreads = ("common", "long tail", "near perfect", "40 patients"), (0, 0.1, 0.4)
    show("False verdicts", RATES, ((name, shares(SCENARIOS[name], RATES)) for name in names))
    rows = (
        (f"{seeds} seeds", [shares(Synthetic(COMMON, 3, 0, 150, seeds, own), ["macro_f1"])[0] for own in spreads])
        for seeds in (2, 3, 10)
    )
    show("False verdicts, by spread", list(map(str, spreads)), rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("tables", nargs="*", default=["intervals", "verdicts", "claims", "promises"])
    parser.add_argument("--scenario", action="append", choices=SCENARIOS)
    parser.add_argument("--repeats", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=2027)
    given = parser.parse_args()
    if "intervals" in given.tables:
        real = {name: own for name, own in SCENARIOS.items() if isinstance(own, Resampled)}
        if missing := [name for name, own in real.items() if not (REAL_DATA / own.table).exists()]:
            print(f"{REAL_DATA} lacks the corpora for {', '.join(missing)}; ICDLAB_TEST_DATA names that folder.")
        show_intervals([name for name in given.scenario or SCENARIOS if name not in missing], given.repeats, given.seed)
    if "verdicts" in given.tables:
        show_verdicts(given.repeats, given.seed + 1)
    if "claims" in given.tables:
        show_claims(given.repeats, given.seed + 2)
    for precision in (0.8, 0.9, 0.95) if "promises" in given.tables else ():
        print(f"precision {precision}, kept and promised:", promises_kept(given.repeats, precision))
