import numpy as np
import pandas as pd
import pytest

from peakzoom.experiments.diffusion import (
    accuracy,
    exercise,
    exercise_figures,
    lecture,
    outline,
)
from peakzoom.experiments.diffusion.findings import findings, format_file_name


@pytest.fixture(scope="module")
def callosum():
    return outline.load()


@pytest.fixture(scope="module")
def tables():
    return lecture.run(seed=0, noise=0.3)


@pytest.fixture(scope="module")
def runs():
    return accuracy.simulate(0, random_shapes=2, placements=2, job=0, jobs=1)


def report(tables, solved, runs, name=None):
    inputs = {k: v for k, v in (tables | solved).items() if k not in ("signal", "plain")}
    return findings(**inputs, runs=runs, noise=0.3, outline=name)


def test_the_template_gives_the_known_corpus_callosum(callosum):
    contour, stairs = (
        outline.select_points(callosum, role) @ [1, 1j] for role in ("reference", "outline")
    )
    assert (contour.conj() * np.roll(contour, -1)).imag.sum() / 2 == pytest.approx(702, abs=0.5)
    assert np.abs(contour - np.roll(contour, 1)).sum() == pytest.approx(206, abs=0.5)
    assert set(stairs - np.roll(stairs, 1)) == {1, -1, 1j, -1j}


def test_landmarks_and_verdicts_on_the_template(callosum, tables, runs):
    solved = exercise.solve(callosum)
    peaks = solved["peaks"].set_index("name")
    assert peaks.x["splenium"] < -30 < 10 < peaks.x["rostrum"] < 30 < peaks.x["genu"]
    result = report(tables, solved, runs)
    verdicts = result["claims"].set_index("name")["verdict"]
    assert verdicts["diffusion.fixed_ends"] == "partly"
    assert {verdicts[f"diffusion.{name}"] for name in ("twelve", "step", "callosum")} == {"holds"}
    assert r"\templatetrue" in result["switch"]

    broken = tables | {"identities": tables["identities"].assign(error=0.01)}
    assert report(broken, solved, runs)["claims"]["verdict"].iloc[0] == "fails"


@pytest.mark.parametrize("count", [3, 40])
def test_a_users_outline_gets_no_anatomy(tmp_path, tables, runs, count):
    angles = np.linspace(0, 2 * np.pi, count + 1)
    np.savetxt(tmp_path / "circle.data", np.column_stack([np.cos(angles), np.sin(angles)]))
    outlines = outline.load(tmp_path / "circle.data")
    solved = exercise.solve(outlines)
    result = report(tables, solved, runs, "circle.data")
    assert len(solved["profile"]) == count
    assert r"\templatetrue" not in result["switch"]
    assert not result["claims"]["statement"].str.contains("callosum").any()
    for figure in exercise_figures.draw(outlines, **solved).values():
        figure.draw_without_rendering()
        assert not any("mm" in ax.get_xlabel() for ax in figure.axes)


def test_a_file_name_stays_text():
    printed = format_file_name(r"folder/50%_\input{x}.csv").replace(r"\allowbreak{}", "")
    assert printed.startswith(r"50\%")
    assert r"\input" not in printed


def test_pinned_ends_keep_all_their_noise(tables):
    ends = tables["boundary"].query("x == 0 and iterations == 50").set_index("method")
    assert tuple(ends.loc["fixed ends", ["bias", "gain"]]) == (0, 1)
    # A reflected Gaussian has twice the interior's variance, 1 / (2 σ √π).
    assert ends.gain["reflecting ends"] ** 2 == pytest.approx(1 / np.sqrt(50 * np.pi), rel=0.01)


def test_results_do_not_depend_on_the_split(runs):
    last = accuracy.simulate(0, random_shapes=2, placements=2, job=5, jobs=6)
    pd.testing.assert_frame_equal(last, runs.tail(len(last)).reset_index(drop=True))
