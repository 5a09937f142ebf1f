"""The ellipses around groups hold new samples as often as they say."""

import numpy as np
import pytest

from workbench.views.regions import prediction_ellipse


@pytest.mark.parametrize("count", [5, 12, 100])
def test_a_new_sample_falls_inside_95_times_in_100(count):
    draws = np.random.default_rng(0).normal(size=(3000, count + 1, 2)) @ [[3, 1], [0, 0.2]]
    inside = 0
    for draw in draws:
        centre, shape = prediction_ellipse(draw[1:])
        inside += (draw[0] - centre) @ np.linalg.solve(shape, draw[0] - centre) <= 1
    assert inside / len(draws) == pytest.approx(0.95, abs=0.012)
