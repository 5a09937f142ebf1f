import numpy as np
import pytest
from scipy.io import savemat
from tables import workbook

import workbench as wb

VALUES = [["id", "Fe", "Cu"], ["a", 1.234, 2], ["b", 3.5, 4.125]]
X = np.arange(12.0).reshape(3, 4) ** 1.5


@pytest.mark.parametrize("suffix", ["xlsx", "mat", "nc"])
@pytest.mark.parametrize("kept", [0.1, 0.5, 0.9])
def test_a_truncated_file_is_named(tmp_path, suffix, kept):
    path = tmp_path / f"cut.{suffix}"
    writers = {
        "xlsx": lambda: workbook(path, a=VALUES),
        "mat": lambda: savemat(path, {"X": np.ones((9, 9))}),
        "nc": lambda: wb.save(wb.dataset(X), path),
    }
    writers[suffix]()
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(ValueError, match=f"cut.{suffix}.*cut short"):
        wb.read(path)
