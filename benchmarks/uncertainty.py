"""Carrying uncertainty: memory, and agreement with chemotools."""

from functools import partial

import numpy as np
from chemotools.derivative import SavitzkyGolay
from chemotools.scatter import MultiplicativeScatterCorrection, StandardNormalVariate
from timing import peak_megabytes, timed

import workbench as wb

CHAIN = """
import numpy as np, workbench as wb
rng = np.random.default_rng(0)
ds = wb.dataset(rng.normal(size=(1000, 2000)), sd=rng.uniform(1, 2, (1000, 2000)))
ds.pipe(wb.savgol).pipe(wb.snv).pipe(wb.center).pipe(wb.pca)
"""


def agreement() -> None:
    coffee = wb.examples.load("coffee")
    values, width = coffee["value"].values, coffee.sizes["feature"]
    derivative = SavitzkyGolay(window_length=11, polyorder=2, deriv=1, mode="interp")
    for name, ours, peer, factor in [
        ("snv", wb.snv, StandardNormalVariate(), np.sqrt((width - 1) / width)),
        ("msc", wb.msc, MultiplicativeScatterCorrection(), 1),
        ("savgol", partial(wb.savgol, derivative=1), derivative, 1),
    ]:
        gap = np.abs(ours(coffee)["value"].values - factor * peer.fit_transform(values)).max()
        print(f"{name}: largest difference from chemotools {gap:.0e}")


if __name__ == "__main__":
    seconds, _ = timed(lambda: exec(CHAIN), 1)
    peak = peak_megabytes(CHAIN)
    print(f"savgol, snv, center, pca on 1,000 × 2,000: {peak:.0f} MB, {seconds:.1f} s")
    agreement()
