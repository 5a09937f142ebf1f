"""How often each of rank_scan's two suggestions is the true rank, and what the scan costs."""

import numpy as np
from timing import timed

import workbench as wb

RANK, REPEATS = 3, 10


def study(rows: int, columns: int, errors: str, seed: int):
    rng = np.random.default_rng(seed)
    truth = rng.normal(size=(rows, RANK)) @ rng.normal(size=(RANK, columns))
    sd = 0.15 * np.exp(0.5 * rng.normal(size=truth.shape))
    if errors == "correlated":
        cov = 0.04 * 0.8 ** np.abs(np.subtract.outer(*[np.arange(columns)] * 2))
        noise = rng.normal(size=truth.shape) @ np.linalg.cholesky(cov).T
        return wb.dataset(truth + noise, cov=cov)
    stated = {
        "right": sd,
        "5 times too small": sd / 5,
        "wrong by feature": sd * np.exp(0.5 * rng.normal(size=columns)),
        "unknown": None,
    }
    return wb.dataset(rng.normal(truth, sd), sd=stated[errors])


if __name__ == "__main__":
    print(
        f"Right of {REPEATS}: suggested_rank, held_out_rank; and how often the errors were refused"
    )
    for shape in (20, 10), (100, 15), (30, 200):
        for errors in "right", "correlated", "5 times too small", "wrong by feature", "unknown":
            scans = [wb.rank_scan(study(*shape, errors, s), starts=2) for s in range(REPEATS)]
            right = [
                sum(int(s[k]) == RANK for s in scans) for k in ("suggested_rank", "held_out_rank")
            ]
            print(shape, errors, right, sum(not s.get("fits_errors", True) for s in scans))
    air = wb.examples.load("st_louis")
    print("St Louis:", [int(wb.rank_scan(air, most)["suggested_rank"]) for most in (3, 7, 8, 12)])
    print(f"St Louis, default scan: {timed(lambda: wb.rank_scan(air))[0]:.2f} s")
