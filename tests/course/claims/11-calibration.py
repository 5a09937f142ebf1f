import numpy as np
from course_claims import claim, numbers


@claim("0 to 38 g/L of glucose, at 446 wavenumbers", "17 standards. The other four")
def _(mixtures, standards, unknowns):
    assert (mixtures["glucose"].min(), mixtures["glucose"].max().round()) == (0, 38)
    assert (standards["value"].shape, unknowns["value"].shape) == ((17, 446), (4, 446))


@claim("more glucose gives less signal near 1,030 cm⁻¹")
def _(mixtures):
    band = mixtures["value"].sel(feature=slice(1020, 1040)).mean("feature")
    assert np.corrcoef(band, mixtures["glucose"])[0, 1] < -0.7


@claim("Even the best line misses by about 7 g/L")
def _(line_error):
    assert round(line_error) == 7


@claim("RMSEC falls with every component, and with eight it is 0.0", "stops falling at five")
def _(errors):
    fitted, held_out = np.transpose(list(errors.values()))
    assert (np.diff(fitted) < 0).all() and errors[8][0] < 0.05
    assert (np.diff(held_out[:5]) < 0).all() and held_out.argmin() == 4


@claim("five components, and an RMSECV of 1.8 g/L", "about a quarter", "above the 1.6 in the table")
def _(model, line_error, errors):
    assert model["n_components"] == 5 and round(model["rmsecv"].item(), 1) == 1.8
    assert round(line_error / model["rmsecv"].item()) == 4 and round(errors[5][1], 1) == 1.6


@claim("Go on to 12. Do the coefficients become smoother or noisier?")
def _(model):
    roughness = model["coefficients_curve"].diff("feature").std("feature").squeeze()
    assert model.sizes["tried"] == 12 and (np.diff(roughness[:6]) > 0).all()
    assert roughness[-1] > roughness[4]


@claim("Is it in the middle of the range of glucose, or at an end?")
def _(model, glucose):
    assert abs(model["predicted_cv"] - model["measured"]).idxmax("sample") == glucose.idxmin()


@claim("All four are within 2 g/L", "each known value lies in its 95% prediction interval")
def _(found):
    assert (abs(found["predicted"] - found["glucose"]) < 2).all()
    assert (found["predicted_low"] < found["glucose"]).all()
    assert (found["glucose"] < found["predicted_high"]).all()


@claim("Almost all the predictions are negative", "Here every spectrum is flagged")
def _(followed):
    assert (followed["predicted"] < 0).mean() > 0.98 and followed["unlike"].sum() == 813


@claim("Both distances are more than 100 times their limits")
def _(followed):
    assert all((followed[name] > 100 * followed[f"{name}_limit"]).all() for name in ("t2", "q"))


@claim(
    "RMSECV falls to 1.4 g/L",
    "it falls from about 50 g/L to about 10",
    "every spectrum is still flagged, and 50 g/L is above the highest standard",
)
def _(printed, again, glucose):
    curve = again["predicted"].values.ravel()
    assert numbers(printed) == [1.4, 100] and glucose.max() < 50
    assert np.round([np.median(curve[:200]), np.median(curve[-200:])], -1).tolist() == [50, 10]


@claim("RMSEC is 0.0 again. RMSECV is about as large as the sd")
def _(printed):
    fitted, held_out, sd = numbers(printed)
    assert fitted == 0 and 0.85 < held_out / sd < 1.15


@claim("PCR's error is more than twice that of PLS", "differ by less than 0.3 g/L")
def _(printed):
    pls_3, pcr_3, pls_5, pcr_5 = numbers(printed)[1::2]
    assert pcr_3 > 2 * pls_3 and abs(pcr_5 - pls_5) < 0.25
