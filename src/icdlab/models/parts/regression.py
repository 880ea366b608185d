"""The logistic regression that `tfidf` and `ledger` fit, on sparse features."""

import numpy as np
from scipy.sparse import csr_array, hstack

LARGEST_GRADIENT = 0.001  # of the summed loss, at which a fit ends


def logistic_regression(
    features: csr_array,
    is_positive: np.ndarray,
    penalty: float,
    row_weights: np.ndarray | None = None,
    intercept_scale: float = 1.0,
) -> tuple[np.ndarray, float]:
    """The coefficients and the intercept that minimise the summed loss plus `penalty` / 2 times their squares.

    The intercept is the coefficient of a constant feature, `intercept_scale`. A larger one is penalised less.
    """
    from sklearn import config_context
    from sklearn.linear_model import LogisticRegression

    constant = csr_array(np.full((len(is_positive), 1), intercept_scale))
    rows = len(is_positive) if row_weights is None else row_weights.sum()
    model = LogisticRegression(alpha=penalty, solver="newton-cg", fit_intercept=False, tol=LARGEST_GRADIENT / rows)
    with config_context(assume_finite=True, skip_parameter_validation=True):  # a study fits thousands
        [fitted] = model.fit(hstack([features, constant], format="csr"), is_positive, row_weights).coef_
    return fitted[:-1], float(fitted[-1] * intercept_scale)
