import io
from dataclasses import replace

import matplotlib
import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure

from peakzoom.peak import Peak, Stage
from peakzoom.plots.peak import plot_peak
from peakzoom.plots.peak_data import PlotData
from peakzoom.plots.peak_slices import TRIANGLE, Slice, select_planes
from peakzoom.space.factors import Choice
from peakzoom.space.search_space import build_space
from peakzoom.strategies.search import SearchState
from peakzoom.strategies.settings import SearchSettings

pytestmark = pytest.mark.filterwarnings("error")

LEVELS = [rf"$\bad{index}$" for index in range(9)]


def fit_peak(function, factors, constraints=None, *, purity=None, initial_offset=None):
    space, rng = build_space(factors, constraints=constraints), np.random.default_rng(0)

    def measure_stage(count, offset=0):
        x = space.inverse_transform(space.sample(count, rng))
        y = function(*x.T) + offset + rng.normal(0, 0.01, count)
        return Stage(x, y, {"$p_$": purity(*x.T)} if purity else {})

    limits = {"$p_$": (98, None)} if purity else None
    settings = SearchSettings.from_arguments(space, budget=60, seed=0, response_constraints=limits)
    initial_data = None if initial_offset is None else measure_stage(15, initial_offset)
    return SearchState(settings, (measure_stage(60),), initial_data).build_peak()


def build_plain_peak(dimension, count=200):
    """Return a peak without a surrogate."""
    x = np.random.default_rng(0).random((count, dimension))
    stage = Stage(x, 7 - np.sum((x - 0.4) ** 2, axis=1))
    return Peak(np.linspace(0.3, 0.5, dimension), 7.0, np.tile([0.0, 1], (dimension, 1)), (stage,))


def compute_dome(a, b):
    return 7 - (a - 0.3) ** 2 - (b - 0.4) ** 2


@pytest.fixture(scope="module")
def dome():
    return fit_peak(compute_dome, dict.fromkeys("ab", (0, 1)), initial_offset=50)


@pytest.fixture(scope="module")
def limited():
    return fit_peak(
        lambda a, b: np.where(a > 0.6, np.nan, compute_dome(a, b)),
        dict.fromkeys("ab", (0, 1)),
        "a + b <= 1.5",
        purity=lambda a, b: 97 + 5 * b,
    )


@pytest.fixture(scope="module")
def mixture():
    def compute_response(a, b, c, d):
        return -((a - 0.4) ** 2) - (b - 0.3) ** 2 - (c - 0.2) ** 2 - (d - 0.1) ** 2

    return fit_peak(compute_response, dict.fromkeys("abcd", (0, 1)), "a + b + c + d == 1")


@pytest.fixture(scope="module")
def categorical():
    return fit_peak(
        lambda dose, level, inert, time: level / 4 - np.log10(dose) ** 2 - 9 * (time - 0.5) ** 2,
        {"$d_$": (0.01, 100), "$l_$": Choice(LEVELS), "inert": (0, 1), "time": (0, 1)},
    )


def draw_peak(peak, **options):
    return plot_peak(peak, figure=Figure(), **options)


def find_artists(parent, gid):
    return parent.findobj(lambda artist: artist.get_gid() == gid)


def get_axes(figure, title):
    (section,) = (s for s in figure.subfigs if s.get_suptitle().startswith(title))
    return [ax for ax in section.axes if ax.get_label() != "<colorbar>"]


def get_legend_labels(figure):
    return [text.get_text() for text in figure.legends[0].texts]


def is_covered(contours, point):
    return contours.get_paths()[0].contains_point(point)


def is_coloured(ax, point):
    path = find_artists(ax, "mean")[0].get_clip_path().get_fully_transformed_path()
    return path.contains_point(ax.transData.transform(point))


def test_contours_and_profiles_match_the_function(dome):
    figure = draw_peak(dome)
    (contours,) = find_artists(get_axes(figure, "Slices")[0], "mean")
    level, outline = contours.levels[6], contours.get_paths()[7].vertices
    assert compute_dome(*outline.T).min() == pytest.approx(level, abs=0.03)
    a, mean = find_artists(get_axes(figure, "Profiles")[0], "mean")[0].get_data()
    assert mean == pytest.approx(compute_dome(a, dome.location[1]), abs=0.03)


def test_earlier_runs_are_drawn_without_their_offset(dome):
    figure = draw_peak(dome)
    (runs,) = find_artists(figure, "runs")
    assert len(runs.get_offsets()) == 75
    assert np.abs(runs.get_array() - compute_dome(*runs.get_offsets().T)).max() < 0.05
    assert get_legend_labels(figure)[:2] == ["earlier runs", "batch 1"]


def test_minimum_has_negated_runs_and_predictions(dome):
    figure = draw_peak(dome.negated())
    assert figure.get_suptitle().startswith("Minimum -")
    values = find_artists(figure, "runs")[0].get_array()
    assert values.max() < -6
    assert (np.diff(values) <= 0).all()  # the best are on top
    assert find_artists(get_axes(figure, "Profiles")[0], "mean")[0].get_ydata().max() < -6


def test_close_up_shades_the_confidence_region(dome):
    edge = find_artists(draw_peak(dome), "region")[0].get_paths()[0].vertices
    centre = (edge.min(axis=0) + edge.max(axis=0)) / 2
    assert dome.region.contains(centre + 0.95 * (edge - centre)).all()
    assert not dome.region.contains(centre + 1.05 * (edge - centre)).any()


