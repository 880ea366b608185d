import numpy as np
import pytest
from scipy.sparse import random_array
from scipy.special import expit

from icdlab.models.parts.regression import logistic_regression


@pytest.mark.parametrize(("penalty", "scale", "weighted"), [(0.01, 1, True), (2, 10, False)])
def test_the_gradient_of_the_stated_loss_vanishes(penalty, scale, weighted):
    random = np.random.default_rng(0)
    features, gold = random_array((200, 500), density=0.05, format="csr", rng=random), random.random(200) < 0.1
    weights = random.integers(1, 50, 200).astype(float) if weighted else None
    coefficients, intercept = logistic_regression(features, gold, penalty, weights, scale)
    errors = (expit(features @ coefficients + intercept) - gold) * (weights if weighted else 1)
    assert np.abs(errors @ features + penalty * coefficients).max() < 0.002
    assert abs(errors.sum() * scale + penalty * intercept / scale) < 0.002
