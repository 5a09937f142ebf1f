"""The words that figures and panels share, and users' text made fit for a figure."""

import textwrap

import xarray as xr

from workbench.data.components import component_names

LONGEST_NAME = 24
TITLE_WIDTH = 40
# Results that have no long name of their own.
TITLES = {
    "sample": "Sample",
    "feature": "Feature",
    "value": "Value",
    "fold": "Cross-validation fold",
    "predicted": "Predicted",
    "predicted_cv": "Predicted while held out",
    "row_offset": "Offset of the sample",
    "sample_chi2": "Misfit (χ²)",
    "sample_chi2_limit": "Limit of the misfit (χ²)",
    "sample_dof": "Degrees of freedom",
    "sample_p_value": "p-value of the misfit",
    "t2_limit": "Limit of T²",
    "q_limit": "Limit of Q",
}


def plain(text: object) -> str:
    """Keep a user's text from being read as a formula."""
    return str(text).replace("$", r"\$")


def brief(text: object, most: int = LONGEST_NAME) -> str:
    """Fit a user's name to a tick or a legend."""
    return plain(_shortened(str(text), most))


def caption(text: str) -> str:
    """Fit a user's title to an axis, in a line or two."""
    return plain(textwrap.fill(_shortened(text, 2 * TITLE_WIDTH - 10), TITLE_WIDTH))


def _shortened(text: str, most: int) -> str:
    """Cut out the middle, since the end holds a name's number or a title's units."""
    end = most // 3
    return text if len(text) <= most else f"{text[: most - end - 1]}…{text[-end:]}"


def axis_title(array: xr.DataArray) -> str:
    """Name a variable by its long name and units, as in ``Wavenumber (cm⁻¹)``."""
    name = str(array.attrs.get("long_name") or TITLES.get(str(array.name), array.name))
    units = array.attrs.get("units")
    return f"{name} ({units})" if units else name


def component_titles(view: xr.Dataset) -> list[str]:
    """Title each component's axis, with its share of the variance where that is known."""
    names = component_names(view)
    if "scores_cv" in view:
        return [f"{name}, held out" for name in names]
    if "explained" in view and view["explained"].dims == ("component",):
        shares = view["explained"].values
        return [f"{name} ({share:.1%})" for name, share in zip(names, shares, strict=True)]
    units = view["scores"].attrs.get("units") if "scores" in view else None
    return [f"{name} ({units})" if units else name for name in names]


def p_value_note(view: xr.Dataset) -> str:
    """Word any verdict on clusters, then the view's p-value and what it tests."""
    verdict = str(view["verdict"].item()) if "verdict" in view.coords else ""
    p_value = view.get("p_value", view.get("cluster_p_value"))
    if p_value is None:
        return verdict
    note = f"p = {float(p_value):.2g}"
    if name := p_value.attrs.get("long_name"):
        note += f" ({name})"
    if (comment := p_value.attrs.get("comment")) and comment != verdict:
        note += f". {comment}"
    return f"{verdict} {note}".strip()
