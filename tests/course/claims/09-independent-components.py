import numpy as np
from course_claims import claim, numbers
from pytest import approx
from scipy import stats

import workbench as wb

PEAKS = {"phenylalanine": (258, 282), "tyrosine": (275, 303), "tryptophan": (280, 350)}


def best_matches(view, library):
    return abs(wb.match(view, library).correlation).max("entry").values


def peak_of(landscape):
    place = landscape.isel(landscape.argmax(...))
    return place.excitation.item(), place.emission.item()


@claim("It has the peaks of several compounds, some of them upside down")
def _(mixtures, library):
    assert mixtures.sizes["sample"] == 40 and len(library) == 3
    view = wb.pca(mixtures, 2)
    assert (best_matches(view, library) < 0.9).all()
    assert (view.loadings.min("feature") < -0.4 * view.loadings.max("feature")).all()


@claim("a histogram of its values is far from Gaussian", "makes them more Gaussian")
def _(library):
    assert stats.kurtosis(library, axis=1).min() > 5 > abs(stats.kurtosis(library.sum("source")))


@claim("matches one compound, with a correlation of 0.99", "they can even be negative")
def _(unmixed, library):
    assert len(set(wb.match(unmixed, library).best.values)) == 3
    assert best_matches(unmixed, library).round(2).tolist() == [0.99] * 3
    assert unmixed.scores.min() < 0


@claim("The halves agree at three", "reaches 2 when nothing but noise is left")
def _(mixtures):
    scan = wb.ica_scan(mixtures, 5)
    typical = scan.durbin_watson.median("sample").values
    assert scan.suggested == 3 and typical[1] < 1 and typical[2] == approx(2, abs=0.1)


@claim("A bright pixel is nearly pure, so its spectrum looks like the source")
def _(image):
    view = wb.ica(image, 3)
    brightest = image.value[view.scores.argmax("sample").values]
    assert (np.diag(np.corrcoef(brightest, view.loadings.T)[:3, 3:]) > 0.98).all()


@claim(*(f"| {name.title()} | {x} | {y} |" for name, (x, y) in PEAKS.items()), "These 12 simulated")
def _():
    eems = wb.simulate.amino_acids()
    assert eems.sizes["sample"] == 12
    for name, peak in PEAKS.items():
        assert peak_of(eems.true_sources.sel(source=name)) == approx(peak, abs=1)


@claim("Name each source from the table")
def _(eems, fluorophores):
    names = wb.match(fluorophores, eems.true_sources).best
    landscapes = wb.refold(fluorophores.loadings)
    assert set(names.values) == set(PEAKS)
    for number, name in names.to_series().items():
        assert peak_of(landscapes.sel(component=number)) == approx(PEAKS[name], abs=4)


@claim("The picture is convincing and means nothing")
def _(fooled):
    assert wb.metrics.fisher_ratio(fooled, "group") > 10 and fooled.p_value > 0.05


@claim(
    "no better separated",
    "shuffled labels separate the noise about as well",
    "No shuffle does as well",
)
def _(fooled, real):
    assert real.wilks_lambda > 0.9 * fooled.wilks_lambda
    assert float(fooled.null_wilks_lambda.median() / fooled.wilks_lambda) == approx(1, abs=0.3)
    assert real.null_wilks_lambda.min() > real.wilks_lambda and len(set(real.cultivar.values)) == 3


@claim("With two, one source is still a blend", "the extra one is noise that matches nothing")
def _(printed):
    found = numbers(printed)
    two, four = sorted(found[1:3]), sorted(found[4:])
    assert two[0] < 0.8 and two[1] > 0.98 and four[0] < 0.1 and four[1] > 0.98


@claim("Each row has one entry close to 1", "ICA orders its sources by size")
def _(both, unmixed):
    assert ((both[:3, 3:] > 0.99).sum(axis=1) == 1).all()
    assert (unmixed.explained.diff("component") < 0).all()


@claim("The true bands are correlated", "like their sum and their difference, with a negative lobe")
def _(bands, amounts):
    sources = wb.ica(wb.dataset(amounts @ bands), 2)
    assert np.corrcoef(bands)[0, 1] > 0.5 and abs(np.corrcoef(sources.loadings.T)[0, 1]) < 1e-6
    assert (best_matches(sources, np.array([[1, 1], [1, -1]]) @ bands) > 0.99).all()
    assert sources.loadings[:, 1].min() < -0.9 * sources.loadings[:, 1].max()
