"""The scree plot."""

import numpy as np
import pytest
from view_support import random_view

import workbench as wb

VALUES = np.random.default_rng(0).normal(size=(60, 45)) / np.arange(1, 46)


@pytest.mark.parametrize("count", [1, 2, 10, 40])
def test_the_scree_plot_shows_the_eigenvalues_shares(count):
    variances = np.linalg.eigvalsh(np.cov(VALUES.T))[::-1]
    shares = 100 * variances[:count] / variances.sum()
    axes = wb.plot.scree(wb.pca(wb.dataset(VALUES), count)).axes[0]
    np.testing.assert_allclose([bar.get_height() for bar in axes.patches], shares)
    np.testing.assert_allclose(axes.lines[0].get_ydata(), shares.cumsum())
    assert axes.get_xticklabels()[0].get_text() == "PC 1"


@pytest.mark.parametrize("given", [VALUES, wb.dataset(VALUES), random_view()])
def test_a_scree_plot_needs_explained_shares(given):
    with pytest.raises(ValueError, match=r"explained.*wb\.pca"):
        wb.plot.scree(given)
