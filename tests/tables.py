"""Small datasets for the tests, one for each error structure."""

import numpy as np
import openpyxl

import workbench as wb

STRUCTURES = ["none", "equal", "by feature", "by cell", "shared", "by sample", "coupled"]


def spectra(samples=12, features=15, seed=0):
    """Positive curves of rank 3, with a little noise."""
    rng = np.random.default_rng(seed)
    axis = np.linspace(0, 1, features)
    peaks = np.exp(-(((axis - np.array([[0.2], [0.5], [0.8]])) / 0.15) ** 2)) + 0.3
    return rng.uniform(1, 4, (samples, 3)) @ peaks + rng.normal(0, 0.01, (samples, features))


def measured(structure="by cell", samples=12, features=15, seed=0, size=0.01):
    rng = np.random.default_rng(seed + 1)

    def covariance(*shape):
        root = rng.normal(size=(*shape, shape[-1] + 2)) * size / np.sqrt(shape[-1])
        return root @ root.mT

    errors = {
        "none": lambda: {},
        "equal": lambda: {"sd": size},
        "by feature": lambda: {"sd": size * rng.uniform(0.5, 2, (1, features))},
        "by cell": lambda: {"sd": size * rng.uniform(0.5, 2, (samples, features))},
        "shared": lambda: {"cov": covariance(features)},
        "by sample": lambda: {"cov": covariance(samples, features)},
        "coupled": lambda: {"cov": covariance(samples * features).reshape((samples, features) * 2)},
    }[structure]()
    return wb.dataset(
        spectra(samples, features, seed),
        samples=[f"s{number}" for number in range(samples)],
        features=400 + 10 * np.arange(features),
        batch=np.arange(samples) % 2,
        **errors,
    )


def assert_close(actual, expected, tolerance=1e-9):
    """Compare relative to the largest entry, so that entries near 0 do not need digits."""
    expected = np.asarray(expected)
    np.testing.assert_allclose(
        actual, expected, rtol=0, atol=tolerance * np.nanmax(np.abs(expected))
    )


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path
