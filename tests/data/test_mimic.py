import csv
import gzip
import json
import sqlite3

import pandas as pd
import pytest
from building import make_cohort, real_data, write_rows

from icdlab.errors import IcdlabError
from icdlab.files.hashing import hash_file

IV_NOTES = ["note_id", "subject_id", "hadm_id", "note_type", "note_seq", "charttime", "storetime", "text"]
III_NOTES = ["ROW_ID", "SUBJECT_ID", "HADM_ID", "CHARTDATE", "CATEGORY", "DESCRIPTION", "ISERROR", "TEXT"]
TEXT = 'Invented "note",\nwith a back\\slash '


def database(**tables):
    connection = sqlite3.connect(":memory:")
    for name, path in tables.items():
        pd.read_csv(path, dtype=str).to_sql(name, connection)
    return lambda query: connection.execute(query).fetchall()


def test_the_real_mimic_iv_demo_against_sql(tmp_path):
    hosp = real_data("mimic-iv-demo")
    sql = database(dx=hosp / "hosp/diagnoses_icd.csv.gz", adm=hosp / "hosp/admissions.csv.gz")
    noted = sql("select subject_id, hadm_id from adm where hadm_id % 7 > 0")
    write_rows(
        tmp_path / "elsewhere/note/discharge.csv",
        [IV_NOTES, *((f"n{h}", s, h, "DS", 1, "", "", TEXT + h) for s, h in noted)],
    )
    labels = {"top": 50, "exclude": ["Y929", "Z20.822"], "count_in": "table"}
    source = {"kind": "mimic-iv", "system": "icd10", "paths": [hosp, tmp_path / "elsewhere"]}
    corpus = make_cohort(tmp_path, source, {"labels": labels, "keep_unlabelled": False})

    top = """select icd_code from dx where icd_version = '10' and icd_code not in ('Y929', 'Z20822')
             group by 1 order by count(distinct hadm_id) desc, 1 limit 50"""
    assert [code.replace(".", "") for code in corpus.labels] == [code for (code,) in sql(top)]
    pairs = sql(
        f"select distinct hadm_id, icd_code from dx where icd_version = '10' and hadm_id % 7 and icd_code in ({top})"
    )
    ours = {
        (corpus.ids[row], corpus.labels[label].replace(".", ""))
        for row, label in zip(*corpus.targets.nonzero(), strict=True)
    }
    assert ours == set(pairs) and len(corpus.ids) == len(dict(pairs)) == corpus.record.funnel[-1].kept
    assert list(corpus.texts()) == [TEXT + admission for admission in corpus.ids]
    assert corpus.record.titles["I10"] == "Essential (primary) hypertension"
    assert corpus.record.files["diagnoses_icd.csv.gz"] == hash_file(hosp / "hosp/diagnoses_icd.csv.gz")
    assert pd.Series(corpus.splits).groupby(corpus.patients).nunique().max() == 1


def test_the_real_mimic_iii_demo_against_sql(tmp_path):
    demo = real_data("mimic-iii-demo")
    sql = database(dx=demo / "DIAGNOSES_ICD.csv", px=demo / "PROCEDURES_ICD.csv", adm=demo / "ADMISSIONS.csv")
    for table in demo.glob("*ICD*.csv"):
        (tmp_path / f"{table.name}.gz").write_bytes(gzip.compress(table.read_bytes()))
    notes = [
        (h, s, h, "2100-01-01", "Discharge summary", "Report", "", TEXT)
        for s, h in sql("select subject_id, hadm_id from adm")
    ]
    write_rows(tmp_path / "NOTEEVENTS.csv", [III_NOTES, *notes])
    cohort = {
        "labels": {"min_count": 10, "procedures": True, "count_in": "notes"},
        "splits": {"method": "stratified-patients"},
    }
    corpus = make_cohort(tmp_path / "w", {"kind": "mimic-iii", "system": "icd9", "paths": [tmp_path]}, cohort)
    both = "select hadm_id, 'd' || icd9_code code from dx union select hadm_id, 'p' || icd9_code from px"
    counts = [
        count for (count,) in sql(f"select count(*) from ({both}) group by code having count(*) >= 10 order by 1 desc")
    ]
    assert corpus.targets.sum(axis=0).tolist() == counts
    assert len(corpus.ids) == 129 and {"038.9", "38.93"} <= set(corpus.labels)


@pytest.fixture
def awkward(tmp_path):
    codes = [
        (1, "042"),
        (1, "0042  "),
        (1, "042"),
        (1, ""),
        (1, "E8497"),
        (2, "99999"),
        *((h, "4019") for h in range(3, 9)),
    ]
    write_rows(tmp_path / "iii/DIAGNOSES_ICD.csv", [("HADM_ID", "ICD9_CODE"), *codes])
    notes = [
        (100, 1, 1, "2100-01-02", "Discharge summary", "Addendum", "", "third gout"),
        (9, 1, 1, "2100-01-02", "Discharge summary", "Addendum", "", "second é"),
        (50, 1, 1, "2100-01-01", "Discharge summary", "Report", "", "first"),
        (51, 1, 1, "2100-01-01", "Discharge summary", "Report", 1, "withdrawn"),
        (52, 1, 1, "2100-01-01", "Nursing", "Report", "", "nursing"),
        (53, 1, "", "2100-01-01", "Discharge summary", "Report", "", "homeless"),
        *((h, h, h, "2100-01-01", "Discharge summary", "Report", "", f"note {h}") for h in range(2, 9)),
    ]
    write_rows(tmp_path / "iii/NOTEEVENTS.csv", [III_NOTES, *notes], quoting=csv.QUOTE_NONNUMERIC)
    return {"kind": "mimic-iii", "system": "icd9", "paths": [tmp_path / "iii"]}


