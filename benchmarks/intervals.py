"""The coverage study: how often each 95% interval and limit holds. Prints a Markdown table."""

import os
import sys
import warnings
from pathlib import Path

import workbench as wb
from workbench.data.repeats import listener

sys.path.append(str(Path(__file__).parent.parent / "tests"))
from coverage_study import coverage, held_out_replicates

# Tables, samples, features, noise as a share of the signal, and the errors.
DESIGNS = {
    "12 × 10": (60, 12, 10, 0.02, "independent"),
    "12 × 10, noisy": (60, 12, 10, 0.18, "independent"),
    "20 × 500": (30, 20, 500, 0.02, "independent"),
    "30 × 3,000, noisy": (12, 30, 3000, 0.18, "independent"),
    "60 × 2,000": (8, 60, 2000, 0.05, "independent"),
    "100 × 1,000": (8, 100, 1000, 0.05, "independent"),
    "1,000 × 20, noisy": (3, 1000, 20, 0.18, "independent"),
    "12 × 10, correlated": (60, 12, 10, 0.05, "correlated"),
    "40 × 200, correlated": (12, 40, 200, 0.18, "correlated"),
}
VARIANTS = {"50 × 300, skewed": {"skewed": True}, "50 × 300, sd ÷ 3": {"stated": 1 / 3}}

if __name__ == "__main__":
    warnings.simplefilter("ignore")
    listener.set(lambda *_: None)
    columns = {name: coverage(*design, new=100, draws=40) for name, design in DESIGNS.items()}
    for name, options in VARIANTS.items():
        columns[name] = coverage(10, 50, 300, 0.05, "independent", new=100, draws=40, **options)
    print("| % |", " | ".join(columns), "|\n|---|" + "--:|" * len(columns))
    for row in columns["12 × 10"]:
        print(f"| {row} |", " | ".join(f"{100 * each[row]:.0f}" for each in columns.values()), "|")
    if folder := os.environ.get("WORKBENCH_TEST_DATA"):
        corn = wb.read(Path(folder, "reference/corn_nir_3instruments.csv"))
        for model in ("covariance", "feature", "relative", "cell", "parametric"):
            plane, whole = held_out_replicates(corn, "name", model, 5)
            print(f"Corn, {model}: {plane:.0%} in two components, {whole:.0%} in five")
