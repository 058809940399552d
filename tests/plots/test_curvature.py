import numpy as np
import pytest
from matplotlib.figure import Figure

import peakzoom as pz
from peakzoom.plots.curvature import draw_outline, plot_comparison, plot_curvature


def ellipse(n):
    angle = np.linspace(0, 2 * np.pi, n, endpoint=False)
    return np.column_stack([3 * np.sin(angle), np.cos(angle)])


@pytest.mark.parametrize("n", [3, 100, 100_001])
@pytest.mark.parametrize("closed", [True, False])
def test_the_outline_runs_to_its_end(n, closed):
    points = ellipse(n)
    segments = draw_outline(Figure().subplots(), points, np.ones(n), closed=closed).get_segments()
    assert len(segments) < 5010
    assert segments[0][0].tolist() == points[0].tolist()
    assert segments[-1][1].tolist() == points[0 if closed else -1].tolist()


def test_zero_curvature_takes_the_middle_colour():
    line = draw_outline(Figure().subplots(), ellipse(10), np.linspace(1, 4, 10))
    assert line.norm([-4, 0, 4]).tolist() == [0, 0.5, 1]


def test_the_ends_of_an_ellipse_are_numbered():
    curve = pz.curvature(ellipse(200))
    outline, profile = plot_curvature(curve).axes[:2]
    assert sorted(text.xy[0] for text in outline.texts) == pytest.approx([-3, 3])
    assert np.array_equal(profile.lines[1].get_ydata(), curve.values)


def test_the_band_is_the_interval():
    curve = pz.curvature(np.round(20 * ellipse(600)))
    (band,) = plot_curvature(curve).axes[1].collections
    assert set(band.get_paths()[0].vertices[:, 1]) == set(curve.curvature_interval.ravel())


def test_a_comparison_shows_each_group_under_its_plain_name():
    names = [r"$\no$", "_hidden"]
    outlines = [size * ellipse(50) for size in (1, 1.1, 2, 2.1)]
    comparison = pz.compare_outlines(outlines, np.repeat(names, 2))
    figure = plot_comparison(comparison)
    figure.draw_without_rendering()
    assert [text.get_text() for text in figure.axes[1].get_legend().get_texts()] == names
    assert np.array_equal(figure.axes[1].lines[2].get_ydata(), comparison.means["_hidden"])
