import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from joblib import parallel_config
from numpy.testing import assert_allclose
from PIL import Image

ANGLES = np.linspace(0, 2 * np.pi, 40, endpoint=False)
DISTANCES = np.hypot(*np.indices((90, 90)) - 44.3)


def write_cohort(radii, spread=0):
    frames = [
        pd.DataFrame(
            {"x": spread * k + radius * np.cos(ANGLES), "y": radius * np.sin(ANGLES)}
        ).assign(subject=k + 1, arm="=large" if radius > 2 else "small")
        for k, radius in enumerate(radii)
    ]
    frame = pd.concat(frames)[["subject", "arm", "x", "y"]]
    frame.to_csv("cohort.csv", index=False)
    return frame


def read_output(result):
    return pd.read_csv(io.StringIO(result.out))


def test_by_gives_each_row_its_own_outlines_curvature(peakzoom):
    frame = write_cohort([1, 2, 4]).sort_index(kind="stable").rename(columns={"x": "u", "y": "v"})
    frame.to_csv("cohort.csv", index=False)
    table = read_output(peakzoom("curvature cohort.csv --by subject --pixel-size 0.5"))
    assert table.subject.tolist() == frame.subject.tolist()
    for name in ("curvature", "curvature_low", "curvature_high"):
        assert_allclose(table[name], np.tile([2, 1, 0.5], 40), rtol=1e-4)


@pytest.mark.parametrize("spread", [0, 10])
@pytest.mark.parametrize("names", [["x", "y"], ["u", "v"]])
def test_stacked_outlines_need_by(peakzoom, spread, names):
    frame = write_cohort([1, 1.02, 1.05], spread).drop(columns="arm")
    frame.set_axis(["subject", *names], axis=1).to_csv("cohort.csv", index=False)
    assert "--by 'subject'" in peakzoom("curvature cohort.csv", status=1).err


def test_batches_keep_the_order_of_the_outlines(peakzoom, monkeypatch):
    monkeypatch.setattr("peakzoom.cli.curvature.BATCH_SIZE", 2)
    write_cohort(range(1, 6))
    with parallel_config("threading"):
        table = read_output(peakzoom("curvature cohort.csv --by subject"))
    assert_allclose(table.curvature, 1 / table.subject)


def test_labelled_sections_of_one_outline_do_not_need_by(peakzoom):
    write_cohort([1]).assign(arm=np.repeat(list("abcd"), 10)).to_csv("one.csv", index=False)
    assert_allclose(read_output(peakzoom("curvature one.csv")).curvature, 1)


def test_groups_are_compared_and_their_labels_stay_text(peakzoom):
    radii = np.r_[np.linspace(1, 1.2, 5), np.linspace(3, 3.2, 5)]
    write_cohort(radii)
    result = peakzoom("curvature cohort.csv --by subject --group arm --profiles p.csv --plot p.png")
    assert "Groups small (5), =large (5) differ at 0.0% to 100.0%" in result.err
    assert set(read_output(result).arm) == {"small", "'=large"}
    assert_allclose(pd.read_csv("p.csv")["'=large_mean"], np.mean(1 / radii[5:]))
    result = peakzoom("curvature cohort.csv --by subject --group arm --normalize-size")
    assert "no significant difference" in result.err


@pytest.mark.parametrize("kind", ["1-bit", "16-bit", "dark", "palette", "transparent"])
def test_a_mask_gives_curvature_in_physical_units(peakzoom, kind):
    mask = DISTANCES < 30
    grey, black = np.uint8(255) * mask, np.zeros(mask.shape, np.uint8)
    pixels = {"1-bit": mask, "16-bit": mask.astype(np.uint16), "dark": 255 - grey}
    pixels |= {"palette": np.dstack([grey, black, black]), "transparent": np.dstack([black, grey])}
    image = Image.fromarray(pixels[kind])
    (image.quantize() if kind == "palette" else image).save("mask.png")
    table = read_output(peakzoom("curvature mask.png --pixel-size 0.1"))
    assert_allclose(table.curvature, 1 / 3, rtol=0.03)


def test_masks_are_grouped_by_directory(peakzoom):
    paths = [Path(f"{'ab'[radius > 25]}/{radius}.png") for radius in (20, 21, 30, 31)]
    for path in paths:
        path.parent.mkdir(exist_ok=True)
        Image.fromarray(int(path.stem) > DISTANCES).save(path)
    line = f"curvature {' '.join(path.as_posix() for path in paths)} --group directory"
    means = read_output(peakzoom(line)).groupby("directory").curvature.mean()
    assert_allclose(means, [1 / 20.5, 1 / 30.5], rtol=0.01)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("cohort.csv --group arm", "--group needs --by"),
        ("cohort.csv --by arm --group subject", "is in groups '1' and '2'"),
        ("cohort.csv --by subject --group arm", "'=large' has 1"),
        ("cohort.csv --by subject --profiles cohort.csv", "is the input file"),
        ("cohort.csv --level 3", "--level does not apply to a table"),
        ("empty.png cohort.csv", "cohort.csv is not an image"),
        ("empty.png", "empty.png: image has no outline"),
        ("text.png", "cannot identify image file"),
    ],
)
def test_bad_input_names_its_cause(peakzoom, line, message):
    write_cohort([1, 2, 4])
    Image.new("L", (9, 9)).save("empty.png")
    Path("text.png").write_text("x,y")
    assert message in peakzoom(f"curvature {line}", status=1).err
