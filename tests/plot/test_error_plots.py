import numpy as np
import pytest
from numpy.testing import assert_allclose

import workbench as wb
from workbench.plot.drawing.style import png

X = np.exp(np.random.default_rng(0).normal(size=(12, 3)))
FIGURES = ["sd_against_signal", "sd_map", "error_correlation"]


def test_the_figures_show_the_errors():
    ds = wb.dataset(X, sd=0.05 * X)
    points = wb.plot.sd_against_signal(ds).axes[0].lines[0]
    assert_allclose(points.get_xydata(), np.c_[X.ravel(), 0.05 * X.ravel()])
    assert_allclose(wb.plot.sd_map(ds, relative=True).axes[0].collections[0].get_array(), 5)
    mesh = wb.plot.error_correlation(wb.dataset(X, cov=np.eye(3) + 1)).axes[0].collections[0]
    assert_allclose(mesh.get_array(), (np.eye(3) + 1) / 2)


@pytest.mark.parametrize("name", FIGURES)
@pytest.mark.parametrize(
    "ds",
    [
        wb.dataset(
            X,
            cov=np.eye(3) + 1,
            features=["$a^^$", "b", "c"],
            samples=[f"${k}^^$" for k in range(12)],
        ),
        wb.dataset([[0, np.nan], [-1, 2]], sd=[[1, 1], [0, 1]]),
        wb.dataset([[0.0]], sd=1),
    ],
)
def test_awkward_data_is_drawn(name, ds):
    assert png(getattr(wb.plot, name)(ds), dpi=30).startswith(b"\x89PNG")
