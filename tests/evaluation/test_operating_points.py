"""What becomes of an operating point on other notes, and how that is said."""

import numpy as np
import pytest

from icdlab.evaluation.measuring import Gold, Predictions, System, evaluate
from icdlab.evaluation.metrics import Scorer
from icdlab.evaluation.reliance import Reliance
from icdlab.evaluation.scope import Scope
from icdlab.evaluation.scores import Scores
from icdlab.report.deployment import broken_promises, operating_points, promises_in_brief

NOTES = 100


def deployed(right, probability=0.999):
    """A faultless model assigns its one label to every note. Half of the notes also have a code that is no label."""
    validation = Scorer(np.ones((2000, 1)), np.linspace(0.9, 0.99, 2000)[:, None])
    reliance = Reliance.fit(validation, np.arange(2000), 0.5)
    gold = [["I10"] * (note < right) + ["R05"] * (note % 2) for note in range(NOTES)]
    scores = Scores(["I10"], np.full((NOTES, 1), probability))
    system = System([Predictions(scores, reliance=reliance, precision=0.85)], ["micro_f1"])
    measurement = evaluate(Gold(gold, np.arange(NOTES)), {"m": system}, Scope(labels=["I10"]))
    return {"m": measurement.seeds["m"][0].deployment}


def test_each_outcome_is_said_and_unscored_gold_codes_count():
    models = deployed(right=88)
    table = operating_points(models)
    assert [(row[3], row[1]) for row in table.rows] == [
        ("0.8", "held"),
        ("0.85", "held"),
        ("0.9", "fell short, within chance"),
        ("0.95", "did not hold"),
        ("0.99", "did not hold"),
    ]
    point = models["m"].operating_points[1]
    assert point.codes.share.value == pytest.approx(88 / 138)
    assert (point.notes.precision.value, point.notes.complete.value) == pytest.approx((0.88, 0.44))
    assert len(broken_promises(models)) == 4  # for codes and for whole notes
    brief = " ".join(promises_in_brief(models))
    assert "4 held; 2 fell short, within chance; 4 did not hold" in brief and "0.85 held" in brief
    assert "0.9 fell short" in brief and "88 of all 138 gold codes" in brief


def test_a_point_that_passes_nothing_has_not_held():
    brief = promises_in_brief(deployed(right=88, probability=0.001))
    assert "m: the operating point for a precision of 0.85 passed nothing." in brief
