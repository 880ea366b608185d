"""Codes of another revision, of another year, or with a country's suffixes never pass for what they are not."""

from datetime import date, timedelta

import pandas as pd
import pytest
from building import make_cohort, write_rows

from icdlab import IcdlabError
from icdlab.data.code_changes import require_scorable
from icdlab.data.cohort import build_outside
from icdlab.data.corpus import Corpus
from icdlab.data.labels import LabelSettings

OLD, NEW = ("M54.5", "R05", "T81.4XXA"), ("M54.50", "R05.9", "T81.49XA")
BY_TIME = {"splits": {"method": "time"}}


def cohort_of(folder, header, cells, cohort=None, **source):
    """Sixty notes, which take `cells` in turn."""
    rows = [(n, f"note {n}", *cells[n % len(cells)]) for n in range(60)]
    path = write_rows(folder / "t.csv", [("id", "text", *header), *rows])
    return make_cohort(folder, {"kind": "table", "system": "icd10", "paths": [path]} | source, cohort)


def lost(corpus):
    return {step.step: step.lost for step in corpus.record.funnel if step.lost}


def said(corpus):
    return " ".join(corpus.record.notices)


@pytest.mark.parametrize(
    ("column", "nine", "ten"),
    [
        ("icd_version", "9", "10"),
        ("ICD Version", "9.0", "10.0"),
        ("vocabulary_id", "ICD9CM", "ICD10CM"),
        ("code_system", "2.16.840.1.113883.6.103", "2.16.840.1.113883.6.90"),
        ("system", "http://hl7.org/fhir/sid/icd-9-cm", "http://hl7.org/fhir/sid/icd-10-cm"),
        ("coding_system", "I9C", "I10"),
        ("DX_TYPE", "09", "10"),
        ("code_type", "ICD-9-CM 2010", "ICD-10-CM 2019"),
    ],
)
def test_notes_with_only_the_other_revisions_codes_are_left_out(column, nine, ten, tmp_path):
    cells = [("I10", ten), ("4019", nine), ("V5861", nine), ("", ten)]
    corpus = cohort_of(tmp_path / "10", ("codes", column), cells)
    assert corpus.codes == [["I10"], []] * 15 and lost(corpus)["not coded in icd10"] == 30
    assert "30 notes are left out" in said(corpus)
    corpus = cohort_of(tmp_path / "9", ("codes", column), cells[:3], system="icd9")
    assert corpus.codes == [["401.9"], ["V58.61"]] * 20


def test_a_column_that_only_seems_to_name_a_revision_drops_nothing(tmp_path):
    assert len(cohort_of(tmp_path / "1", ("codes", "version"), [("I10", 9), ("E119", 1), ("", 9)]).ids) == 60
    assert len(cohort_of(tmp_path / "2", ("icd9_code",), [("I10",), ("E119",), ("",)]).ids) == 60
    assert len(cohort_of(tmp_path / "3", ("codes", "system"), [("I10", "http://loinc.org")]).ids) == 60


def test_a_column_for_each_revision(tmp_path):
    cells = [("", "I10"), ("4019", ""), ("4019", "I10"), ("NULL", "")]
    corpus = cohort_of(tmp_path, ("icd9_code", "icd10_code"), cells, columns={"codes": "icd10_code"})
    assert corpus.codes == [["I10"], ["I10"], []] * 15 and "15 notes have codes in icd10 and in another" in said(corpus)


def test_omop_and_a_table_of_diagnoses_for_each_revision(tmp_path):
    notes = [("note_id", "person_id", "visit_occurrence_id", "note_text"), *((n, n, n, f"note {n}") for n in range(40))]
    header = ("visit_occurrence_id", "condition_source_value", "vocabulary_id")
    kinds = [("I10", "ICD10CM"), ("401.9", "ICD9CM"), ("38341003", "SNOMED")]
    write_rows(tmp_path / "in/note.csv", notes)
    write_rows(tmp_path / "in/condition_occurrence.csv", [header, *((n, *kinds[n % 3]) for n in range(30))])
    write_rows(tmp_path / "in/old.csv", [("visit_occurrence_id", "icd9_code"), (30, "4019"), (31, "E8801")])
    corpus = make_cohort(tmp_path, {"kind": "table", "system": "icd10", "paths": [tmp_path / "in"]})
    assert corpus.ids == [str(n) for n in (*range(0, 30, 3), *range(32, 40))]


def test_nor_do_such_notes_test_a_model(tmp_path):
    cohort_of(tmp_path, ("codes", "icd_version"), [("I10", 10), ("4019", 9)])
    (tmp_path / "outside").mkdir()
    [notice] = build_outside(tmp_path / "extract", LabelSettings(), tmp_path / "outside")
    assert Corpus(tmp_path / "outside").codes == [["I10"]] * 30 and "30 notes are left out" in notice


def test_a_column_that_mixes_revisions_says_so(tmp_path):
    cells = [("I10",), ("4019",), ("V5861",)]
    for system in ("icd10", "icd9"):
        with pytest.raises(IcdlabError, match="mixes two revisions") as stop:
            cohort_of(tmp_path / system, ("codes",), cells, system=system)
        assert "spreadsheet" not in str(stop.value)
    assert "mix two revisions" in said(cohort_of(tmp_path, ("codes",), cells, system="none"))


