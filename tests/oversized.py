"""Ask for more than each size limit, under a memory cap, and print how each call ends (Linux)."""

import resource
import tempfile
import time
from pathlib import Path

import numpy as np
import xarray as xr

import workbench as wb

SPARE_BYTES = 500e6


def noise(samples, features, **options):
    return wb.dataset(np.random.default_rng(0).normal(size=(samples, features)), **options)


def huge_file(folder):
    with (folder / "huge.csv").open("wb") as file:
        file.truncate(1_100_000_000)
    return folder / "huge.csv"


def scores_only(samples, components):
    return xr.Dataset(
        {"scores": (("sample", "component"), np.broadcast_to(0.0, (samples, components)))}
    )


def cases(folder):
    """Yield each limit's name, a function, and its arguments."""
    wide = noise(6, 8001, sd=1, pot=[0, 0, 0, 1, 1, 1])
    pursuit = wb.projection_pursuit(noise(40, 3))
    yield "read", wb.read, huge_file(folder)
    yield "covariance", wb.covariance, wide
    yield "coupled errors", lambda cov: noise(100, 100, cov=cov), np.broadcast_to(1.0, (100,) * 4)
    widest = noise(2, 250_001, sd=1, pot=[0, 0])
    yield "baseline", wb.baseline, widest
    yield "replicates", wb.errors_from_replicates, widest, "pot"
    smooth = wb.savgol(noise(8, 8001, sd=1))
    yield "mlpca, gaps", wb.mlpca, smooth.where(smooth["value"] < 0.5), 2
    yield (
        "mlpca, covariance by sample",
        wb.mlpca,
        wb.log(wb.savgol(noise(200, 1000, sd=1)), shift=9),
        2,
    )
    yield "mlpca, rank", wb.mlpca, noise(2000, 400, sd=1), 300
    yield "jade", wb.ica, noise(300, 400), 200
    yield "gls", lambda ds: wb.factor_analysis(ds, method="gls"), noise(1200, 1100)
    yield "starts", lambda ds: wb.projection_pursuit(ds, starts=10**7), noise(40, 3)
    yield "trace", lambda ds: wb.ridge_trace(ds, gammas=np.linspace(0, 1, 200)), noise(300_000, 3)
    yield "draws", lambda view: wb.significance(view, draws=10**7), pursuit
    grouped = noise(8, 30, sd=1, kind=[0, 1] * 4)
    yield "bootstrap", lambda view: wb.bootstrap(view, draws=10**10), wb.pca(grouped)
    yield "shuffles", lambda ds: wb.oriented_ica(ds, 2, "kind", permutations=10**10), grouped
    yield "splits", lambda ds: wb.ica_scan(ds, repeats=10**10), grouped
    yield "mlpca, starts", lambda ds: wb.mlpca(ds, 2, starts=10**10), grouped
    yield "ranks", wb.rank_scan, grouped, 10**10
    yield "panel samples", wb.panels.scores, scores_only(1_000_001, 2)
    yield "panel components", wb.panels.scores, scores_only(500_000, 200)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        prepared = list(cases(Path(scratch)))
        in_use = (
            int(Path("/proc/self/statm").read_text("utf-8").split()[0]) * resource.getpagesize()
        )
        resource.setrlimit(resource.RLIMIT_AS, (int(in_use + SPARE_BYTES),) * 2)
        for name, function, *arguments in prepared:
            start, ending = time.process_time(), "accepted"
            try:
                function(*arguments)
            except (ValueError, MemoryError) as error:
                ending = f"{type(error).__name__}: {error}"
            print(f"{name}\t{time.process_time() - start:.2f} s\t{ending}")
