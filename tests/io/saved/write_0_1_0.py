"""How version 0.1.0 wrote ``0.1.0.zip``. Never write it again: add a new archive beside it.

``new.nc`` holds raw samples, and what ``project`` made of them through each result.
"""

from pathlib import Path
from shutil import make_archive
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import workbench as wb

rng = np.random.default_rng(0)
axis, kind = np.arange(400, 480, 10), np.arange(20) % 2
peaks = np.exp(-(((axis - np.array([[410], [440], [465]])) / 18) ** 2))
amounts = rng.uniform(1, 2, (20, 3)) + np.outer(kind, [3, 0, 0])
sd = rng.uniform(0.01, 0.03, (20, 8))
values = 1 + amounts @ peaks + rng.normal(0, sd)
labels = {
    "kind": pd.Categorical(np.array(["oak", "ash"])[kind]),
    "Rb/Sr": rng.random(20),
    "day": pd.date_range("2024-03-30", periods=20, tz="Europe/Berlin"),
}
samples = [f"Å {i}" for i in range(20)]
everything = wb.dataset(values, sd=sd, samples=samples, features=axis, **labels)
ds, new = everything.isel(sample=slice(16)), everything.isel(sample=slice(16, None))
bare = wb.dataset(values[:16], features=axis, kind=kind[:16])

masked = wb.with_errors(bare, constant=0.02, proportional=0.01)
masked = masked.where((masked["sample"] != 3) | (masked["feature"] != 420))
estimate = wb.mlpca(masked, 3, intercept="column").isel(sample=slice(1, None))
smooth = wb.savgol(wb.baseline(ds, "polynomial", order=1), 5).sel(feature=slice(410, None))
repeated = wb.dataset(rng.normal(values[:16].repeat(3, 0), 0.02), pot=np.arange(16).repeat(3))
repeated = repeated.assign_coords(feature=axis)
averaged = wb.errors_from_replicates(wb.dataset(repeated["value"]), "pot", average=True)
pursuit = wb.projection_pursuit(wb.scale(ds), 1, compress=3, starts=8)

results = {
    "pca": wb.distances(wb.bootstrap(wb.pca(wb.normalize(estimate), weighted=True), draws=20)),
    "pursuit": wb.significance(pursuit, draws=19),
    "ridge_trace": wb.ridge_trace(wb.log(ds), 2, gammas=[0.1, 1], starts=8),
    "compression_trace": wb.compression_trace(wb.center(ds), 1, compress=[2, 3], starts=8),
    "ica": wb.ica(smooth, 2),
    "oriented_ica": wb.oriented_ica(wb.msc(ds), 2, "kind", permutations=19),
    "ppca": wb.ppca(wb.snv(wb.mlpca(averaged, 4))),
    "factor_analysis": wb.factor_analysis(wb.clr(ds).isel(feature=slice(1, None)), 1),
}
projected = {
    name: wb.project(result, new)["scores"].transpose("sample", ...).values
    for name, result in results.items()
}
with TemporaryDirectory() as folder:
    for name, result in {**results, "new": new.assign_attrs(projected=projected)}.items():
        wb.save(result, Path(folder, f"{name}.nc"))
    make_archive(str(Path(__file__).with_name("0.1.0")), "zip", folder)  # a sixth of the size
