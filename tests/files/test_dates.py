"""A column of dates gives the same times however it is written, or a message."""

from datetime import datetime, timedelta

import pandas as pd
import pytest

from icdlab import IcdlabError
from icdlab.files.dates import read_dates

TIMES = [datetime(2020, 2, 3, 9, 30) + timedelta(days=10 * n, hours=n) for n in range(60)]
DAYS = [time.replace(hour=0, minute=0) for time in TIMES]


def read(cells, style="auto"):
    return read_dates(pd.Series(cells, [f"n{n}" for n in range(len(cells))]), style).tolist()


@pytest.mark.parametrize(
    "written",
    [
        *("%Y-%m-%d", "%Y/%m/%d", "%Y%m%d", "%Y%m%d.0", "%d%b%Y", "%d%b%y", "%d-%b-%y", "%d-%b-%Y", "%d %B %Y"),
        *("%-m/%-d/%Y", "%-m/%-d/%y", "%d.%m.%Y", "%d.%m.%y", "%d/%m/%y", "%b %d, %Y", "%A, %B %-d, %Y"),
    ],
)
def test_days(written):
    assert read([f"{day:{written}}" for day in DAYS]) == DAYS


@pytest.mark.parametrize(
    "written",
    [
        *("%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M:%S.%fZ", "%Y-%m-%dT%H:%M:%S-05:00", "%Y-%m-%d %H:%M:%S UTC"),
        *("%Y%m%d%H%M", "%Y%m%d%H%M%S", "%Y%m%d%H%M%S.0000-0500", "%Y%m%dT%H%M%SZ"),  # HL7
        *("%d%b%Y:%H:%M:%S", "%d%b%y:%H:%M:%S.000", "%d%b%Y %H:%M:%S"),  # SAS and Stata
        *("%d-%b-%y %I.%M.%S.%f %p", "%d-%b-%y %I.%M.%S.%f000 %p -05:00"),  # Oracle
        *("%-m/%-d/%Y %-I:%M %p", "%-m/%-d/%y %-H:%M", "%d.%m.%Y %H:%M", "%b %e %Y %l:%M%p", "%d. %m. %Y, %H:%M"),
    ],
)
def test_times(written):
    assert read([f"{time:{written}}" for time in TIMES]) == TIMES


def test_counts_of_days_and_seconds():
    def since(origin, unit):
        return [f"{(time - datetime(*origin)) / timedelta(**{unit: 1}):.8f}".rstrip("0").rstrip(".") for time in TIMES]

    assert read(since((1899, 12, 30), "days")) == TIMES
    for style, origin in {"sas": (1960, 1, 1), "unix": (1970, 1, 1)}.items():
        for unit in ("days", "seconds", "milliseconds"):
            assert read(since(origin, unit), style) == TIMES
            with pytest.raises(IcdlabError, match=r"set source\.dates to sas or unix"):
                read(since(origin, unit))


def test_exports_in_different_formats_can_be_put_together():
    formats = ("%Y-%m-%d", "%d%b%Y", "%m/%d/%Y", "%d.%m.%Y", "%Y%m%d")
    assert read([f"{day:{own}}" for own in formats for day in DAYS]) == DAYS * len(formats)


def test_dates_that_read_in_two_ways_are_asked_about():
    cells = ["01/02/2024", "03/04/2024"]
    with pytest.raises(IcdlabError, match=r"set source\.dates to day-first or month-first"):
        read(cells)
    assert read(cells, "day-first")[0] == datetime(2024, 2, 1) and read(cells, "month-first")[0] == datetime(2024, 1, 2)
    cells = [f"{day:%y-%m-%d}" for day in DAYS]
    with pytest.raises(IcdlabError, match="year-first"):
        read(cells)
    assert read(cells, "year-first") == DAYS


@pytest.mark.parametrize("odd", ["02/25/2024", "31/02/2024", "Mr Secret", "2024"])
def test_a_cell_that_does_not_fit_is_named_and_not_quoted(odd):
    with pytest.raises(IcdlabError, match="the date of n2, written like") as stop:
        read(["25/02/2024", "26/02/2024", odd])
    assert odd not in str(stop.value).replace("2024-12-31", "")
