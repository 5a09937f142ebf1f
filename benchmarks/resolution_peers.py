"""Time ESAT or pyMCR on one thread. ``resolution.py`` runs this with the peers' own Python.

The argument names an .npz file with ``values`` and either ``start``, or ``sd``, ``count`` and
``runs``. Each line of the output is JSON: a name, the CPU seconds and the least χ².
"""

import json
import sys
import time

import numpy as np


def esat(values, sd, count, runs):
    from esat.model.sa import SA

    # Its compiled solver reads arrays by columns, as they come from pandas.
    values, sd, seconds, chi2 = np.asfortranarray(values), np.asfortranarray(sd), [], []
    for seed in range(runs + 1):
        began = time.process_time()
        model = SA(values, sd, factors=count, seed=seed, parallel=False)
        model.initialize()
        model.train(max_iter=20_000 if seed else 5)  # the first run only warms up
        seconds.append(time.process_time() - began)
        chi2.append(float((((values - model.W @ model.H) / sd) ** 2).sum()))
    yield f"ESAT, {runs} runs", sum(seconds[1:]), min(chi2[1:])


def pymcr(values, start):
    from pymcr.mcr import McrAR

    for regression in ("NNLS", "OLS"):
        began = time.process_time()
        model = McrAR(c_regr=regression, st_regr=regression)
        model.fit(values, ST=start)
        seconds = time.process_time() - began
        squares = float(((values - model.C_opt_ @ model.ST_opt_) ** 2).sum())
        yield f"pyMCR, {regression}, {model.n_iter} steps", seconds, squares


if __name__ == "__main__":
    given = np.load(sys.argv[1])
    if "sd" in given:
        rows = esat(given["values"], given["sd"], int(given["count"]), int(given["runs"]))
    else:
        rows = pymcr(given["values"], given["start"])
    for row in rows:
        print(json.dumps(row))
