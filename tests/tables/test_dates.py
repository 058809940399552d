from datetime import datetime

import pytest
from numpy.testing import assert_array_equal

from peakzoom.tables.dates import is_date_column, parse_days
from peakzoom.tables.reader import read_table

MOMENTS = [datetime(2024, 3, 2), datetime(2024, 2, 27), datetime(2024, 3, 13)]


def read_dates(tmp_path, texts):
    (tmp_path / "t.csv").write_text("when;y\n" + "".join(f"{text};1\n" for text in texts))
    return read_table(tmp_path / "t.csv")


@pytest.mark.parametrize(
    "form", ["%Y-%m-%dT%H:%M", "%d/%m/%Y", "%m/%d/%y %I:%M %p", "%d.%m.%Y", "%d-%b-%y", "%B %d, %Y"]
)
def test_each_format_gives_the_same_days(tmp_path, form):
    table = read_dates(tmp_path, [moment.strftime(form) for moment in MOMENTS])
    assert [is_date_column(table, column) for column in (0, 1)] == [True, False]
    assert_array_equal(parse_days(table, 0), [4, 0, 15])


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        (["01/01/2024", "01/02/2024"], "row 3.*'01/02/2024' could have the day or the month first"),
        (["13/01/2024", "01/13/2024"], "row 3.*'01/13/2024' is not a date"),
        (["13/01/2024", "2024-01-02"], "row 3.*'2024-01-02' is not a date"),
        (["2024-01-01", "March"], "row 3.*'March' is not a date"),
        (["2024-01-01", "2024-02-30"], "row 3.*'2024-02-30' is not a date"),
    ],
)
def test_ambiguous_or_invalid_dates_are_named(tmp_path, texts, message):
    with pytest.raises(ValueError, match=message):
        parse_days(read_dates(tmp_path, texts), 0)


def test_spaces_in_dates_are_not_separators(tmp_path):
    (tmp_path / "t.csv").write_text("when,y\n27 Feb 2026,1.5\n4 Mar 2026,4\n15 Mar 2026,2\n")
    assert_array_equal(parse_days(read_table(tmp_path / "t.csv"), 0), [0, 5, 16])
