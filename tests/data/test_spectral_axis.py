"""Steps and figures find the same gaps in an axis."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import workbench as wb
from workbench.data.layout import to_table
from workbench.data.spectral_axis import axis_gaps, unbroken_runs
from workbench.views.axes import feature_axis

NM = np.arange(400.0, 2500, 10)
AXES = {"even": NM, "nm to cm⁻¹": 1e7 / NM, "rounded": np.round(1e7 / NM), "tiny": 1e-9 * NM}


@pytest.mark.parametrize("name", AXES)
@settings(max_examples=15, derandomize=True, deadline=None)
@given(start=st.integers(1, 150), length=st.sampled_from([0, 1, 6, 40]))
def test_a_cut_range_is_a_gap_and_one_dropped_feature_is_not(name, start, length):
    features = np.delete(AXES[name], slice(start, start + length))
    ds = wb.dataset(np.ones((2, len(features))), features=features)
    expected = [start] * (length > 1)
    assert list(feature_axis(ds).gaps) == expected
    assert [run[0] for run in unbroken_runs(to_table(ds))[1:]] == expected


def test_a_list_of_peaks_breaks_only_where_much_is_missing():
    peaks = np.sort(np.random.default_rng(0).uniform(100, 1000, 500))
    assert len(axis_gaps(peaks)) <= 5
    assert (peaks < 400).sum() in axis_gaps(peaks[(peaks < 400) | (peaks > 600)])
