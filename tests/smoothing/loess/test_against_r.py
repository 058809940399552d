import io
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from peakzoom.smoothing.loess import loess

HERE = Path(__file__).parent
REFERENCE = pd.read_csv(HERE / "reference.csv")


@pytest.mark.parametrize("name", REFERENCE.case.unique())
def test_fit_predictions_and_standard_errors_equal_r(name):
    case = REFERENCE[REFERENCE.case == name].dropna(axis=1, how="all")
    points, observed = case.filter(regex="^x"), case.y.notna()
    options = case.iloc[0][["span", "degree", "normalize", "family"]].to_dict()
    fit = loess(points[observed], case.y[observed], weights=case.weight[observed], **options)
    values, errors = fit.predict(points, se=True)
    assert_allclose(fit.fitted, case.fit[observed], rtol=0, atol=1e-8)
    assert_allclose(values, case.fit, rtol=0, atol=1e-8)
    assert_allclose(errors, case.se, rtol=0, atol=1e-8)


@pytest.mark.skipif(not shutil.which("Rscript"), reason="R is not installed")
def test_the_script_regenerates_the_reference(tmp_path):
    subprocess.run(["Rscript", HERE / "reference.R", tmp_path / "fresh.csv"], check=True)
    fresh = pd.read_csv(tmp_path / "fresh.csv")
    pd.testing.assert_frame_equal(fresh, REFERENCE, rtol=0, atol=1e-9)


@pytest.mark.skipif(not shutil.which("Rscript"), reason="R is not installed")
@pytest.mark.parametrize(
    ("name", "factors", "response", "span", "degree"),
    [("cars", ["speed"], "dist", 0.5, 1), ("trees", ["Girth", "Height"], "Volume", 0.75, 2)],
)
def test_data_sets_that_r_ships(name, factors, response, span, degree):
    code = f"""
    model <- loess({response} ~ {" + ".join(factors)}, {name}, span = {span}, degree = {degree},
                   surface = "direct", statistics = "exact")
    write.csv(cbind({name}, predict(model, se = TRUE)[1:2]))
    """
    data = pd.read_csv(io.BytesIO(subprocess.check_output(["Rscript", "-e", code])))
    fit = loess(data[factors], data[response], span=span, degree=degree)
    assert_allclose(fit.fitted, data.fit, rtol=0, atol=1e-8)
    assert_allclose(fit.standard_errors, data["se.fit"], rtol=0, atol=1e-8)


def test_the_span_is_rounded_to_neighbours_as_in_r():
    x = np.arange(100.0) ** 1.5
    y = np.cos(x)
    # 100 * 0.29 is a little under 29 in floating point.
    assert_allclose(loess(x, y, span=0.29).fitted, loess(x, y, span=0.295).fitted)
    assert not np.allclose(loess(x, y, span=0.29).fitted, loess(x, y, span=0.289).fitted)