def test_failures_limits_and_constraints_are_marked(limited):
    figure = draw_peak(limited)
    figure.savefig(io.BytesIO(), format="raw", dpi=20)  # "$p_$" is invalid mathtext
    ax = get_axes(figure, "Slices")[0]
    assert len(find_artists(ax, "failures")[0].get_offsets()) == limited.n_failed > 0
    failing, impure = find_artists(ax, "limit")
    points = [(0.3, 0.4), (0.8, 0.4), (0.3, 0.1), (0.7, 0.79), (0.7, 0.81)]
    assert [is_covered(failing, point) for point in points[:3]] == [False, True, False]
    assert [is_covered(impure, point) for point in points[:3]] == [False, False, True]
    assert [is_coloured(ax, point) for point in points] == [True] * 4 + [False]
    assert {"runs predicted to fail", "outside limits: $p_$"} < set(get_legend_labels(figure))


def test_mixture_slices_keep_the_total(mixture):
    data = PlotData(mixture, "abcd", "y")
    planes = select_planes(data)
    assert sorted(plane.axes for plane in planes) == [[0, 1, 2], [0, 1, 3], [0, 2, 3]]
    for plane in planes:
        (fixed,) = set(range(4)) - set(plane.axes)
        corners = plane.build_settings(TRIANGLE)
        assert corners[:, plane.axes] == pytest.approx((1 - data.estimate[fixed]) * np.eye(3))
        position = plane.compute_coordinates(data.estimate[None])
        assert plane.build_settings(position)[0] == pytest.approx(data.estimate)
    others = data.estimate[1:] / data.estimate[1:].sum()
    assert Slice(data, [0]).build_settings(np.array([[0.8]]))[0, 1:] == pytest.approx(0.2 * others)


def test_ternary_panels_are_blank_outside_the_triangle(mixture):
    ax = get_axes(draw_peak(mixture), "Slices")[0]
    assert not is_coloured(ax, (0.1, 0.5))
    assert is_coloured(ax, (0.5, 0.5))


def test_likeliest_levels_get_the_most_important_pair(categorical):
    figure = draw_peak(categorical, response="$y_$")
    figure.savefig(io.BytesIO(), format="raw", dpi=20)  # all the names are invalid mathtext
    axes = get_axes(figure, "By $l_$")
    assert [ax.get_title().split()[0] for ax in axes] == LEVELS[:4:-1]
    labels = {(ax.get_xlabel(), ax.get_xscale(), ax.get_ylabel()) for ax in axes}
    assert labels == {("$d_$", "log", "time")}
    assert [len(find_artists(ax, "estimate")) for ax in axes] == [1, 0, 0, 0]
    visible_count = np.count_nonzero(find_artists(axes[0], "runs")[0].get_alpha())
    assert visible_count == np.sum(categorical.stages[0].x[:, 1] == LEVELS[-1])


def test_diagnostics(categorical):
    levels, importance, validation = get_axes(draw_peak(categorical), "The model")
    assert levels.get_yticklabels()[0].get_text() == LEVELS[-1]
    assert importance.get_yticklabels()[-1].get_text() == "inert"
    observed, predicted = validation.collections[0].get_offsets().T
    assert np.corrcoef(observed, predicted)[0, 1] > 0.9
    assert np.abs(observed - predicted).max() > 0


@pytest.mark.parametrize(("dimension", "pair_count"), [(1, 0), (3, 3), (12, 4)])
def test_peak_without_a_surrogate_marks_the_estimate(dimension, pair_count):
    peak = build_plain_peak(dimension)
    marks = [tuple(line.get_xydata()[0]) for line in find_artists(draw_peak(peak), "estimate")]
    assert marks[pair_count:] == [(x, 7) for x in peak.location]


def test_million_runs_are_reduced():
    figure = draw_peak(build_plain_peak(2, 1_000_000))
    assert "1,000,000 measurements" in figure.get_suptitle()
    assert 1000 < len(find_artists(figure, "runs")[0].get_offsets()) < 5000


def test_many_batches_share_colours():
    peak = build_plain_peak(1, 5)
    labels = get_legend_labels(draw_peak(replace(peak, stages=peak.stages * 100)))
    assert (labels[0], labels[4]) == ("batches 1 to 20", "batches 81 to 100")


def test_flat_peak_with_an_unbounded_interval(dome):
    uncertainty = replace(dome.uncertainty, status="flat", height_interval=(-np.inf, np.inf))
    figure = draw_peak(replace(dome, uncertainty=uncertainty))
    assert figure.get_suptitle() == "No maximum stands out in 60 measurements"
    low, high = get_axes(figure, "Profiles")[0].get_ylim()
    assert 5 < low < 7 < high < 8


def test_default_figure_belongs_to_pyplot_and_leaves_rcparams_unchanged():
    matplotlib.use("agg")
    before = dict(matplotlib.rcParams)
    figure = build_plain_peak(1).plot()
    assert pyplot.gcf() is figure
    pyplot.close(figure)
    assert dict(matplotlib.rcParams) == before


@pytest.mark.parametrize("names", [["one"], "ab"])
def test_invalid_names_raise(names):
    with pytest.raises(ValueError, match="one name for each of 2 factors"):
        plot_peak(build_plain_peak(2), names=names)


def test_peak_without_measurements_raises():
    with pytest.raises(ValueError, match="no measurements"):
        plot_peak(replace(build_plain_peak(1), stages=()))