@pytest.mark.parametrize(
    ("codes", "is_blamed"),
    [("276.5;401.9", False), ("2765;585;4280", False), ("599.7;780.6;585", False), ("276.5;428;250", True)],
)
def test_old_icd_9_codes_are_not_blamed_on_a_spreadsheet(codes, is_blamed, tmp_path):
    corpus = cohort_of(tmp_path, ("codes",), [(codes,)], system="icd9")
    assert "Not in the icd9 dictionary" in said(corpus) and ("spreadsheet" in said(corpus)) == is_blamed


@pytest.mark.parametrize(
    ("columns", "cells"),
    [
        (("codes",), [("I10.90G;M17.1GL",), ("I21.9A;J45.9V",), ("I10.90;M17.1R",)]),
        (("codes",), [("I10.90 G, M17.1 L G",), ("I21.9 A, J45.9 V",), ("I10.90 M17.1† R",)]),
        (("codes", "Diagnosesicherheit"), [("I10.90;M17.1", "G"), ("I21.9", "A"), ("I10.90;M17.1", "")]),
    ],
)
@pytest.mark.parametrize("system", ["icd10", "none"])
def test_the_suffixes_of_icd_10_gm_are_asked_about_and_then_read(columns, cells, system, tmp_path):
    with pytest.raises(IcdlabError, match=r"ICD-10-GM's suffixes: G is confirmed.* A is excluded"):
        cohort_of(tmp_path / "1", columns, cells, system=system)
    corpus = cohort_of(tmp_path / "2", columns, cells, system=system, suffixes=["G"])
    assert corpus.codes[:3] == [["I10.90", "M17.1"], [], ["I10.90", "M17.1"]]
    assert "I10.90G" in cohort_of(tmp_path / "3", columns, cells, system=system, suffixes="keep").labels


def test_codes_that_end_in_a_letter_of_their_own_are_not_asked_about(tmp_path):
    codes = ["C83.3A", "F32.A", "M1A", "S72.001A"]
    assert cohort_of(tmp_path / "1", ("codes",), [(" ".join(codes),)]).codes[0] == codes
    assert cohort_of(tmp_path / "2", ("codes",), [("A10B;N02A",)], system="none").codes[0] == ["A10B", "N02A"]


@pytest.mark.parametrize("system", ["icd10", "none"])
def test_a_cell_of_records_is_named(system, tmp_path):
    pd.DataFrame({"id": [1], "text": "a", "codes": [[{"code": "I10", "seq": 1}]]}).to_parquet(tmp_path / "t.parquet")
    with pytest.raises(IcdlabError, match="row 1: 'codes' holds records"):
        make_cohort(tmp_path, {"kind": "table", "system": system, "paths": [tmp_path / "t.parquet"]})
    for number, cell in enumerate(['[{"code": "I10"}]', "[Row(code='I10')]", "[{code=I10, seq=1}]", "[('I10', 1)]"]):
        with pytest.raises(IcdlabError, match="row 2: 'codes' holds records"):
            cohort_of(tmp_path / str(number), ("codes",), [(cell,)], system=system)


def across_a_change(folder, old, new, first_new, cohort=BY_TIME, **source):
    """The first 42 notes train."""
    cells = [((old if n < first_new else new)[n % 3], date(2021, 1, 1) + timedelta(n)) for n in range(60)]
    return cohort_of(folder, ("codes", "date"), cells, cohort, **source)


@pytest.mark.parametrize("first_new", [39, 42, 48])
@pytest.mark.parametrize("system", ["icd10", "none"])
@pytest.mark.parametrize("labels", [{}, {"min_count": 5}, {"count_in": "notes"}])
def test_a_split_by_time_across_new_codes_stops_and_names_them(first_new, system, labels, tmp_path):
    corpus = across_a_change(tmp_path, OLD, NEW, first_new, BY_TIME | {"labels": labels}, system=system)
    with pytest.raises(IcdlabError, match="cannot be scored") as stop:
        require_scorable(corpus, by_time=True)
    assert "Replaced: M54.5 by M54.50, R05 by R05.9, T81.4XXA by T81.49XA." in str(stop.value)


def test_categories_span_the_change(tmp_path):
    corpus = across_a_change(tmp_path, OLD, NEW, 42, BY_TIME | {"labels": {"level": "category"}})
    require_scorable(corpus, by_time=True)
    assert "codes change" not in said(corpus)


def test_a_change_of_some_codes_is_named_and_chance_is_not(tmp_path):
    corpus = across_a_change(tmp_path / "1", ("M54.5", "B97.29", "I10"), ("M54.50", "U07.1", "I10"), 42)
    require_scorable(corpus, by_time=True)
    assert "Replaced: M54.5 by M54.50. Vanished: B97.29. New: U07.1." in said(corpus)
    cells = [(f"I10;M10.0{n % 8}" if n % 7 else f"I10;K{20 + n}", date(2021, 1, 1) + timedelta(n)) for n in range(60)]
    assert "codes change" not in said(cohort_of(tmp_path / "2", ("codes", "date"), cells, BY_TIME))


@pytest.mark.parametrize(("code", "message"), [("J45", "no test note has any label.*New: J45"), ("", "and no code")])
def test_a_given_split_that_cannot_be_scored_stops(code, message, tmp_path):
    corpus = cohort_of(tmp_path, ("codes", "split"), [("I10", "train"), ("I10", "val"), (code, "test")])
    with pytest.raises(IcdlabError, match=message):
        require_scorable(corpus, by_time=False)
