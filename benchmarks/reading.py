"""``wb.read`` beside ``pandas.read_csv`` on tables of about 100 MB. The target is twice at most.

Then ``wb.export`` of a large result to a workbook, beside ``DataFrame.to_excel``.
"""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from timing import peak_megabytes, timed

import workbench as wb

# Rows, columns, number format, separator, decimal mark, whether errors are paired.
TABLES = {
    "spectra": (5_500, 2_000, "%.6f", ",", ".", False),
    "tall": (550_000, 20, "%.6f", ",", ".", False),
    "17 digits": (5_000, 1_000, "%.17g", ",", ".", False),
    "decimal commas, error columns, gaps": (110_000, 100, "%.6f", ";", ",", True),
}


def write(path, rows, columns, format, separator, decimal, paired):
    rng = np.random.default_rng(0)
    names = [f"M{j // 2}{' Error' * (j % 2)}" if paired else str(400 + j) for j in range(columns)]
    values = rng.uniform(0.1, 9, (500, columns))
    values[rng.random(values.shape) < 0.01 * paired] = np.nan
    lines = [separator.join([format] * columns) % tuple(row) for row in values]
    lines = [line.replace("nan", "").replace(".", decimal) for line in lines]
    with path.open("w", encoding="utf-8") as file:
        print("sample", "site", *names, sep=separator, file=file)
        for i in range(rows):
            print(f"s{i}", "ABC"[i % 3], lines[i % 500], sep=separator, file=file)


def main():
    print("| Table | MB | pandas, s | wb.read, s | Ratio | Peak MB |\n|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        for name, table in TABLES.items():
            write(path, *table)
            calls = (
                lambda t=table: pd.read_csv(path, sep=t[3], decimal=t[4]).shape,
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
            with pd.ExcelWriter(path, engine="xlsxwriter") as book:
                for name in ("value", "value_sd"):
                    view[name].to_pandas().to_excel(book, sheet_name=name)

        peer, ours = timed(with_pandas, 1)[0], timed(lambda: wb.export(view, path), 1)[0]
    print(f"\n5,000 × 200 with sd to xlsx: pandas {peer:.1f} s, wb.export {ours:.1f} s")


if __name__ == "__main__":
    main()
    export()
