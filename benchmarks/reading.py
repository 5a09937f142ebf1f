"""``wb.read`` beside ``pandas.read_csv`` on tables of about 100 MB. The target is twice at most.

Then ``wb.export`` of a large result to a workbook, beside ``DataFrame.to_excel``.
Words on the command line choose among the tables.
"""

import sys
import tempfile
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import pandas as pd
from timing import peak_megabytes, timed

import workbench as wb

TALL = {"rows": 550_000, "columns": 20}
TABLES = {
    "spectra": {"rows": 5_500, "columns": 2_000},
    "17 digits": {"rows": 5_000, "columns": 1_000, "format": "%.17g"},
    "decimal commas, error columns, gaps": {"rows": 110_000, "columns": 100, "paired": True},
    "spaces between cells": {"rows": 5_500, "columns": 2_000, "separator": " "},
    "accents, 100 columns": {"rows": 110_000, "columns": 100, "name": "Échantillon {0} Köln"},
    "tall": TALL,
    "tall, accents": TALL | {"name": "Échantillon {0} Köln"},
    "tall, quoted": TALL | {"name": '"Soil, plot {0}"'},
    "tall, leading zeros": TALL | {"name": "{0:07d}"},
    "tall, ISO times": TALL | {"name": "{1:%Y-%m-%d %H:%M:%S}"},
    "tall, US times": TALL | {"name": "{1:%m/%d/%Y %I:%M %p}"},
    "tall, four labels": TALL
    | {"name": "Probe {0},V-{0},{1:%Y-%m-%d}", "header": "sample,vial,day"},
}


def write(
    path, rows, columns, format="%.6f", paired=False, separator=",", name="s{0}", header="sample"
):
    """Write a table, and return the options with which pandas reads it."""
    separator, decimal = ";," if paired else (separator, ".")
    rng = np.random.default_rng(0)
    names = [f"M{j // 2}{' Error' * (j % 2)}" if paired else str(400 + j) for j in range(columns)]
    values = rng.uniform(0.1, 9, (500, columns))
    values[rng.random(values.shape) < 0.01 * paired] = np.nan
    lines = [separator.join([format] * columns) % tuple(row) for row in values]
    lines = [line.replace("nan", "").replace(".", decimal) for line in lines]
    with path.open("w", encoding="utf-8") as file:
        print(header, "site", *names, sep=separator, file=file)
        for i in range(rows):
            label = name.format(i, datetime(2024, 1, 1) + timedelta(minutes=i))
            print(label, "ABC"[i % 3], lines[i % 500], sep=separator, file=file)
    return {"sep": separator, "decimal": decimal}


def main():
    print("| Table | MB | pandas, s | wb.read, s | Ratio | Peak MB |\n|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        for name, table in TABLES.items():
            if not any(word in name for word in sys.argv[1:] or [""]):
                continue
            options = write(path, **table)
            calls = (
                lambda options=options: pd.read_csv(path, **options).shape,
                lambda: wb.read(path)["value"].shape,
            )
            # In turns, so that a busy spell of the machine falls on both.
            peer, ours = np.min([[timed(call, 1)[0] for call in calls] for _ in range(5)], axis=0)
            peak = peak_megabytes(f"import workbench; workbench.read({str(path)!r})")
            size = path.stat().st_size / 1e6
            print(
                f"| {name} | {size:.0f} | {peer:.2f} | {ours:.2f} "
                f"| {ours / peer:.2f} | {peak:.0f} |"
            )


def export():
    rng = np.random.default_rng(0)
    values, sd = rng.uniform(0.1, 9, (2, 5_000, 200))
    view = wb.pca(wb.dataset(values, sd=sd))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "out.xlsx")

        def with_pandas():
            with pd.ExcelWriter(path, engine="openpyxl") as book:
                for name in ("value", "value_sd"):
                    view[name].to_pandas().to_excel(book, sheet_name=name)

        peer, ours = timed(with_pandas, 1)[0], timed(lambda: wb.export(view, path), 1)[0]
        peer_back = timed(lambda: pd.read_excel(path, ["values", "sd"], engine="calamine"), 1)[0]
        back = timed(lambda: wb.read(path), 1)[0]
    print(f"\n5,000 × 200 with sd to xlsx: pandas {peer:.1f} s, wb.export {ours:.1f} s")
    print(f"Reading it back: pandas {peer_back:.1f} s, wb.read {back:.1f} s")


if __name__ == "__main__":
    main()
    if not sys.argv[1:]:
        export()
