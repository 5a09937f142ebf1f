"""What a report gives away of the data, so that its banner lists that and no more."""

from collections.abc import Iterator, Sequence

import xarray as xr

from workbench.app.report.section import Section
from workbench.data.history.record import is_recorded
from workbench.data.layout import to_table
from workbench.panels.points_panel import PointsPanel
from workbench.views.labels import label_names

NAMES, LABELS, RESULTS = "the samples’ names", "their labels", "the results"
SOME_VALUES, VALUES = "the measured values of the selected samples", "measured values"


def contents(sections: Sequence[Section], attached: Sequence[xr.Dataset]) -> list[str]:
    """List the kinds of data that are in the file."""
    held = {kind for section in sections for kind in _in_section(section)}
    for ds in attached:
        held |= {*_of_samples(ds), *[VALUES] * ("value" in ds)}
    held -= {SOME_VALUES} if VALUES in held else set()
    kinds = [kind for kind in (NAMES, LABELS, RESULTS, SOME_VALUES, VALUES) if kind in held]
    return [k.replace("their", "the samples’") if NAMES not in held else k for k in kinds]


def _in_section(section: Section) -> Iterator[str]:
    panel = section.panel
    if isinstance(panel, PointsPanel):
        yield RESULTS
        yield from _of_samples(panel.dataset, labels=False)  # which may have new samples too
        for ds in section.sources.values():
            yield from _of_samples(ds)
    elif section.findings:
        yield RESULTS
        yield from [LABELS] * bool(section.sources)  # a ranking names the groups
    for key in panel.raw_data if panel else ():
        if (raw := section.state["data"].get(key)) is None:
            continue
        yield SOME_VALUES if "rows" in raw else VALUES
        if "samples" in raw:
            yield from _of_samples(section.sources[""], labels=False)


def _of_samples(ds: xr.Dataset, *, labels: bool = True) -> Iterator[str]:
    if "sample" not in ds.dims:
        return
    names = ds.get_index("sample")
    if names.dtype.kind not in "iu" or names.max() > 2 * len(names):  # not a mere count
        yield NAMES
    own = to_table(ds, trust_errors=False).labels if is_recorded(ds) else ds
    if labels and set(label_names(own)) - {"sample"}:
        yield LABELS
