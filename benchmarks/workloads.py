"""A call of every public function, panel and command, on mixtures of any size."""

import contextlib
import io
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.signal
import xarray as xr
from sklearn import decomposition

import workbench as wb
from workbench.app.cli import main as command
from workbench.plot.drawing.style import png

RANK = 4


class Inputs:
    """Spectra of three classes of mixtures, measured twice, and results made on first use."""

    def __init__(self, samples: int, features: int, folder: Path) -> None:
        rng = np.random.default_rng(samples)
        axis, self.group = np.linspace(0, 1, features), np.arange(samples) // 2 % 3
        centres = rng.uniform(0, 1, (RANK, 3, 1))
        self.pure = np.exp(-(((axis - centres) / 0.04) ** 2)).sum(axis=1) + 0.2
        amounts = rng.gamma(4, 0.25, (samples // 2, RANK)).repeat(2, axis=0)
        truth = (amounts + 2 * np.eye(3, RANK)[self.group]) @ self.pure
        self.sd = 0.004 * truth * np.exp(0.7 * rng.standard_normal(truth.shape))
        self.values, self.folder = rng.normal(truth, self.sd), folder
        self.amount = amounts[:, -1]
        self.axis = np.arange(400, 400 + features)
        self.size = {"n_samples": samples, "n_features": features}
        groups = np.array(list("ABC"))[self.group]
        self.labels = {"amount": self.amount, "group": groups, "pot": np.arange(samples) // 2}

    def build(self):
        return wb.dataset(self.values, sd=self.sd, features=self.axis, **self.labels)

    def written(self, name: str, write) -> Path:
        write(self.folder / name)
        return self.folder / name

    ds = cached_property(lambda self: self.build())
    with_sd = cached_property(lambda self: self.ds)
    fit = cached_property(lambda self: wb.mlpca(self.with_sd, RANK))
    view = cached_property(lambda self: wb.pca(wb.normalize(self.fit), weighted=True))
    scan = cached_property(lambda self: wb.rank_scan(self.ds))
    checked = cached_property(lambda self: wb.distances(self.view))
    pursuit = cached_property(lambda self: wb.projection_pursuit(self.fit))
    tested = cached_property(lambda self: wb.significance(self.pursuit))
    trace = cached_property(lambda self: wb.ridge_trace(self.fit))
    sources = cached_property(lambda self: wb.ica(self.ds, RANK))
    source_scan = cached_property(lambda self: wb.ica_scan(self.ds))
    resolved = cached_property(lambda self: wb.mcr(self.ds, RANK))
    ranked = cached_property(lambda self: wb.rank_features(self.ds, "group"))
    calibration = cached_property(lambda self: wb.pls(self.ds, "amount"))
    classifier = cached_property(lambda self: wb.plsda(self.ds, "group"))
    class_models = cached_property(lambda self: wb.simca(self.ds, "group"))
    grid = cached_property(lambda self: small_grid())
    library = cached_property(lambda self: wb.dataset(self.pure, features=self.axis))
    cube = cached_property(lambda self: xr.DataArray(self.values.reshape(10, -1, len(self.axis))))
    image = cached_property(lambda self: wb.pca(wb.unfold(self.cube)))
    pair = cached_property(lambda self: {"PCA": self.view, "Pursuit": self.pursuit})
    two = cached_property(lambda self: self.ds.isel(feature=[0, -1]))
    csv = cached_property(lambda self: self.written("con.csv", self.ds["value"].to_pandas().to_csv))
    sd_csv = cached_property(
        lambda self: self.written("unc.csv", self.ds["value_sd"].to_pandas().to_csv)
    )
    saved = cached_property(
        lambda self: self.written("view.nc", lambda path: wb.save(self.view, path))
    )
    saved_model = cached_property(
        lambda self: self.written("model.nc", lambda path: wb.save(self.calibration, path))
    )


class Image(Inputs):
    """The same mixtures as the pixels of a square image. Only MLPCA is given their errors."""

    def __init__(self, rows: int, columns: int, features: int, folder: Path) -> None:
        super().__init__(rows * columns, features, folder)
        pixels = self.values.reshape(rows, columns, features)
        self.cube = xr.DataArray(pixels, dims=("y", "x", "band"), coords={"band": self.axis})

    def build(self):
        labels = {name: ("sample", label) for name, label in self.labels.items()}
        return wb.unfold(self.cube).assign_coords(labels)

    with_sd = cached_property(Inputs.build)
    view = cached_property(lambda self: wb.pca(self.ds))


def small_grid():
    def judge(view, data):
        return {"explained": float(view["explained"].sum())}

    return wb.simulate.triangle_grid({"PCA": wb.pca}, judge, alphas=[0.1, 0.9], repeats=1)


def shown(panel) -> None:
    """Do the kernel's whole share of showing a panel, its still picture included."""
    panel.get_state()
    panel._repr_mimebundle_()
    panel.close()


def drawn(figure) -> None:
    png(figure, dpi=100)


def explored(ds) -> None:
    app = wb.explore(ds)
    if app.error:
        raise ValueError(app.error)
    shown(app)


def commanded(*words) -> None:
    said = io.StringIO()
    with (
        contextlib.redirect_stdout(io.TextIOWrapper(io.BytesIO(), "utf-8")),
        contextlib.redirect_stderr(said),
    ):
        if command([str(word) for word in words]):
            raise ValueError(said.getvalue())


# Each call's parameters name the inputs that it needs, which are made before it is timed.
CALLS = {
    "dataset": lambda build: build(),
    "covariance": lambda fit: wb.covariance(fit.isel(sample=[0])),
    "read": lambda csv: wb.read(csv),
    "save": lambda view, folder: wb.save(view, folder / "out.nc"),
    "load": lambda saved: wb.load(saved),
    "export": lambda view, folder: wb.export(view, folder / "out.xlsx"),
    "with_errors": lambda ds: wb.with_errors(ds, proportional=0.1),
    "errors_from_replicates": lambda ds: wb.errors_from_replicates(ds, "pot"),
    **{
        name: lambda ds, name=name: getattr(wb, name)(ds)
        for name in (
            "normalize",
            "center",
            "scale",
            "snv",
            "msc",
            "savgol",
            "baseline",
            "log",
            "clr",
            "impute",
        )
    },
    "resample": lambda ds, axis: wb.resample(ds, axis[:-1:2] + 0.5),
    "pca": lambda ds: wb.pca(ds),
    "mlpca": lambda with_sd: wb.mlpca(with_sd, RANK),
    "rank_scan": lambda ds: wb.rank_scan(ds),
    "project": lambda view, ds: wb.project(view, ds),
    "with_new": lambda view, ds: wb.with_new(view, ds),
    "replay": lambda view: wb.replay(view),
    "bootstrap": lambda view: wb.bootstrap(view, draws=20),
    "cross_validate": lambda view: wb.cross_validate(view),
    "summary": lambda view: repr(wb.summary(view)),
    "flip": lambda view: wb.flip(view),
    "standardize_scores": lambda view: wb.standardize_scores(view),
    "convert_units": lambda ds: wb.convert_units(ds, 1000),
    "cluster": lambda view: wb.cluster(view),
    "rank_features": lambda ds: wb.rank_features(ds, "group"),
    "filter_features": lambda ds: wb.filter_features(ds, qc=("group", "A"), rsd=1),
    "correct_drift": lambda ds: wb.correct_drift(
        ds.isel(sample=slice(150)), qc=("group", "A"), order="pot"
    ),
    "mcr": lambda ds: wb.mcr(ds, RANK),
    "ambiguity": lambda resolved: wb.ambiguity(resolved),
    "pls": lambda ds: wb.pls(ds, "amount"),
    "pcr": lambda ds: wb.pcr(ds, "amount", RANK),
    "plsda": lambda ds: wb.plsda(ds, "group"),
    "simca": lambda ds: wb.simca(ds, "group"),
    "predict": lambda calibration, ds: wb.predict(calibration, ds),
    "permutation_test": lambda calibration: wb.permutation_test(calibration, draws=19),
    "distances": lambda view: wb.distances(view),
    "transparency": lambda view: wb.transparency(view),
    "projection_pursuit": lambda fit: wb.projection_pursuit(fit),
    "choose_optimum": lambda pursuit: wb.choose_optimum(pursuit, 0),
    "ridge_trace": lambda fit: wb.ridge_trace(fit),
    "compression_trace": lambda ds: wb.compression_trace(ds, compress=range(3, 9)),
    "significance": lambda pursuit: wb.significance(pursuit),
    "factor_analysis": lambda ds: wb.factor_analysis(ds, RANK),
    "ppca": lambda ds: wb.ppca(ds, RANK),
    "ica": lambda ds: wb.ica(ds, RANK),
    "ica_scan": lambda ds: wb.ica_scan(ds),
    "oriented_ica": lambda ds: wb.oriented_ica(ds, RANK, "group"),
    "compare_classifiers": lambda ds: wb.compare_classifiers(ds, "group", RANK),
    "match": lambda sources, library: wb.match(sources, library),
    "unfold": lambda cube: wb.unfold(cube),
    "refold": lambda image: wb.refold(image["scores"]),
    "metrics.fisher_ratio": lambda view: wb.metrics.fisher_ratio(view, "group"),
    "metrics.neighbour_accuracy": lambda view: wb.metrics.neighbour_accuracy(view, "group"),
    "metrics.subspace_angle": lambda view, fit: wb.metrics.subspace_angle(view, fit),
    "estimators.MLPCA": lambda values, sd: wb.estimators.MLPCA(RANK).fit(values, sd=sd),
    "estimators.ProjectionPursuit": lambda values: wb.estimators.ProjectionPursuit(
        compress=RANK
    ).fit(values),
    "estimators.JADE": lambda values: wb.estimators.JADE(RANK).fit(values),
    "panels.scores": lambda view: shown(wb.panels.scores(view)),
    "panels.ridge": lambda trace: shown(wb.panels.ridge(trace)),
    "panels.compare": lambda pair: shown(wb.panels.compare(pair)),
    "panels.components": lambda sources: shown(wb.panels.components(sources)),
    "panels.predictions": lambda calibration: shown(wb.panels.predictions(calibration)),
    "panels.errors": lambda ds: shown(wb.panels.errors(ds)),
    "panels.oblique": lambda: shown(wb.panels.oblique()),
    "plot.scores": lambda view: drawn(wb.plot.scores(view)),
    "plot.loadings": lambda view: drawn(wb.plot.loadings(view)),
    "plot.biplot": lambda view: drawn(wb.plot.biplot(view)),
    "plot.rank_scan": lambda scan: drawn(wb.plot.rank_scan(scan)),
    "plot.chi2_pp": lambda fit: drawn(wb.plot.chi2_pp(fit)),
    "plot.distances": lambda checked: drawn(wb.plot.distances(checked)),
    "plot.contributions": lambda checked: drawn(wb.plot.contributions(checked, 0)),
    "plot.residuals": lambda checked: drawn(wb.plot.residuals(checked)),
    "plot.compare": lambda pair: drawn(wb.plot.compare(pair)),
    "plot.ridge_trace": lambda trace: drawn(wb.plot.ridge_trace(trace)),
    "plot.stability": lambda trace: drawn(wb.plot.stability(trace)),
    "plot.optima": lambda pursuit: drawn(wb.plot.optima(pursuit)),
    "plot.null_distribution": lambda tested: drawn(wb.plot.null_distribution(tested)),
    "plot.polar": lambda two: drawn(wb.plot.polar(two)),
    "plot.sources": lambda sources: drawn(wb.plot.sources(sources)),
    "plot.source_histograms": lambda sources: drawn(wb.plot.source_histograms(sources)),
    "plot.proportions": lambda sources: drawn(wb.plot.proportions(sources)),
    "plot.ica_scan": lambda source_scan: drawn(wb.plot.ica_scan(source_scan)),
    "plot.sd_against_signal": lambda ds: drawn(wb.plot.sd_against_signal(ds)),
    "plot.sd_map": lambda ds: drawn(wb.plot.sd_map(ds)),
    "plot.error_correlation": lambda fit: drawn(wb.plot.error_correlation(fit)),
    "plot.scree": lambda view: drawn(wb.plot.scree(view)),
    "plot.dendrogram": lambda ds: drawn(wb.plot.dendrogram(ds)),
    "plot.heatmap": lambda ds: drawn(wb.plot.heatmap(ds)),
    "plot.feature_ranking": lambda ranked: drawn(wb.plot.feature_ranking(ranked)),
    "plot.feature_boxes": lambda ranked: drawn(wb.plot.feature_boxes(ranked)),
    "plot.profiles": lambda resolved: drawn(wb.plot.profiles(resolved)),
    "plot.source_contributions": lambda resolved: drawn(wb.plot.source_contributions(resolved)),
    "plot.observed_fitted": lambda resolved: drawn(wb.plot.observed_fitted(resolved)),
    "plot.signal_to_noise": lambda resolved: drawn(wb.plot.signal_to_noise(resolved)),
    "plot.predicted": lambda calibration: drawn(wb.plot.predicted(calibration)),
    "plot.prediction_residuals": lambda calibration: drawn(
        wb.plot.prediction_residuals(calibration)
    ),
    "plot.coefficients": lambda calibration: drawn(wb.plot.coefficients(calibration)),
    "plot.validation_curve": lambda calibration: drawn(wb.plot.validation_curve(calibration)),
    "plot.confusion": lambda classifier: drawn(wb.plot.confusion(classifier)),
    "plot.coomans": lambda class_models: drawn(wb.plot.coomans(class_models)),
    "plot.grid_maps": lambda grid: drawn(wb.plot.grid_maps(grid)),
    "examples.load": lambda: wb.examples.load("st_louis"),
    "examples.names": lambda: wb.examples.names(),
    "examples.path": lambda: wb.examples.path("st_louis"),
    **{
        f"simulate.{name}": lambda size, name=name: getattr(wb.simulate, name)(**size)
        for name in ("few_samples", "hidden_clusters", "mixtures", "tiny", "triangle")
    },
    "simulate.amino_acids": lambda: wb.simulate.amino_acids(),
    "simulate.hard": lambda values: wb.simulate.hard(n_samples=len(values)),
    "simulate.line": lambda values: wb.simulate.line(n_samples=len(values)),
    "simulate.triangle_grid": small_grid,
    "report": lambda view, folder: wb.report(view, folder / "out.html"),
    "explore": explored,
    "workbench report": lambda csv, sd_csv: commanded(
        "report", csv, "--sd", sd_csv, "-o", f"{csv}.html"
    ),
    "workbench predict": lambda saved_model, csv: commanded(
        "predict", saved_model, csv, "-o", f"{csv}.csv"
    ),
}

# What people do with an image. It has no replicates, and nobody keeps one in a spreadsheet.
FOR_IMAGES = [
    *("unfold", "refold", "save", "load", "with_errors", "normalize", "center", "scale", "snv"),
    *("msc", "savgol", "baseline", "log", "impute", "resample", "pca", "mlpca", "rank_scan"),
    *("project", "cross_validate", "distances", "summary", "cluster", "rank_features", "mcr"),
    *("ambiguity", "pls", "pcr", "plsda", "simca", "predict", "projection_pursuit", "ridge_trace"),
    *("significance", "factor_analysis", "ppca", "ica", "ica_scan", "panels.scores"),
    *("panels.components", "panels.predictions", "plot.scores", "plot.loadings", "plot.sources"),
    *("plot.profiles", "plot.source_contributions", "plot.predicted", "report", "explore"),
]

# The peers take bare arrays: they carry no errors, labels or record. MLPCA's, pursuit's and JADE's
# own peers are too slow for these sizes, and have benchmarks of their own.
PEERS = {
    "read": lambda csv: pd.read_csv(csv),
    "savgol": lambda values: scipy.signal.savgol_filter(values, 11, 2),
    "pca": lambda values: decomposition.PCA(2).fit_transform(values),
    "factor_analysis": lambda values: decomposition.FactorAnalysis(RANK).fit_transform(values),
    "ica": lambda values: decomposition.FastICA(RANK, random_state=0).fit_transform(values.T),
}
