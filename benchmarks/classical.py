"""The classical steps beside the libraries that users know, on tables of several shapes.

The peers take bare arrays, and we a dataset with no errors, so both do the same job. Ours also
checks its input, and writes the record.
"""

from functools import partial

import numpy as np
import scipy.signal
from pybaselines import Baseline
from sklearn import decomposition
from timing import timed
from workloads import RANK, Inputs

import workbench as wb
from workbench.data import repeats

SHAPES = [(60, 30), (60, 2000), (500, 200), (700, 1800), (5000, 200), (60, 32768)]


def arpls(values):
    fit, smoothness = Baseline().arpls, 1e6 * (values.shape[1] / 1000) ** 4
    return np.array([row - fit(row, lam=smoothness)[0] for row in values])


PAIRS = {
    "`baseline`; pybaselines": (wb.baseline, arpls),
    "`factor_analysis`; scikit-learn": (
        partial(wb.factor_analysis, n_components=RANK),
        decomposition.FactorAnalysis(RANK).fit_transform,
    ),
    "`pca`; scikit-learn": (wb.pca, decomposition.PCA(2).fit_transform),
    "The same with 10 components, 6 of them noise": (
        partial(wb.pca, n_components=10),
        decomposition.PCA(10).fit_transform,
    ),
    "`savgol`; scipy": (
        wb.savgol,
        partial(scipy.signal.savgol_filter, window_length=11, polyorder=2),
    ),
}

if __name__ == "__main__":
    repeats.listener.set(lambda *_: None)  # no progress bars
    tables = [Inputs(*shape, None).values for shape in SHAPES]
    titles = " | ".join(f"{rows:,} × {columns:,}" for rows, columns in SHAPES)
    print(f"| Ours; the peer | {titles} |\n|---|{'--:|' * len(SHAPES)}")
    for name, (ours, peer) in PAIRS.items():
        cells, runs = [], 1 if peer is arpls else 9
        for values in tables:
            mine = timed(partial(ours, wb.dataset(values)), runs + 1)[0]
            cells.append(f"{timed(partial(peer, values), runs)[0] / mine:.1f} ({1e3 * mine:,.0f})")
        print(f"| {name} | {' | '.join(cells)} |", flush=True)
    values = tables[SHAPES.index((700, 1800))]
    exact = np.linalg.svd(values - values.mean(axis=0), compute_uv=False)[:10] ** 2
    ours = wb.pca(wb.dataset(values), 10)["scores"].values
    for name, scores in ("Our", ours), ("Its", decomposition.PCA(10).fit_transform(values)):
        error = np.abs((scores**2).sum(axis=0) / exact - 1).max()
        print(f"\n{name} variances of those 10 components, at 700 × 1,800, are within {error:.1g}.")
