"""Sex, age band and insurance, where MIMIC's tables of patients and admissions are given."""

from collections.abc import Sequence

import pandas as pd
import pyarrow as pa

from icdlab.data.sources.physionet import Release
from icdlab.errors import IcdlabError

GROUP_TABLES = ("admissions", "patients")
GROUPS = ("sex", "age", "insurance")
AGE_BANDS = {0: "0 to 17", 18: "18 to 44", 45: "45 to 64", 65: "65 to 79", 80: "80 and over"}  # by their first year


def read_groups(release: Release, wanted: Sequence[str], is_fourth: bool) -> None:
    if unknown := [name for name in wanted if name not in GROUPS]:
        raise IcdlabError(f"source.groups: MIMIC has no '{unknown[0]}'; choose from {', '.join(GROUPS)}")
    stays, patients = map(release.find, GROUP_TABLES) if wanted else (None, None)
    if not stays:
        return
    table = release.read(stays, ["subject_id", "hadm_id", "admittime", "insurance"]).to_pandas()
    if patients:
        birth = ["anchor_age", "anchor_year"] if is_fourth else ["dob"]
        table = table.merge(release.read(patients, ["subject_id", "gender", *birth]).to_pandas(), on="subject_id")
        bands = pd.cut(_age(table, is_fourth), [*AGE_BANDS, 1000], right=False, labels=list(AGE_BANDS.values()))
        table = table.assign(sex=table["gender"], age=bands.astype(object))
    traits = table.rename(columns={"hadm_id": "admission"}).melt(
        "admission", [name for name in wanted if name in table], var_name="name"
    )
    release.extract.traits.append(pa.Table.from_pandas(traits.dropna()))


def _age(table: pd.DataFrame, is_fourth: bool) -> pd.Series:
    """From the text, since MIMIC-III puts the births of the oldest 300 years back, which overflows a time span."""

    def number(column: str, characters: int = 4) -> pd.Series:
        return pd.to_numeric(table[column].str[:characters], errors="coerce")

    if is_fourth:
        return number("anchor_age") + number("admittime") - number("anchor_year")
    return number("admittime") - number("dob") - (table["admittime"].str[5:10] < table["dob"].str[5:10])
