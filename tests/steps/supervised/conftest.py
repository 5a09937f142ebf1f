import pytest
from calibration_studies import LISTING, best_features

from workbench.data.history import registry


@pytest.fixture
def select_by_target(monkeypatch):
    """A user's step that picks features by the target, listed for this test only."""
    for call, listed in LISTING.items():
        monkeypatch.setitem(registry._STEPS, call, listed)
    return best_features
