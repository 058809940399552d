import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from peakzoom.models.polynomial import monomials
from peakzoom.smoothing.loess import loess, loess_matrix


def wave(n=120, seed=0):
    rng = np.random.default_rng(seed)
    x = np.sort(rng.uniform(0, 10, n))
    return x, np.sin(x) + rng.normal(0, 0.2, n)


@given(st.integers(0, 99), st.integers(1, 5), st.integers(0, 2), st.floats(0.4, 3), st.booleans())
def test_polynomials_are_reproduced_inside_and_far_outside(seed, d, degree, span, robust):
    rng = np.random.default_rng(seed)
    x, points = rng.random((120, d)), rng.normal(size=(6, d)) * np.logspace(-1, 4, 6)[:, None]
    coefficients = rng.normal(size=monomials(x, degree).shape[1])
    y = monomials(x, degree) @ coefficients
    fit = loess(x, y, span=span, degree=degree, family="symmetric" if robust else "gaussian")
    assert_allclose(fit.fitted, y, atol=1e-10)
    assert_allclose(fit.predict(points), monomials(points, degree) @ coefficients, rtol=1e-8)
    assert_array_equal(fit.robustness_weights, 1)
    assert fit.residual_scale < 1e-10


@pytest.mark.parametrize(("shift", "unit"), [(1.7e9, 1), (0, 1e-200), (0, 1e200)])
def test_units_do_not_matter(shift, unit):
    rng = np.random.default_rng(1)
    x, y = rng.integers(0, 1000, (80, 2)).astype(float), rng.normal(size=80)
    moved = x * [unit, 1] + [shift, 0]
    assert_allclose(loess(moved, y + 1e6).fitted - 1e6, loess(x, y).fitted, atol=1e-9)


@pytest.mark.parametrize("family", ["gaussian", "symmetric"])
def test_a_batch_equals_its_responses_one_by_one(family):
    x = wave()[0]
    batch = np.sin(x) + np.random.default_rng(2).standard_t(2, (3, len(x)))
    together = loess(x, batch, span=0.4, family=family)
    for k, y in enumerate(batch):
        alone = loess(x, y, span=0.4, family=family)
        assert_allclose(together.fitted[k], alone.fitted, atol=1e-12)
        assert_allclose(together.standard_errors[k], alone.standard_errors)
        assert_allclose(together.predict([1, 11])[k], alone.predict([1, 11]))


def test_standard_errors_match_the_spread_over_replicates():
    rng = np.random.default_rng(3)
    x, weights = rng.random((200, 2)), rng.uniform(0.5, 2, 200)
    fit = loess(x, rng.normal(size=(4000, 200)) / np.sqrt(weights), span=0.5, weights=weights)
    values, errors = fit.predict([[0.5, 0.5], [0, 1]], se=True)
    assert_allclose(errors.mean(axis=0), values.std(axis=0), rtol=0.04)


def test_later_changes_to_the_inputs_do_not_reach_the_fit():
    (x, y), weights = wave(), np.ones(120)
    fit = loess(x, y, weights=weights)
    before = fit.predict([3.0])
    x[:], y[:], weights[:60] = 0, 0, 0
    assert fit.predict([3.0]) == before


class TestTies:
    levels = np.repeat([0.0, 1.0, 2.0, 3.0], 10)
    y = 100 + levels**2 + np.tile(np.linspace(-1, 1, 10), 4)

    @pytest.mark.parametrize("span", [0.1, 0.25, 0.5])
    @pytest.mark.parametrize("degree", [0, 1, 2])
    def test_a_neighbourhood_of_one_level_gives_its_mean(self, span, degree):
        fit = loess(self.levels, self.y, span=span, degree=degree)
        assert_allclose(fit.fitted, 100 + self.levels**2)
        assert fit.degrees_of_freedom == pytest.approx(4)

    def test_two_levels_are_joined_by_a_line(self):
        fit = loess(self.levels, self.y, span=0.6)
        assert_allclose(fit.predict([1.25, 1.5]), [101.75, 102.5])

    def test_neighbours_that_are_all_equally_far_count_equally(self):
        assert_allclose(loess(self.levels, self.y, span=0.2).predict([0.5]), [100.5])

    def test_one_site_gives_the_mean_everywhere(self):
        assert_allclose(loess(np.ones(40), self.y).predict([1, 5]), self.y.mean())

    @pytest.mark.parametrize("slope", [0, 2])
    def test_a_constant_or_collinear_predictor_changes_nothing(self, slope):
        x, y = wave()
        assert_allclose(loess(np.c_[x, 3 + slope * x], y).fitted, loess(x, y).fitted, atol=1e-9)

    def test_a_predictor_that_is_nearly_always_the_same_still_counts(self):
        x, rare = wave()[0], np.arange(120) % 20 == 0
        assert_allclose(loess(np.c_[x, rare], x + 5 * rare, degree=1).fitted, x + 5 * rare)


