"""Training on the past, and testing on the future."""

import pandas as pd

from icdlab.data.extract import DATE
from icdlab.data.funnel import Funnel
from icdlab.data.given_splits import SPLITS
from icdlab.data.splits import SplitSettings
from icdlab.errors import IcdlabError
from icdlab.files.dates import DateStyle, read_dates


def split_by_time(
    admissions: pd.DataFrame, traits: pd.DataFrame, settings: SplitSettings, style: DateStyle, funnel: Funnel
) -> tuple[pd.DataFrame, str]:
    """With a sentence that gives the dates. A patient who spans two periods keeps only the notes of the later."""
    if admissions["split"].notna().any():
        raise IcdlabError("cohort.splits.method is time, but splits are given too; set source.columns.split to none")
    written = traits[traits["name"] == DATE]
    if written.empty:
        raise IcdlabError("cohort.splits.method: time needs a table with dates; name them in source.columns.date")
    days = read_dates(written.set_index("admission")["value"], style).dt.normalize()
    dates = days.groupby(level=0).max().reindex(admissions.index)
    admissions, dates = funnel.keep(admissions, dates.notna(), "no date"), dates.dropna()
    shares = [1 - settings.val - settings.test, 1 - settings.test]
    given = [pd.Timestamp(day) for day in (settings.val_from, settings.test_from) if day]
    val_from, test_from = given or dates.quantile(shares, interpolation="higher")
    period = (dates >= val_from).astype(int) + (dates >= test_from)
    is_latest = period == period.groupby(admissions["patient"]).transform("max")
    admissions = admissions.assign(split=period.map(dict(enumerate(SPLITS))))
    admissions = funnel.keep(admissions, is_latest, "patient also in a later split")
    if empty := [split for split in SPLITS if not (admissions["split"] == split).any()]:
        raise IcdlabError(f"the dates leave no note for {empty[0]}; set cohort.splits.val_from and test_from")
    return admissions, f"Split by time: validation from {val_from:%Y-%m-%d}, and test from {test_from:%Y-%m-%d}."
