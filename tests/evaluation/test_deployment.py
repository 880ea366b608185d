"""Intervals on a long tail, operating points, calibration and groups."""

import numpy as np
import pytest
from simulation import promises_kept

from icdlab.evaluation.calibration import Calibration
from icdlab.evaluation.groups import measure_groups
from icdlab.evaluation.jackknife import Resamples
from icdlab.evaluation.metrics import Scorer
from icdlab.evaluation.operating import Claims, PrecisionBounds


def test_a_promised_precision_holds_on_new_notes():
    kept, promised = promises_kept(100, 0.9)
    assert kept >= 0.95 and promised >= 0.5


def test_copies_of_a_patients_note_prove_no_more_than_one():
    gold, scores = np.ones((300, 1), bool), np.linspace(0.6, 0.9, 300)[:, None]
    alone, copied = (Claims.of_codes(Scorer(gold, scores), own, 0) for own in (np.arange(300), np.arange(300) % 10))
    assert (
        PrecisionBounds.of(alone).threshold_for(0.95) is not None
        and PrecisionBounds.of(copied).threshold_for(0.95) is None
    )


def test_a_calibrated_probability_means_what_it_says_on_new_notes():
    random = np.random.default_rng(0)
    truth = random.beta(0.3, 1, (8000, 20))
    gold, overconfident = random.random(truth.shape) < truth, truth**0.3
    calibrated = Calibration.fit(gold[:4000], overconfident[:4000]).of(overconfident[4000:])
    assert gold[4000:][np.abs(overconfident[4000:] - 0.9) < 0.03].mean() < 0.75
    assert gold[4000:][np.abs(calibrated - 0.9) < 0.03].mean() == pytest.approx(0.9, abs=0.02)


def test_groups_have_their_gap_and_small_ones_are_not_even_named():
    wards = np.array(["East"] * 50 + ["east "] * 10 + ["West"] * 60 + ["Dr. Rare's"] * 5)
    scores = np.where((wards == "West") & (np.arange(125) % 2 == 0), 0.1, 0.9)[:, None]
    patients, columns = np.arange(125), {"ward": wards.tolist(), "age": list(map(str, range(125)))}
    ward, age = measure_groups(Scorer(np.ones((125, 1)), scores), Resamples(patients), 0.5, columns)
    assert [(own.name, own.notes, own.rates["micro_recall"].value) for own in ward.groups] == [
        ("East", 60, 1),
        ("West", 60, 0.5),
    ]
    assert ward.hidden == 1 and ward.groups[1].gap.high < 0 and ward.groups[1].gap.value == pytest.approx(2 / 3 - 1)
    assert len(age.groups) == 4