class TestZeroWeights:
    def test_weightless_observations_have_no_influence(self):
        x, y = wave()
        weights = np.arange(120) % 3 > 0
        clean = loess(x, y, weights=weights)
        corrupted = loess(x, np.where(weights, y, 1e6), weights=weights)
        assert_allclose(corrupted.fitted, clean.fitted)
        assert_allclose(corrupted.standard_errors, clean.standard_errors)
        assert clean.residual_degrees_of_freedom < 80

    def test_a_weightless_stretch_is_bridged(self):
        x = np.arange(100.0)
        assert_allclose(loess(x, 1 + x**2, span=0.1, weights=abs(x - 50) > 20).fitted, 1 + x**2)

    def test_only_the_farthest_observation_has_weight(self):
        x = np.arange(10.0)
        assert_allclose(loess(x, x, weights=x == 9).fitted, 9)

    @pytest.mark.parametrize("slope", [0, 2])
    @pytest.mark.parametrize("span", [0.15, 0.3, 0.75])
    def test_an_outlier_on_a_perfect_line_is_ignored(self, slope, span):
        x = np.arange(60.0)
        y = slope * x + 50 * (x == 25)
        fit = loess(x, y, span=span, degree=1, family="symmetric")
        assert_allclose(fit.fitted, slope * x, atol=1e-8)
        assert fit.robustness_weights[25] == 0


class TestSpanChoice:
    @pytest.mark.parametrize("criterion", ["loo", "gcv"])
    def test_the_choice_is_near_the_best_span(self, criterion):
        x, y = wave(400)
        fit = loess(x, y, span=criterion)
        losses = {
            s: np.mean((loess(x, y, span=s).fitted - np.sin(x)) ** 2) for s in fit.span_scores
        }
        assert fit.span == min(fit.span_scores, key=fit.span_scores.get)
        assert losses[fit.span] < 2 * min(losses.values())

    def test_the_scores_follow_their_definitions(self):
        x, y = wave(30)
        span, score = list(loess(x, y, span="loo").span_scores.items())[3]
        left_out = [loess(x, y, span=span, weights=x != site).predict(site)[0] for site in x]
        assert score == pytest.approx(np.mean((y - left_out) ** 2))
        matrix = loess_matrix(x, span=span)
        expected = np.mean((y - matrix @ y) ** 2) / (1 - matrix.trace() / 30) ** 2
        assert loess(x, y, span="gcv").span_scores[span] == pytest.approx(expected)

    def test_outliers_do_not_mislead_the_robust_choice(self):
        x, y = wave(200)
        y[::25] += 30
        assert np.abs(loess(x, y, span="loo", family="symmetric").fitted - np.sin(x)).max() < 0.3

    def test_a_large_search_stops_past_the_minimum(self):
        x, y = wave(2500)
        fit = loess(x, y, span="gcv")
        assert fit.span < max(fit.span_scores) < 1
        assert np.abs(fit.fitted - np.sin(x)).mean() < 0.02

    def test_as_many_observations_as_terms_are_interpolated(self):
        fit = loess([0, 1, 2], [0, 1, 4], span="loo")
        assert_allclose(fit.predict([3]), [9])
        with pytest.raises(ValueError, match="lower the degree or add observations"):
            fit.predict(se=True)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"x": [], "y": []}, "x is empty"),
        ({"x": np.r_[np.arange(19), np.inf]}, r"x\[19\] is inf"),
        ({"y": np.r_[np.nan, np.arange(19)]}, r"y\[0\] is nan"),
        ({"x": np.c_[np.r_[np.arange(19), 1e300], np.arange(20)]}, "holds 1e.300, too far"),
        ({"y": np.ones(19)}, r"y must have shape \(20,\)"),
        ({"y": np.ones((20, 3))}, r"\(batch, 20\)"),
        ({"x": [1, 2], "y": [1, 2]}, "at least 3 observations"),
        ({"span": 0.1}, "too small for degree 2.*at least 0.2$"),
        ({"span": -1}, "span must be a positive number"),
        ({"span": np.nan}, "span must be a positive number"),
        ({"span": "aic"}, "'loo', 'gcv'"),
        ({"degree": 3}, "degree must be at most 2"),
        ({"family": "robust"}, "'symmetric'"),
        ({"iterations": 0}, "iterations must be at least 1"),
        ({"weights": np.ones(3)}, "weights must have shape"),
        ({"weights": -np.ones(20)}, "must not be negative"),
        ({"weights": np.zeros(20)}, "all zero"),
    ],
)
def test_bad_input_is_named(change, message):
    arguments = {"x": np.arange(20), "y": np.arange(20)} | change
    with pytest.raises(ValueError, match=message):
        loess(**arguments)


