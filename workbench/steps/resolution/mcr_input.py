"""What ``mcr`` asks of its options and of a table."""

import numbers
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from workbench.data import checks
from workbench.data.arrays import Array
from workbench.data.table import Table
from workbench.steps.decomposition.match import on_features
from workbench.steps.decomposition.mlpca_input import affordable_rank, largest_rank

UNIMODAL = (None, "scores", "loadings", "both")
MOST_COMPONENTS = 50
RESOLVED = 1e-6  # the fit cannot see a component smaller than this share of the largest
# Shares of the signal that lie below 0, beyond the noise.
NEGATIVE_WARNING, NEGATIVE_LIMIT = 0.02, 0.25


def checked_closure(closure: Any) -> float | None:
    """Return the sum that each sample's contributions must have, if any."""
    if closure is None or closure is False:
        return None
    if not isinstance(closure, numbers.Real) or not 0 < float(closure) < np.inf:
        raise ValueError(
            "closure is the sum of each sample's contributions, so it must be a positive number "
            f"such as 1 or 100, not {closure!r}."
        )
    return float(closure)


def checked_unimodal(unimodal: Any) -> str | None:
    """Return which side has one maximum."""
    if isinstance(unimodal, bool):
        return "scores" if unimodal else None
    return checks.one_of("unimodal", unimodal, UNIMODAL)


def checked_features(name: str, given: Any, table: Table) -> list[Any] | None:
    """Return some of the features' names, as plain values."""
    if given is None:
        return None
    names = pd.Index([given] if np.isscalar(given) else list(np.asarray(given, object).ravel()))
    if len(unknown := names[~names.isin(table.features)]):
        raise ValueError(
            f"{name} names {checks.quoted(unknown)}, and the features are "
            f"{checks.quoted(table.features, 15)}."
        )
    return table.features[table.features.isin(names)].tolist() or None


def checked_known(known: Any, ds: xr.Dataset, count: int) -> Array | None:
    """Return the first components' profiles (m, p), which are NaN where they are unknown."""
    if known is None:
        return None
    names, spectra = on_features(known, ds)
    if len(spectra) > count:
        raise ValueError(
            f"known has {len(spectra)} profiles, and n_components is {count}. "
            "Give one profile to a row, and no more than there are components."
        )
    highest = np.nanmax(spectra, axis=1, initial=0)
    faults = {
        "has no value at any of the features": np.isnan(spectra).all(axis=1),
        "has an infinite value": np.isinf(spectra).any(axis=1),
        "is negative in places": (spectra < -0.05 * highest[:, None]).any(axis=1),
        "is 0 at every feature": (spectra == 0).all(axis=1),
    }
    for fault, which in faults.items():
        if which.any():
            raise ValueError(f"The known profile {checks.quoted(names[which])} {fault}.")
    whole = spectra[~np.isnan(spectra).any(axis=1)]
    if len(whole) and np.linalg.matrix_rank(whole / whole.max(axis=1)[:, None]) < len(whole):
        raise ValueError(
            "One known profile is a multiple or a mixture of the others, so their contributions "
            "cannot be told apart. Leave it out."
        )
    return spectra.clip(0)  # a measured baseline scatters about 0


def checked_absent(absent: Any, table: Table, count: int) -> Array | None:
    """Return where each component is known to be absent, (n, k)."""
    if absent is None:
        return None
    mask = np.zeros((len(table.samples), count), bool)
    if not isinstance(absent, Mapping):
        if np.shape(absent) != mask.shape or np.asarray(absent).dtype != bool:
            raise ValueError(
                'absent gives the samples that lack a component, as in absent={2: ["blank"]}, '
                f"or is a table of True and False, {mask.shape[0]:,} samples × {count} components."
            )
        return np.array(absent)
    for component, samples in absent.items():
        at = checks.whole_number("A component in absent", component, most=count) - 1
        given = np.atleast_1d(samples)
        if given.dtype == bool and given.shape == (len(mask),):
            mask[:, at] = given
        elif len(unknown := given[~pd.Index(given).isin(table.samples)]):
            raise ValueError(f"absent names {checks.quoted(unknown)}, and no sample has that name.")
        else:
            mask[:, at] = table.samples.isin(given)
    return mask


