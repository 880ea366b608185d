"""A column of dates, as databases, SAS, HL7 messages and spreadsheets write them.

Cells that look alike must all fit one format, so that 01/02/2024 is read as 25/02/2024 beside it is.
"""

import re
from typing import Literal

import pandas as pd

from icdlab.errors import IcdlabError

DateStyle = Literal["auto", "day-first", "month-first", "year-first", "sas", "unix"]

# Of a day whose parts are joined with dashes
UNMISTAKABLE = ("%Y-%m-%d", "%Y-%b-%d", "%d-%b-%Y", "%b-%d-%Y", "%b-%d-%y")
BY_STYLE = {
    "day-first": ("%d-%m-%Y", "%d-%m-%y", "%d-%b-%y"),
    "month-first": ("%m-%d-%Y", "%m-%d-%y", "%d-%b-%y"),
    "year-first": ("%y-%m-%d", "%y-%b-%d"),
}
WITH_TIME = re.compile(
    r"^(?P<day>.*?)(?:(?:,?\s+(?:at\s+)?|T|:)(?P<hour>\d\d?)[:.](?P<minute>\d\d)(?:[:.](?P<second>\d\d))?"
    r"(?:[.,:]\d+)?\s*(?P<half>[AP](?=\.?M))?(?:[\sA-Z+-].*)?)?$"
)
HL7 = re.compile(r"^((?:19|20|21)\d\d)(\d\d)(\d\d)(?:[T ]?(\d\d)(\d\d)?(\d\d)?)?(?:\.\d+)?(?:Z|[+-]\d{4})?$")
WEEKDAY = r"^(?:MON|TUE|WED|THU|FRI|SAT|SUN)[A-Z]*"
NUMBER = r"-?\d+(?:[.,]\d+)?"
# A spreadsheet counts days from 1900, and SAS and Stata from 1960. Their counts of real notes' dates do not overlap.
SPREADSHEET_ORIGIN, SPREADSHEET_DAYS = "1899-12-30", (32_874, 73_050)  # 1990 to 2100
ORIGINS = {"sas": "1960-01-01", "unix": "1970-01-01"}
UNITS = {"D": 10**5, "s": 10**10, "ms": 10**13}  # with the counts that they stay below
REWRITE = "write the dates as 2024-12-31"


def read_dates(cells: pd.Series, style: DateStyle = "auto") -> pd.Series:
    """Local times, without their zones. The index holds the notes' ids, for messages."""
    distinct = cells.drop_duplicates()
    texts = pd.Series(distinct.str.strip().str.upper().to_numpy(object))
    is_stamp = texts.str.match(HL7) & (style not in ORIGINS)
    texts[is_stamp] = texts[is_stamp].str.replace(HL7, _from_hl7, regex=True)
    is_count = texts.str.fullmatch(NUMBER)
    dates = pd.concat([_from_counts(texts[is_count], style), _from_words(texts[~is_count], style)]).sort_index()
    if len(unread := distinct[dates.isna().to_numpy()]):
        # The cell is not quoted back: in a shifted row it would be a note.
        shape = re.sub(r"\d", "9", re.sub(r"[^\W\d]", "a", unread.iloc[0][:30]))
        is_number = re.fullmatch(NUMBER, unread.iloc[0].strip()) and style not in ORIGINS
        counts = "if it counts from 1960 as SAS and Stata do, or from 1970, set source.dates to sas or unix; if not, "
        raise IcdlabError(
            f"source.columns.date: the date of {unread.index[0]}, written like {shape}, is no date in the format "
            f"of the others; {counts * bool(is_number)}{REWRITE}"
        )
    return pd.Series(dates.to_numpy()[pd.Index(distinct).get_indexer(cells)], cells.index)


def _from_hl7(stamp: re.Match[str]) -> str:
    return "{}-{}-{} {}:{}:{}".format(*stamp.groups("00"))


def _from_counts(texts: pd.Series, style: DateStyle) -> pd.Series:
    counts = texts.str.replace(",", ".").astype(float)
    if style not in ORIGINS:
        dates = pd.to_datetime(counts.where(counts.between(*SPREADSHEET_DAYS)), unit="D", origin=SPREADSHEET_ORIGIN)
    else:
        unit = next((unit for unit, limit in UNITS.items() if counts.abs().max() < limit), "ns")
        dates = pd.to_datetime(counts, unit=unit, origin=ORIGINS[style], errors="coerce")
    return dates.dt.round("s").dt.as_unit("s")


def _from_words(texts: pd.Series, style: DateStyle) -> pd.Series:
    parts = texts.str.extract(WITH_TIME)
    places, written = pd.factorize(parts["day"].fillna(""))
    days = pd.Series(list(map(_dashed, written)), dtype=object)
    shapes = pd.Series([re.sub(r"\d\d?", "9", re.sub("[A-Z]+", "a", day)) for day in written])
    dates = pd.Series(pd.NaT, days.index, "datetime64[s]")
    for _, alike in days.groupby(shapes):
        dates[alike.index] = _in_one_format(alike, style)
    hour, minute, second = (parts[name].astype(float).fillna(0) for name in ("hour", "minute", "second"))
    hour = hour.mask(parts["half"].notna(), hour % 12 + 12 * (parts["half"] == "P"))
    return pd.to_timedelta(3600 * hour + 60 * minute + second, unit="s").dt.as_unit("s") + dates.to_numpy()[places]


def _dashed(day: str) -> str:
    """Monday, February 3rd, 2020 becomes FEB-3-2020."""
    parts = re.findall(r"\d+|[^\W\d]+", re.sub(rf"{WEEKDAY}|(?<=\d)(ST|ND|RD|TH)\b", "", day))
    return "-".join(part if part.isdecimal() else part[:3] for part in parts)


def _in_one_format(days: pd.Series, style: DateStyle) -> pd.Series:
    """If no format fits all, the cells are missing that the best one does not fit."""
    styles = [style] if style in BY_STYLE else list(BY_STYLE)
    formats = [*UNMISTAKABLE, *(own for name in styles for own in BY_STYLE[name])]
    readings = {own: pd.to_datetime(days, format=own, errors="coerce").dt.as_unit("s") for own in formats}
    fitting = {own: dates for own, dates in readings.items() if dates.notna().all()}
    if not fitting:
        return max(readings.values(), key=pd.Series.count)
    first = next(iter(fitting.values()))
    # 25.02.20 is rarely 2025. Days that are taken for years spread over decades, which gives that reading away.
    rivals = [dates for own, dates in fitting.items() if not own.startswith("%y") or _span(dates) < _span(first)]
    if not all(map(first.equals, rivals)):
        is_year = any(own.startswith("%y") for own in fitting)
        raise IcdlabError(
            f"source.columns.date: the day may come first or the month{', or the year' * is_year}; "
            f"set source.dates to day-first or month-first{' or year-first' * is_year}, or {REWRITE}"
        )
    return first


def _span(dates: pd.Series) -> pd.Timedelta:
    return dates.max() - dates.min()
