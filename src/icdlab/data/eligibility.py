"""Which admissions a cohort can use: those that are coded in its system, and that a given split lists."""

import pandas as pd

from icdlab.data.extract import ExtractRecord
from icdlab.data.funnel import Funnel
from icdlab.data.given_splits import is_id_order, read_id_order, read_split_file
from icdlab.data.labels import LabelSettings
from icdlab.data.sources.reading import SOURCES
from icdlab.data.splits import SplitSettings
from icdlab.errors import IcdlabError


def is_wanted(codes: pd.DataFrame, labels: LabelSettings) -> pd.Series:
    return (codes["code"] != "") & (~codes["procedure"] | labels.procedures)


def coded_in_system(
    admissions: pd.DataFrame, codes: pd.DataFrame, source: ExtractRecord, labels: LabelSettings, funnel: Funnel
) -> tuple[pd.DataFrame, list[str]]:
    """With notices. An admission that was coded in another system would pass for one that has no codes."""

    def have(rows: pd.Series) -> pd.Series:
        return admissions.index.to_series().isin(codes["admission"][rows].unique())

    system, is_billed, notices = source.system, SOURCES[source.kind].billed, []
    is_own = codes["system"] == system
    has_own, has_other = have(is_own & is_wanted(codes, labels)), have(~is_own & is_wanted(codes, labels))
    is_kept = has_own | ~has_other
    if is_billed:
        is_kept &= have(is_own & (codes["code"] != ""))
    elif lost := (~is_kept).sum():
        notices.append(f"{lost:,} notes are left out, since they are coded in another system than {system}.")
    if not is_kept.any():
        raise IcdlabError(f"no note has a code in {system}; check source.system. If that is right, do the ids match?")
    if both := (has_own & has_other).sum():
        notices.append(
            f"{both:,} notes have codes in {system} and in another system. They keep the former, and lack a label "
            "for whatever was coded only in the other."
        )
    if is_billed or has_other.any():
        admissions = funnel.keep(admissions, is_kept, f"not coded in {system}")
    return admissions, notices


def with_given_splits(
    admissions: pd.DataFrame, source: ExtractRecord, splits: SplitSettings, funnel: Funnel
) -> pd.DataFrame:
    ids = source.ids.new("note")
    if splits.file and is_id_order(splits.file):
        if not splits.by_admission:
            raise IcdlabError(f"{splits.file} holds KSI's order of admissions, and needs cohort.splits.method: ksi")
        listed = [own for own in read_id_order(splits.file, admissions.index, ids) if own in admissions.index]
        funnel.lose("not in the split file", len(admissions) - len(listed))
        admissions = admissions.loc[listed]
    elif splits.file:
        admissions["split"] = admissions.index.map(read_split_file(splits.file, admissions.index, ids))
        admissions = funnel.keep(admissions, admissions["split"].notna(), "not in the split file")
    if admissions.empty:
        raise IcdlabError(f"no note is left after the step '{funnel.steps[-1].step}'; do the ids match?")
    return admissions
