"""What the predictions panel and its figures show: held-out answers wherever there are any."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from workbench.data.arrays import Array
from workbench.data.checks import one_of
from workbench.data.labels import free_name
from workbench.data.layout import verify
from workbench.views.labels import automatic_color
from workbench.views.new_samples import NEW, with_new
from workbench.views.wording import component_titles, p_value_note

STATUSES = ("held out", "predicted", NEW, "unlike the calibration set")


class Column(NamedTuple):
    """One axis of a plot: values (k, n) for each number of components, or (1, n) for all.

    The interval ``low`` to ``high`` (n,) belongs to the model's own number.
    """

    values: Array
    title: str
    rule: float | None = None  # where a limit or zero is marked
    low: Array | None = None
    high: Array | None = None

    def at(self, count: int) -> Array:
        return self.values[min(count, len(self.values)) - 1]


class Curve(NamedTuple):
    """The held-out error with 1, 2, ..., k components."""

    values: Array
    title: str


@dataclass(frozen=True)
class Predictions:
    """The answers of a calibration or a class model, for its own samples and any new ones."""

    dataset: xr.Dataset  # with a label that says how each answer was made
    status: str  # that label's name

    @classmethod
    def of(cls, model: xr.Dataset, new: xr.Dataset | None = None) -> "Predictions":
        if not isinstance(model, xr.Dataset) or not {"predicted", "unlike"} <= set(model.variables):
            raise ValueError(
                "There are no predictions to show. Use wb.pls, wb.pcr, wb.plsda or wb.simca first."
            )
        for dim in ("sample", "target"):
            if dim in model.coords and dim not in model.dims:
                raise ValueError(f"Select with a list, as in .isel({dim}=[0]), to keep the {dim}s.")
        verify(model)
        ds = model if new is None else with_new(model, new)
        codes = np.where(ds["fold"] > 0, 0, 1) if "fold" in ds else np.full(ds.sizes["sample"], 2)
        if "set" in ds.coords and "_seal" not in ds:
            codes[ds["set"].values == NEW] = 2
        codes[(codes > 0) & (ds["unlike"].values == 1)] = 3
        status = pd.Categorical.from_codes(codes, pd.Index(STATUSES)).remove_unused_categories()
        name = free_name("answer", ds.variables)
        return cls(ds.assign({name: ("sample", status)}), name)

    @property
    def is_calibration(self) -> bool:
        return "target" in self.dataset.dims

    @property
    def names(self) -> list[Any]:
        """The targets, or the classes."""
        return self.dataset["target" if self.is_calibration else "category"].values.tolist()

    @property
    def chosen(self) -> int:
        """The model's number of components, or 1 if the others are not known here."""
        return int(self.dataset["n_components"]) if self.tried > 1 else 1

    @property
    def tried(self) -> int:
        return self.dataset.sizes["tried"] if "predicted_cv_curve" in self.dataset else 1

    @property
    def default_look(self) -> dict[str, Any]:
        """The labels that colour and shape the points, unless the user names others."""
        status = self.status if len(set(self.dataset[self.status].values)) > 1 else None
        if self.is_calibration:
            return {"color": status or automatic_color(self.dataset), "marker": "auto"}
        return {"color": self._class_label or "predicted", "marker": status or "auto"}

    def position(self, name: Hashable | None) -> int:
        """Find a target or a class; None means the first."""
        option = "target" if self.is_calibration else "A class"
        return 0 if name is None else self.names.index(one_of(option, name, self.names))

    def count(self, n_components: int | None) -> int:
        """Check a number of components; None means the model's own."""
        if n_components is None:
            return self.chosen
        return int(one_of("n_components", n_components, range(1, self.tried + 1)))

    @cached_property
    def _is_held_out(self) -> Array:
        return np.asarray(self.dataset[self.status].values == STATUSES[0])

    def _values(self, name: str, **where: int) -> Array:
        return self.dataset[name].isel(where).transpose(..., "sample").values

    def _answers(self, name: str, end: str = "", **where: int) -> Array:
        """Return a result (n,), from while the sample was held out if it was."""
        plain = self._values(name + end, **where)
        if f"{name}_cv{end}" not in self.dataset:
            return plain
        return np.where(self._is_held_out, self._values(f"{name}_cv{end}", **where), plain)

    def _by_count(self, name: str, own: Array, **where: int) -> Array:
        """Return the answers (k, n) for each number of components, given the model's ``own``."""
        if self.tried == 1:
            return own[None].astype(float)
        values = self._values(f"{name}_cv_curve", **where).astype(float)
        values[self.chosen - 1] = own
        return values

    def _label(self, name: str) -> str | None:
        """Find a label of the user's, which is renamed if a result has its name."""
        ds = self.dataset
        return next(
            (n for n in (f"{name}_label", name) if n in ds and ds[n].dims == ("sample",)), None
        )

    def measured(self, at: int) -> Array:
        label = self._label(self.names[at])
        if label is None:
            return np.full(self.dataset.sizes["sample"], np.nan)
        return pd.to_numeric(self.dataset[label].to_series(), errors="coerce").to_numpy(float)

    @property
    def main_axes(self) -> tuple[str, str]:
        """The columns of a calibration's main plot. With nothing measured, it goes by sample."""
        measured = any(np.isfinite(self.measured(at)).any() for at in range(len(self.names)))
        return "measured" if measured else "order", "predicted"

    def units(self, at: int) -> str:
        return str(self.dataset["target_units"].values[at])

    def _title(self, text: str, at: int) -> str:
        return f"{text} ({self.units(at)})" if self.units(at) else text

    def target_columns(self, at: int) -> dict[str, Column]:
        """Return a target's ``measured`` and ``predicted`` values, and their ``residual``."""
        own, low, high = (self._answers("predicted", e, target=at) for e in ("", "_low", "_high"))
        predicted, measured = self._by_count("predicted", own, target=at), self.measured(at)
        name = self.names[at]
        titles = (f"Measured {name}", f"Predicted {name}", "Predicted − measured")
        across, up, difference = (self._title(text, at) for text in titles)
        return {
            # A sample that was not measured lies on the diagonal.
            "measured": Column(np.where(np.isnan(measured), predicted, measured), across),
            "predicted": Column(predicted, up, None, low, high),
            "residual": Column(
                predicted - measured, difference, 0.0, low - measured, high - measured
            ),
        }

    def sample_columns(self) -> dict[str, Column]:
        """Return the samples' ``order``, and any scores and distances."""
        ds, columns = self.dataset, {}
        columns["order"] = Column(np.arange(1.0, ds.sizes["sample"] + 1)[None], "Sample order")
        for name, title in (("t2", "T²"), ("q", "Q")):
            if name in ds:
                ratio = ds[name].values[None] / (float(ds[f"{name}_limit"]) or np.nan)
                columns[name] = Column(_decades(ratio), f"log₁₀({title} / limit)", 0.0)
        if "class_distance" in ds:
            for at, name in enumerate(self.names):
                own = self._answers("class_distance", category=at)
                distance = _decades(self._by_count("class_distance", own, category=at))
                columns[f"class{at}"] = Column(distance, f"log₁₀(distance to {name} / limit)", 0.0)
        elif not self.is_calibration:
            for at, title in enumerate(component_titles(ds)[:2]):
                columns[f"score{at}"] = Column(self._answers("scores", component=at)[None], title)
        return columns

    def curve(self, at: int) -> Curve | None:
        if self.tried == 1:
            return None
        if self.is_calibration:
            rmsecv = self.dataset["rmsecv_curve"].isel(target=at).values
            return Curve(rmsecv, self._title("RMSECV", at))
        wrong = "Wrong verdicts" if "class_distance" in self.dataset else "Misclassified"
        return Curve(100 * self.dataset["error_curve"].values, f"{wrong}, held out (%)")

    def coefficients(self, at: int) -> Array:
        """Return a target's coefficients (k, p) for each number of components."""
        name = "coefficients_curve" if self.tried > 1 else "coefficients"
        return np.atleast_2d(self.dataset[name].isel(target=at).transpose(..., "feature").values)

    @property
    def _class_label(self) -> str | None:
        return self._label(self.dataset["category"].attrs.get("label", ""))

    @property
    def assignable(self) -> list[str]:
        """The answers that a sample can get."""
        return [*map(str, self.names), *["none of these"] * ("class_distance" in self.dataset)]

    @cached_property
    def known(self) -> Array:
        """Each sample's known class, as a position; −1 if it has none, or another."""
        if (label := self._class_label) is None:
            return np.full(self.dataset.sizes["sample"], -1)
        return pd.Index(self.names, dtype=object).get_indexer(self.dataset[label].values.tolist())

    @cached_property
    def assigned(self) -> Array:
        """The class (k, n) that each sample was given, as a position in :attr:`assignable`."""
        answers = pd.Index([*self.names, *self.assignable[len(self.names) :]], dtype=object)
        own = answers.get_indexer(self._answers("predicted").tolist())
        assigned = np.nan_to_num(self._by_count("predicted", own), nan=-1).astype(int)
        if assigned.max() >= len(answers):
            raise ValueError("Some classes were cut from the model. Select samples instead.")
        return assigned

    @property
    def rows(self) -> Array:
        """Each sample's row of the confusion matrix: its class, or one more row for the others."""
        return np.where(self._is_tested & (self.known >= 0), self.known, len(self.names))

    @property
    def row_names(self) -> list[str]:
        others = "new or unknown" if self._is_held_out.any() else "unknown"
        return [*map(str, self.names), *[others] * bool((self.rows == len(self.names)).any())]

    @property
    def _is_tested(self) -> Array:
        """The samples that figures of merit count: those held out, or else all the new ones."""
        return self._is_held_out | (not self._is_held_out.any())

    def confusion(self, count: int) -> Array:
        """Return the number of samples in each row, by the answer that they got."""
        assigned = self.assigned[count - 1]
        table = np.zeros((len(self.row_names), len(self.assignable)), int)
        np.add.at(table, (self.rows[assigned >= 0], assigned[assigned >= 0]), 1)
        return table

    def merits(self, at: int, count: int) -> str:
        """Word how well the model does with a number of components."""
        held_out = self._is_held_out.any()
        if self.is_calibration:
            found = self._calibration_merits(at, count, "RMSECV" if held_out else "RMSEP")
        else:
            found = self._class_merits(count)
        parts = [f"{'Held out' if held_out else 'New samples'}: {found}"] * bool(found)
        if count != self.chosen and not self._is_held_out.all():
            parts.append(f"Set the components to {self.chosen} to see the new samples")
        elif unlike := int((self.dataset[self.status].values == STATUSES[3]).sum()):
            parts.append(
                f"{unlike:,} {'sample is' if unlike == 1 else 'samples are'} {STATUSES[3]}"
            )
        return ". ".join([*parts, *filter(None, [p_value_note(self.dataset)])])

    def _calibration_merits(self, at: int, count: int, error: str) -> str:
        own, measured = self._answers("predicted", target=at), self.measured(at)
        misses = self._by_count("predicted", own, target=at)[count - 1] - measured
        if not (rows := self._is_tested & np.isfinite(misses)).any():
            return ""
        squares, spread = np.mean(misses[rows] ** 2), measured[rows].var()
        parts = [
            f"{error} {squares**0.5:.3g} {self.units(at)}".strip(),
            f"bias {misses[rows].mean():.2g}",
            *([f"R² {1 - squares / spread:.3f}"] if spread else []),
        ]
        return ", ".join(parts).replace(" -", " −")

    def _class_merits(self, count: int) -> str:
        table = self.confusion(count)[: len(self.names)]
        if not (total := table.sum()):
            return ""
        largest = table.sum(axis=1).max() / total
        return f"{np.trace(table) / total:.1%} right (the largest class is {largest:.0%})"


def _decades(ratios: Array) -> Array:
    return np.log10(np.maximum(ratios, 1e-6))
