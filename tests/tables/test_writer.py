import os

import numpy as np
import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from peakzoom.tables.reader import read_table
from peakzoom.tables.writer import format_csv, write_atomically, write_table


@given(
    values=st.lists(st.floats(allow_infinity=False), min_size=1, max_size=8),
    suffix=st.sampled_from([".csv", ".tsv"]),
)
def test_numbers_read_back_exactly(tmp_path_factory, values, suffix):
    path = tmp_path_factory.mktemp("table") / f"t{suffix}"
    values = [*values, 1.0]
    write_table(path, [("i", np.arange(len(values))), ("λ, nm", np.array(values))])
    assert_array_equal(read_table(path).numbers("λ, nm", missing=True), values)


def test_text_is_not_a_formula_in_csv():
    text = format_csv([("=cost", ["@a", "-1.5", "+b", "c"])])
    assert text.splitlines() == ["'=cost", "'@a", "-1.5", "'+b", "c"]


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
def test_a_protected_name_is_found_again(tmp_path, suffix):
    write_table(tmp_path / f"t{suffix}", [("=1+1", [2.5]), ("y", [np.nan])])
    assert read_table(tmp_path / f"t{suffix}").numbers("=1+1") == [2.5]


def test_text_is_not_a_formula_in_a_workbook(tmp_path):
    write_table(tmp_path / "t.xlsx", [("=1+1", ["=A1", 2.0, np.nan])])
    cells = openpyxl.load_workbook(tmp_path / "t.xlsx").active["A"]
    assert [(cell.value, cell.data_type) for cell in cells[:3]] == [
        ("=1+1", "s"),
        ("=A1", "s"),
        (2, "n"),
    ]


def test_a_write_keeps_a_symbolic_link_and_the_mode(tmp_path):
    target, link = tmp_path / "private.csv", tmp_path / "link.csv"
    target.touch(0o600)
    link.symlink_to(target)
    write_atomically(link, b"new")
    assert link.is_symlink()
    assert (target.read_bytes(), target.stat().st_mode & 0o777) == (b"new", 0o600)


def test_a_failed_write_leaves_the_old_file(tmp_path, monkeypatch):
    def raise_disk_full(_):
        raise OSError(28, "No space left on device")

    path = tmp_path / "t.csv"
    path.write_bytes(b"old")
    monkeypatch.setattr(os, "fsync", raise_disk_full)
    with pytest.raises(OSError, match=r"No space.*t\.csv'"):
        write_atomically(path, b"new")
    assert [(each.name, each.read_bytes()) for each in tmp_path.iterdir()] == [("t.csv", b"old")]