@given(st.integers(6, 3000), st.integers(0, 2))
def test_the_span_that_the_error_suggests_works(n, degree):
    x = np.arange(n)
    with pytest.raises(ValueError, match="too small") as error:
        loess(x, x, span=1e-9, degree=degree)
    suggested = float(str(error.value).split()[-1])
    assert_allclose(loess(x, x, span=suggested, degree=degree).fitted, x, atol=1e-8)


@pytest.mark.parametrize(
    ("points", "message"),
    [([1, 2, 3], r"shape \(m, 2\)"), ([[0, np.nan]], "finite"), ([[0, 1e300]], "too far")],
)
def test_bad_points_are_named(points, message):
    fit = loess(np.random.default_rng(0).random((30, 2)), np.arange(30))
    with pytest.raises(ValueError, match=message):
        fit.predict(points)


def test_frames_are_read_by_column_name():
    frame = pd.DataFrame(np.random.default_rng(0).random((40, 2)), columns=["a", "b"])
    expected = frame.a + 10 * frame.b
    fit, reordered = loess(frame, expected), frame[["b", "a"]].assign(note="text")
    assert_allclose(fit.predict(reordered), expected)
    assert_allclose(fit.predict(reordered.iloc[3]), expected[3])
    assert_allclose(fit.predict({"b": 0.5, "a": 0.25}), 5.25)
    assert_allclose(fit.predict(frame.to_numpy()), expected)
    assert_allclose(loess_matrix(frame, reordered) @ expected, expected)
    assert_allclose(loess(frame[["a"]], frame.a).predict(frame.b), frame.b)
    with pytest.raises(ValueError, match=r"columns \['a', 'b'\] once, got \['b', 'c'\]"):
        fit.predict(frame.set_axis(["b", "c"], axis=1))


@pytest.mark.parametrize("width", [0.005, 0.01, 0.02])
def test_a_sharp_dip_gives_the_robust_fit_no_spike(width):
    for seed in range(40):
        rng = np.random.default_rng(seed)
        x = np.sort(rng.random(150))
        y = rng.normal(0, 0.05, 150) - 2 * np.exp(-(((x - 0.5) / width) ** 2) / 2)
        fit = loess(x, y, span=0.075, degree=1, family="symmetric")
        assert y.min() - 0.2 < fit.fitted.min() < fit.fitted.max() < y.max() + 0.2
        assert_allclose(fit.predict(x), fit.fitted, atol=1e-12)


@pytest.mark.parametrize(("n", "span", "degree"), [(7, 2 / 3, 2), (4, 0.75, 1), (30, 0.14, 2)])
def test_an_interpolating_fit_names_the_span_for_standard_errors(n, span, degree):
    x, y = wave(n)
    with pytest.raises(ValueError, match="no residuals for standard errors; use a span") as error:
        loess(x, y, span=span, degree=degree).predict(se=True)
    suggested = float(str(error.value).split()[-1])
    assert int(n * suggested) == int(n * span) + 1
    assert (loess(x, y, span=suggested, degree=degree).standard_errors > 0).all()
