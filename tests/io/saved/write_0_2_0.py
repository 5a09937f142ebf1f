"""How version 0.2.0 wrote ``0.2.0.zip``. Never write it again: add a new archive beside it.

``new.nc`` holds raw samples, and what ``project`` made of them through each result.
"""

from pathlib import Path
from shutil import make_archive
from tempfile import TemporaryDirectory

import numpy as np

import workbench as wb

rng = np.random.default_rng(0)
axis, pot = np.arange(400, 520, 10), np.arange(52) // 2
peaks = np.exp(-(((axis - np.array([[420], [460], [495]])) / 18) ** 2))
amounts = (rng.uniform(1, 2, (26, 3)) + np.outer(np.arange(26) % 2, [5, 0, 0]))[pot]
sd = rng.uniform(0.01, 0.03, (52, 12))
labels = {"kind": np.array(["oak", "ash"])[pot % 2], "amount": amounts[:, 1], "pot": pot}
everything = wb.dataset(rng.normal(amounts @ peaks, sd), sd=sd, features=axis, **labels)
ds, new = everything.isel(sample=slice(48)), everything.isel(sample=slice(48, None))
replicated = wb.errors_from_replicates(ds, "pot")
gapped = ds.where((ds["sample"] != 3) | (ds["feature"] != 420))

results = {
    "mlpca": wb.pca(wb.mlpca(wb.scale(ds, "error"), 3, robust=True, max_samples=30)),
    "baseline": wb.pca(wb.baseline(ds)),
    "replicates": wb.pca(wb.snv(replicated)),
    "cluster": wb.rank_features(wb.cluster(wb.pca(wb.impute(gapped))), "cluster"),
    "mcr": wb.ambiguity(wb.mcr(ds, 3)),
    "pls": wb.pls(wb.savgol(ds, 5), "amount"),
    "pcr": wb.pcr(replicated, "amount"),
    "plsda": wb.plsda(ds, "kind"),
    "simca": wb.simca(ds, "kind"),
}
projected = {}
for name, result in results.items():
    placed = wb.project(result, new)
    kept = {"scores", "scores_cov", "predicted", "predicted_low"} & set(placed.variables)
    projected[name] = {key: placed[key].values for key in sorted(kept)}
with TemporaryDirectory() as folder:
    for name, result in {**results, "new": new.assign_attrs(projected=projected)}.items():
        wb.save(result, Path(folder, f"{name}.nc"))
    make_archive(str(Path(__file__).with_name("0.2.0")), "zip", folder)
