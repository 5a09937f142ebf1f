"""The real tables that we have. Those that may not be shipped need WORKBENCH_TEST_DATA."""

import os
import warnings
from collections.abc import Iterator
from pathlib import Path

import xarray as xr

import workbench as wb

EXAMPLES = {"wine": "cultivar", "olive_oil": "area", "coffee": "origin", "st_louis": None}
FILES = {
    "gastric": ("files/GastricCancer_NMR.xlsx", {}, "Class"),
    "honey": ("files/Honey2021.csv", {}, None),
    "plastic": ("files/ABS_plastic.csv", {}, None),
    "transplant": ("files/ST000002_AN000002_clean.csv", {}, "Groups"),
    "obsidian": ("files/arch.xlsx", {"labels": "Quarry"}, "Quarry"),
    "baltimore": (
        "files/Dataset-Baltimore_con.txt",
        {"sd": "files/Dataset-Baltimore_unc.txt"},
        None,
    ),
    "metals": ("reference/metals_uvvis.csv", {"sd": "reference/metals_uvvis_sd.csv"}, "mixture"),
    "salmon": ("reference/salmon_nmr.csv", {}, "class"),
    "soybean": ("reference/soybean_small.csv", {}, "class"),
    "cow_diet": ("reference/cow_diet.csv", {}, "Diet"),
    "corn": ("reference/corn_nir_3instruments.csv", {}, "instrument"),
}


def real_tables() -> Iterator[tuple[str, xr.Dataset, str | None]]:
    """Yield each table's name, the table, and the label of its classes."""
    for name, label in EXAMPLES.items():
        yield name, wb.examples.load(name), label
    yield "fermentation", wb.examples.load("fermentation").isel(sample=slice(0, None, 4)), None
    pixels = wb.unfold(wb.examples.load("indian_pines"))
    yield "indian_pines", pixels.isel(sample=slice(0, None, 23)), "ground_truth"
    if folder := os.environ.get("WORKBENCH_TEST_DATA"):
        for name, (file, options, label) in FILES.items():
            paths = {"sd": Path(folder, options["sd"])} if "sd" in options else {}
            with warnings.catch_warnings(action="ignore"):
                ds = wb.read(Path(folder, file), **options | paths)
            yield name, ds, label
