import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats

from peakzoom import compare_outlines, curvature
from peakzoom.experiments.diffusion import shapes
from peakzoom.experiments.diffusion.cohort import BUMP_ANGLE, draw_subject
from peakzoom.outlines.permutation import compute_adjusted_p_values

LABELS = ["control"] * 15 + ["case"] * 15
BLOB = shapes.blob(30, np.random.default_rng(0)).at(np.arange(256) / 256)


@settings(max_examples=8)
@given(st.integers(0, 2**32), st.booleans(), st.booleans())
def test_copies_align_whatever_their_pose_start_and_direction(seed, closed, normalize_size):
    rng, path = np.random.default_rng(seed), BLOB[: 256 if closed else 150] @ [1, 1j]
    copies = [shapes.to_pairs(path)]
    for direction in (1, -1, -1):
        copy = np.roll(path, closed * rng.integers(256))[::direction] * np.exp(7j * rng.random())
        copies.append(shapes.to_pairs(100 + copy * (rng.uniform(1, 5) if normalize_size else 1)))
    result = compare_outlines(copies, "aabb", normalize_size=normalize_size)
    assert_allclose(result.profiles, result.profiles[[0, 0, 0, 0]], atol=1e-4)
    assert result.profiles[0].argmax() / 256 == pytest.approx(
        result.curves[0].values.argmax() / len(path), abs=0.01
    )
    assert result.regions == ()


def test_circles_give_the_closed_form_means_and_bands():
    radii = np.array([1, 1.1, 1.2, 1.3, 1.4, 2, 2.1, 2.2, 2.3, 2.4])
    circles = [shapes.circle(radius).at(np.arange(50) / 50) for radius in radii]
    result = compare_outlines(circles, radii > 1.5)
    expected = stats.ttest_1samp(1 / radii[5:], 0).confidence_interval()
    assert_allclose(result.bands[True], np.tile(expected, (256, 1)))
    assert_allclose(result.means[False], np.mean(1 / radii[:5]))
    assert_allclose(np.hypot(*result.outline.T), radii.mean(), rtol=1e-3)
    assert result.regions == ((0, 1),)
    assert compare_outlines(circles, radii > 1.5, normalize_size=True).p_value == 1


def test_a_planted_bump_is_found_where_it_is():
    rng = np.random.default_rng(0)
    outlines = [draw_subject(rng, bump=label == "case") for label in LABELS]
    outlines[0] = draw_subject(rng, bump=False, random_pose=False)
    result = compare_outlines(outlines, LABELS)
    assert result.p_value < 0.01
    x, y = result.outline[np.argmax(result.means["case"] - result.means["control"])]
    assert np.arctan2(y, x) == pytest.approx(BUMP_ANGLE, abs=0.15)
    assert 0 < np.mean(result.p_values <= 0.05) < 0.25


def test_the_test_keeps_its_level_over_relabellings_of_one_cohort():
    rng = np.random.default_rng(0)
    profiles = compare_outlines([draw_subject(rng, bump=False) for _ in LABELS]).profiles
    labellings = (rng.permutation(30) % 2 for _ in range(600))
    rate = np.mean(
        [compute_adjusted_p_values(profiles, g, 39, rng).min() <= 0.05 for g in labellings]
    )
    assert rate == pytest.approx(0.05, abs=3 * np.sqrt(0.05 * 0.95 / 600))


def test_the_alignment_does_not_depend_on_the_order_of_the_outlines():
    rng = np.random.default_rng(0)
    curves = [curvature(draw_subject(rng, bump=False)) for _ in range(8)]
    forward, backward = (compare_outlines(c).profiles for c in (curves, curves[::-1]))
    shift = forward[0].argmax() - backward[-1].argmax()
    assert_allclose(np.roll(backward[::-1], shift, axis=1), forward)


def test_one_position_gives_the_exact_permutation_p_value_of_welchs_t():
    values = np.random.default_rng(0).normal(np.repeat([0, 1.2], [4, 7]))
    exact = stats.permutation_test(
        (values[:4], values[4:]),
        lambda a, b, axis: stats.ttest_ind(a, b, axis=axis, equal_var=False).statistic ** 2,
        alternative="greater",
    ).pvalue
    groups, rng = np.repeat([0, 1], [4, 7]), np.random.default_rng(0)
    (actual,) = compute_adjusted_p_values(values[:, None], groups, 20_000, rng)
    assert actual == pytest.approx(exact, abs=4 * np.sqrt(exact / 20_000))


def test_labels_are_matched_to_a_mapping_by_name():
    outlines = {name: size * BLOB for name, size in zip("abcd", (1, 1, 2, 2), strict=True)}
    means = compare_outlines(outlines, pd.Series({"d": 2, "a": 1, "c": 2, "b": 1})).means
    assert_allclose(means[1], 2 * means[2])


@pytest.mark.parametrize(
    ("outlines", "groups", "message"),
    [
        ([BLOB], None, "at least 2 outlines, got 1"),
        ([BLOB] * 3, "ab", "2 labels for 3 outlines"),
        ([BLOB] * 3, "aab", "'b' has 1"),
        ([BLOB] * 4, [1, 1, np.nan, np.nan], "group of outline 2 is missing"),
        ({"p": BLOB, "q": BLOB}, {"p": 1}, "no label for outline 'q'"),
        ([BLOB, BLOB[:100]], None, "all closed or all open, but 1 is open"),
        ({"p": BLOB, "q": BLOB[:2]}, None, "outline 'q': curvature needs at least 3"),
    ],
)
def test_bad_input_names_its_cause(outlines, groups, message):
    with pytest.raises(ValueError, match=message):
        compare_outlines(outlines, groups)
