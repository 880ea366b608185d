"""What a verdict says besides who won."""

import numpy as np
import pytest
from scipy.special import expit

from icdlab.evaluation.measuring import Gold, Predictions, System, evaluate
from icdlab.evaluation.scope import Scope
from icdlab.evaluation.scores import Scores
from icdlab.evaluation.scoring import ALL_METRICS
from icdlab.evaluation.thresholds import tune_threshold

CODES = list("abcdefgh")
UNLEARNED, THRESHOLD = "no better than prevalence", "rests on the threshold"


def verdict(metric, first, second, seed=0):
    """A model is how far gold codes stand out from its noise, and its bias."""
    random = np.random.default_rng(seed)
    val, test = random.random((2, 400, len(CODES))) < np.linspace(0.1, 0.45, len(CODES))

    def system(skill, bias):
        on_val, on_test = (expit(skill * (own - 0.5) + bias + random.normal(size=own.shape)) for own in (val, test))
        return System([Predictions(Scores(CODES, on_test), tuned=tune_threshold(val, on_val))], ALL_METRICS, False)

    gold = Gold([list(np.array(CODES)[own]) for own in test], np.arange(len(test)))
    systems = {"first": system(*first), "second": system(*second)}
    measurement = evaluate(gold, systems, Scope(labels=CODES), compared=[metric], replicates=200)
    return measurement.against_others("first", metric)[0]


def kinds(found):
    return [caveat.kind for caveat in found.caveats]


@pytest.mark.parametrize("metric", ["macro_f1", "micro_f1", "micro_recall"])
@pytest.mark.parametrize("seed", range(3))
def test_between_two_guessers_the_bolder_wins_and_the_verdict_says_why(metric, seed):
    found = verdict(metric, (0, -0.3), (0, -1.5), seed)
    assert found.verdict == "better" and kinds(found) == [UNLEARNED, THRESHOLD] and found.is_hollow
    assert "first is no better than the prevalence baseline" in found.sentence and THRESHOLD in found.sentence
    assert found.in_brief == f"better ({UNLEARNED}; {THRESHOLD})"


def test_it_is_the_winner_that_is_doubted_whichever_comes_first():
    found = verdict("macro_f1", (0, -1.5), (0, -0.3))
    assert found.verdict == "worse" and {caveat.system for caveat in found.caveats} == {"second"}


def test_equally_skilled_models_differ_by_their_thresholds_alone():
    found = verdict("macro_f1", (3, 0), (3, -2))
    assert found.verdict == "better" and kinds(found) == [THRESHOLD] and "tuned on validation" in found.sentence


def test_a_guesser_that_beats_one_that_is_wrong_on_purpose_has_learned_nothing():
    assert kinds(verdict("macro_auc", (0, 0), (-1, 0))) == kinds(verdict("map", (0, 0), (-1, 0))) == [UNLEARNED]


@pytest.mark.parametrize("metric", ["macro_f1", "micro_f1_tuned", "micro_precision", "exact_match", "map", "brier"])
def test_a_real_lead_has_no_caveat(metric):
    found = verdict(metric, (4, 0), (2, 0))
    assert (found.sentence, found.caveats) == ("first is better than second.", [])