def test_addenda_zeros_repeats_and_rows_that_do_not_belong(awkward, tmp_path):
    spans = {"notes": [{"note_id": 100, "annotations": [{"begin": 6, "end": 10, "code": "042"}]}]}
    (tmp_path / "mdace").mkdir()
    (tmp_path / "mdace/1.json").write_text(json.dumps(spans))
    corpus = make_cohort(tmp_path, awkward | {"evidence": tmp_path / "mdace"}, {"labels": {"count_in": "notes"}})
    text = next(corpus.texts())
    assert text == "first\n\nsecond é\n\nthird gout"
    assert corpus.codes[0] == ["004.2", "042", "E849.7"] and corpus.record.titles["999.99"] == ""
    [[(start, end)]] = corpus.spans[0, "042"]
    assert text[start:end] == "gout"
    lost = {step.step: step.lost for step in corpus.record.funnel if step.lost}
    reasons = [
        "empty code",
        "repeated in its admission",
        "not a discharge summary",
        "withdrawn as an error",
        "no admission id",
    ]
    assert lost == dict.fromkeys(reasons, 1)


@pytest.mark.parametrize(
    ("level", "codes"), [("category", ["004", "042", "E849"]), ("three-characters", ["004", "042", "E84"])]
)
def test_levels(level, codes, awkward, tmp_path):
    assert make_cohort(tmp_path, awkward, {"labels": {"level": level}}).codes[0] == codes


def test_a_missing_file_says_where_physionet_keeps_it(awkward, tmp_path):
    with pytest.raises(IcdlabError, match=r"discharge.csv.gz is not in .*physionet.org/content/mimic-iv-note"):
        make_cohort(tmp_path, awkward | {"kind": "mimic-iv"})
    with pytest.raises(IcdlabError, match=r"PROCEDURES_ICD\.csv\.gz"):
        make_cohort(tmp_path, awkward, {"labels": {"procedures": True}})


@pytest.mark.parametrize(("damage", "message"), [("cut", "cut off or damaged"), ("row", "malformed row")])
def test_a_damaged_table_is_never_quoted(damage, message, awkward, tmp_path):
    notes = tmp_path / "iii/NOTEEVENTS.csv"
    packed = gzip.compress(notes.read_bytes() + (b"SECRET,1\n" if damage == "row" else b""))
    notes.with_suffix(".csv.gz").write_bytes(packed[:-20] if damage == "cut" else packed)
    with pytest.raises(IcdlabError, match=message) as raised:
        make_cohort(tmp_path, awkward)
    assert "SECRET" not in str(raised.value)


@pytest.mark.parametrize("kind", ["mimic-iv", "mimic-iii"])
def test_sex_age_and_insurance_where_their_tables_are_given(tmp_path, kind):
    stays = [(n, 100 + n, "2150-03-01 10:00:00", "Medicare") for n in range(30)]
    write_rows(tmp_path / "admissions.csv", [("subject_id", "hadm_id", "admittime", "insurance"), *stays])
    people = [(0, "F", 16, 2148, "2132-03-01"), (1, "M", 91, 2150, "1850-01-01"), (2, "M", 17, 2150, "2132-03-02")]
    write_rows(tmp_path / "patients.csv", [("subject_id", "gender", "anchor_age", "anchor_year", "dob"), *people])
    codes = [("hadm_id", "icd_code", "icd_version"), *((100 + n, "4019", 9) for n in range(30))]
    if kind == "mimic-iv":
        write_rows(tmp_path / "discharge.csv", [IV_NOTES, *((n, n, 100 + n, "DS", 1, "", "", n) for n in range(30))])
    else:
        codes[0] = ("hadm_id", "icd9_code", "seq_num")
        notes = ((n, n, 100 + n, "2150-03-02", "Discharge summary", "", "", n) for n in range(30))
        write_rows(tmp_path / "NOTEEVENTS.csv", [III_NOTES, *notes])
    write_rows(tmp_path / "diagnoses_icd.csv", codes)
    corpus = make_cohort(
        tmp_path, {"kind": kind, "system": "icd9", "paths": [tmp_path], "groups": ["sex", "age", "insurance"]}
    )
    groups = corpus.groups([corpus.ids.index(str(100 + n)) for n in range(3)])
    assert groups == {
        "age": ["18 to 44", "80 and over", "0 to 17"],
        "insurance": ["Medicare"] * 3,
        "sex": ["F", "M", "M"],
    }


def test_an_admission_whose_diagnoses_are_of_the_other_revision_is_left_out(tmp_path):
    header = ("hadm_id", "icd_code", "icd_version")
    write_rows(tmp_path / "diagnoses_icd.csv", [header, (0, "4019", 9), *((n, "I10", 10) for n in range(1, 9))])
    write_rows(tmp_path / "procedures_icd.csv", [header, (0, "0DTJ4ZZ", 10)])
    write_rows(tmp_path / "discharge.csv", [IV_NOTES, *((f"n{n}", n, n, "DS", 1, "", "", TEXT) for n in range(9))])
    corpus = make_cohort(tmp_path / "w", {"kind": "mimic-iv", "system": "icd10", "paths": [tmp_path]})
    assert corpus.ids == [str(n) for n in range(1, 9)]
