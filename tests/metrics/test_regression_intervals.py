"""The confidence intervals of the regression metrics."""

import numpy as np
import pytest

from fuzzysel.metrics.regression import R2


@pytest.mark.parametrize(("n_splits", "t_quantile"), [(2, 4.3027), (5, 2.7764), (30, 2.2622)])
def test_r2_interval_has_two_to_nine_degrees_of_freedom(n_splits, t_quantile):
    factor = np.exp(t_quantile * 0.06 / 0.4)
    expected = (1 - 0.4 * factor, 1 - 0.4 / factor)
    assert R2().compute_interval(0.6, 0.06**2, n_splits, n_trials=100) == pytest.approx(expected, abs=1e-4)