def check_constraints(
    table: Table, known: Array | None, absent: Array | None, closure: float | None, unimodal: Any
) -> None:
    """Refuse constraints that contradict each other."""
    if absent is not None and absent.all(axis=0).any():
        raise ValueError(
            f"Component {absent.all(axis=0).argmax() + 1} is absent from every sample, so it "
            "cannot be resolved. Ask for one component fewer."
        )
    if absent is not None and closure is not None and absent.all(axis=1).any():
        empty = checks.name_samples(table, np.asarray(absent.all(axis=1)))
        raise ValueError(
            f"Every component is absent from {empty}, "
            f"so the contributions there cannot add up to closure={closure:g}."
        )
    if known is None or unimodal not in ("loadings", "both"):
        return
    for number, profile in enumerate(known, 1):
        line = profile[~np.isnan(profile)]
        below = np.minimum(np.maximum.accumulate(line), np.maximum.accumulate(line[::-1])[::-1])
        if (below - line).max() > 0.05 * line.max():
            raise ValueError(
                f"The known profile of component {number} has more than one maximum, and "
                f'unimodal="{unimodal}" allows one.'
            )


def check_size(table: Table, count: int) -> None:
    """Refuse more components than the table has cells for, or than the memory would hold."""
    checks.within_rank("n_components", count, max(1, largest_rank(table, "none", count)))
    if count > (most := min(MOST_COMPONENTS, affordable_rank(table))):
        raise ValueError(
            f"mcr takes up to {most} components for a table of this size, not {count}. Ask for "
            "fewer, or fit some of the samples and take the rest through wb.project."
        )


def check_sign(table: Table) -> None:
    """Refuse a table that non-negative components cannot describe."""
    values = table.values
    if not (values > 0).any():
        raise ValueError("No value is above 0, so there is nothing for mcr to resolve.")
    if not (values < 0).any():
        return
    sizes = values if table.errors is None else values / np.where(table.sd > 0, table.sd, np.inf)
    negative = sizes < (0 if table.errors is None else -3)
    share = np.sum(sizes[negative] ** 2) / np.nansum(sizes**2)
    if share > NEGATIVE_WARNING:
        message = (
            f"{share:.0%} of the signal is negative, in {checks.name_cells(table, negative)}, and "
            "non-negative components cannot fit that. Centring, derivatives and SNV give such "
            "values: leave them out before mcr, or use wb.ica."
        )
        if share > NEGATIVE_LIMIT:
            raise ValueError(message)
        checks.warn(message)


def check_resolved(scores: Array, profiles: Array, *, known: int) -> None:
    """Refuse a fit in which a component has vanished, or is a mixture of the others.

    The first ``known`` components may be absent.
    """
    scores, profiles = np.nan_to_num(scores), np.nan_to_num(profiles)
    count, absent = scores.shape[1], int((~scores[:, :known].any(axis=0)).sum())
    amounts = profiles * scores.mean(axis=0)
    # The rank of the product, with every sample and feature at one size.
    cores = (
        np.linalg.qr(factor / factor.sum(axis=1, keepdims=True).clip(1e-300))[1]
        for factor in (scores / scores.mean(axis=0).clip(1e-300), amounts)
    )
    found = absent + np.linalg.matrix_rank(next(cores) @ next(cores).T, rtol=RESOLVED)
    if found < count or not profiles.any(axis=0).all():
        raise ValueError(
            f"n_components={count} is more than this data holds: "
            f"only {min(found, count - 1)} can be told apart."
        )


def signal_to_noise(table: Table) -> Array:
    """Return each feature's ratio as EPA PMF 5 defines it: the mean of max(0, (x − sd) / sd)."""
    sd = table.sd
    return np.nanmean((table.values / np.where(sd > 0, sd, np.inf) - 1).clip(0), axis=0)
