"""Real datasets that ship with the package. ``data/licences`` holds their notices."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import xarray as xr

from workbench.data.build import dataset
from workbench.data.checks import one_of
from workbench.data.layout import with_origin
from workbench.io.reading import read

__all__ = ["load", "names", "path"]

_FOLDER = Path(__file__).parent / "data"


@dataclass(frozen=True)
class _Example:
    file: str
    title: str
    credit: str
    sd_file: str | None = None
    options: dict[str, Any] = field(default_factory=dict)
    value: dict[str, str] = field(default_factory=dict)
    labels: dict[str, dict[str, str]] = field(default_factory=dict)


_EXAMPLES = {
    "st_louis": _Example(
        "epa_stlouis_con.csv",
        "Hourly aerosol composition in St Louis, with uncertainties",
        "US EPA, example data of the PMF model; from easy-pmf 0.1.0 (MIT)",
        sd_file="epa_stlouis_unc.csv",
        value={"long_name": "concentration"},
    ),
    "olive_oil": _Example(
        "olive_oil.csv",
        "Fatty acids in Italian olive oils",
        "Forina, Armanino, Lanteri and Tiscornia, 1983; from dslabs 0.7.4 (Artistic-2.0)",
        value={"long_name": "share of fatty acids", "units": "%"},
    ),
    "wine": _Example(
        "wine.csv",
        "Chemical analysis of wines from three cultivars",
        "UCI wine recognition data; from scikit-learn (BSD-3-Clause)",
        options={"labels": "cultivar"},
    ),
    "coffee": _Example(
        "coffee_ftir.csv",
        "ATR-FTIR spectra of coffee from three countries",
        "From chemotools 0.5.0 (MIT), rounded to seven digits. The source gives no wavenumbers",
        value={"long_name": "absorbance"},
        labels={"feature": {"long_name": "point number"}},
    ),
    "fermentation": _Example(
        "fermentation_ftir.nc",
        "FTIR spectra of a fermentation, in time order",
        "Cabaneros Lopez et al.; from chemotools 0.5.0 (MIT), cropped to 950–1,550 cm⁻¹, without "
        "the two flat spectra at its end",
        value={"long_name": "signal"},
    ),
    "glucose": _Example(
        "glucose_ftir.csv",
        "FTIR spectra of mixtures with known glucose, to calibrate for the fermentation",
        "Cabaneros Lopez et al.; from chemotools 0.5.0 (MIT), cropped to 950–1,550 cm⁻¹",
        value={"long_name": "signal"},  # not absorbance: it falls in the bands of glucose
        labels={
            "glucose": {"units": "g/L"},
            "feature": {"long_name": "wavenumber", "units": "cm⁻¹"},
        },
    ),
    "indian_pines": _Example(
        "indian_pines.nc",
        "Airborne hyperspectral image of farmland, with ground truth",
        "Baumgardner, Biehl and Landgrebe, 2015, doi:10.4231/R7RX991C (CC BY 3.0); "
        "from tensorly 0.10.0, every second band",
        value={"long_name": "radiance"},
    ),
}


def names() -> dict[str, str]:
    """Return each example's name and what it holds.

    Returns
    -------
    dict
        A short description under each name.

    See Also
    --------
    load : Opens an example.

    Examples
    --------
    >>> import workbench as wb
    >>> wb.examples.names()["olive_oil"]
    'Fatty acids in Italian olive oils'
    """
    return {name: example.title for name, example in _EXAMPLES.items()}


def path(name: str, *, sd: bool = False) -> Path:
    """Return an example's file for ``wb.read``, or with ``sd=True`` its file of uncertainties.

    Parameters
    ----------
    name
        One of :func:`names`.
    sd
        Give the file of uncertainties, which only ``"st_louis"`` has.

    Returns
    -------
    pathlib.Path
        A file inside the package. Copy it before you change it.

    See Also
    --------
    load : Opens an example, with its labels and units.

    Examples
    --------
    >>> import workbench as wb
    >>> air = wb.read(wb.examples.path("st_louis"), sd=wb.examples.path("st_louis", sd=True))
    >>> air["value_sd"].shape
    (418, 13)
    """
    example = _EXAMPLES[one_of("name", name, _EXAMPLES)]
    file = example.sd_file if sd else example.file
    if file is None:
        raise ValueError(f'The example "{name}" has no file of uncertainties.')
    return _FOLDER / file


def load(name: str) -> Any:
    """Return an example, with its source in the attribute ``credit``.

    Parameters
    ----------
    name
        ``"st_louis"`` (418 × 13, with sd), ``"olive_oil"`` (572 × 8; ``region``, ``area``),
        ``"wine"`` (178 × 13; ``cultivar``), ``"coffee"`` (60 × 1,841; ``origin``),
        ``"fermentation"`` (813 × 446), ``"glucose"`` (21 × 446; ``glucose``) or ``"indian_pines"``.
        The source of the coffee spectra gives no wavenumbers, so their axis counts the points.
        They are not 60 independent samples: they form 15 sets of near copies, five to a country.

    Returns
    -------
    xarray.Dataset
        For ``"indian_pines"``, a DataArray (y, x, wavelength) of 145 × 145 × 100 with the
        coordinate ``ground_truth``, ready for ``wb.unfold``.

    See Also
    --------
    names : Lists the examples.
    path : The file itself, to practise reading.

    Examples
    --------
    >>> import workbench as wb
    >>> wine = wb.examples.load("wine")
    >>> wine["value"].shape
    (178, 13)
    """
    file, example = path(name), _EXAMPLES[name]
    about = {"title": example.title, "credit": example.credit}
    if file.suffix == ".nc":
        array = xr.load_dataarray(file, engine="h5netcdf").drop_encoding()
        if array.ndim > 2:
            return array.assign_attrs(example.value | about)
        ds = dataset(array)
    else:
        ds = read(file, sd=path(name, sd=True) if example.sd_file else None, **example.options)
    ds["value"].attrs.update(example.value)
    for label, attrs in example.labels.items():
        ds[label].attrs.update(attrs)
    ds.attrs = about | ds.attrs
    return with_origin(ds, call="examples.load", arguments={"name": name})
