import shutil
import subprocess

import numpy as np
import pytest
from numpy.testing import assert_allclose

from peakzoom import locate

R_MODEL = """
d <- read.csv(commandArgs(TRUE)[1]); u <- (d$temp - 170) / 10; v <- (d$time - 60) / 20
fit <- lm(gain ~ day + cbind(u, v) + I(u * v) + cbind(u^2, v^2), d)
misfit <- anova(fit, lm(gain ~ interaction(day, temp, time, drop = TRUE), d))
cat(sprintf("%.17g", c(coef(summary(fit)), anova(fit)$F[1:4], misfit$F[2], misfit$Pr[2])))
"""


@pytest.mark.skipif(not shutil.which("Rscript"), reason="R is not installed")
def test_coefficients_and_tests_equal_r(trial, tmp_path):
    trial.to_csv(tmp_path / "trial.csv")
    output = subprocess.check_output(["Rscript", "-e", R_MODEL, tmp_path / "trial.csv"], text=True)
    summary = locate(trial, "gain", block="day").summary(centre=[170, 60], scale=[10, 20])
    anova = summary.anova
    ours = [*summary.coefficients.T.to_numpy().flat, *anova.F.dropna(), anova.p["lack of fit"]]
    assert_allclose(ours, np.array(output.split(), float), rtol=1e-8)


@pytest.mark.parametrize(
    ("eigenvalues", "kind"),
    [([-1, -3], "maximum"), ([3, 1], "minimum"), ([1, -3], "saddle"), ([0, -3], "ridge")],
)
def test_canonical_analysis_of_an_exact_quadratic(composite, eigenvalues, kind):
    z, axes = composite[0], np.array([[0.8, -0.6], [0.6, 0.8]])
    location = 0.5 * axes[:, 1]
    canonical = locate(z, 7 + ((z - location) @ axes) ** 2 @ eigenvalues).summary(scale=1).canonical
    assert (canonical.kind, canonical.inside) == (kind, True)
    assert_allclose(canonical.eigenvalues, eigenvalues, atol=1e-12)
    assert_allclose(canonical.eigenvectors, axes)
    assert_allclose([*canonical.stationary_point, canonical.height], [*location, 7])


def test_the_stationary_point_survives_units_of_very_different_size(trial):
    expected = locate(trial, "gain", block="day").summary().canonical.stationary_point
    scaled = trial.assign(temp=trial.temp * 1e9, time=trial.time * 1e-9)
    canonical = locate(scaled, "gain", block="day").summary().canonical
    assert canonical.kind == "maximum"
    assert_allclose(canonical.stationary_point, expected * [1e9, 1e-9])


def test_the_summary_of_a_minimum_is_of_the_response_as_given(trial):
    peak = locate(trial.assign(gain=-trial.gain), "gain", block="day", minimize=True)
    assert peak.summary().canonical.kind == "minimum"
    assert peak.summary().canonical.height == pytest.approx(peak.height)
    for heading in ("temp:time", "block tue", "lack of fit", "pure error", "Eigenvalues"):
        assert heading in str(peak.summary())


@pytest.mark.parametrize("coding", [{"scale": 0}, {"centre": [1, 2, 3]}, {"scale": np.nan}])
def test_a_bad_coding_is_named(trial, coding):
    with pytest.raises(ValueError, match=next(iter(coding))):
        locate(trial, "gain", block="day").summary(**coding)


def test_the_default_coding_does_not_depend_on_the_units(trial):
    summaries = [
        locate(frame, "gain", block="day").summary()
        for frame in (trial, trial.assign(time=trial.time * 60))
    ]
    assert_allclose(summaries[0].coding.scale, np.sqrt(2) * np.array([10, 20]))
    assert_allclose(*(summary.canonical.eigenvalues for summary in summaries))


def test_a_category_is_an_additive_effect(trial):
    by_level, by_block = (locate(trial, "gain", block=b).summary() for b in (None, "day"))
    assert_allclose(by_level.coefficients, by_block.coefficients)
    assert by_level.anova.index[0] == "day"
    assert "None: no factor is numeric" in str(locate(trial[["day", "gain"]], "gain").summary())


def test_a_mixture_s_stationary_point_has_all_parts():
    x = np.random.default_rng(0).dirichlet(np.ones(3), 30)
    canonical = locate(x, -np.sum((x - [0.2, 0.3, 0.5]) ** 2, axis=1)).summary().canonical
    assert (canonical.kind, canonical.inside) == ("maximum", True)
    assert_allclose(canonical.stationary_point[["x1", "x2", "x3"]], [0.2, 0.3, 0.5])
