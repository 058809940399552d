import io

import numpy as np
import pytest

from peakzoom.plots.smooth import plot_smooth


def test_the_smooth_is_drawn_in_the_order_of_x_under_plain_names():
    figure = plot_smooth([2, 0, 1], [5, np.nan, 4], [6, 2, 4], x_label=r"$\no$", y_label="$_$")
    figure.savefig(io.BytesIO(), format="raw", dpi=30)
    assert figure.axes[0].lines[1].get_xydata().tolist() == [[0, 2], [1, 4], [2, 6]]
    assert figure.axes[0].get_xlabel() == r"$\no$"


def test_each_factor_gets_a_panel():
    x = np.random.default_rng(0).random((30, 4))
    figure = plot_smooth(x, x[:, 0], x[:, 1], x_label=list("abcd"))
    assert [ax.get_xlabel() for ax in figure.axes] == list("abcd")
    assert set(figure.axes[3].lines[0].get_xdata()) == set(x[:, 3])


def test_a_long_signal_is_sampled_and_says_so_but_its_smooth_is_whole():
    x = np.arange(100_000.0)
    dots, smooth = plot_smooth(x, x, x).axes[0].lines
    assert f"a sample of {len(dots.get_xdata()):,}" in dots.get_label()
    assert len(smooth.get_xdata()) == len(x)


def test_mismatched_lengths_are_refused():
    with pytest.raises(ValueError, match=r"need shape \(3,\)"):
        plot_smooth([0, 1, 2], [1, 2, 3], [1, 2])


def test_the_line_is_broken_at_a_gap_and_an_isolated_value_gets_a_marker():
    x = np.r_[0:100, 120, 140:300.0]
    _, line, isolated = plot_smooth(x, x, x).axes[0].lines
    assert np.flatnonzero(np.isnan(line.get_ydata())).tolist() == [100, 102]
    assert isolated.get_xdata().tolist() == [120]
