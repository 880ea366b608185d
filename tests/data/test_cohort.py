import numpy as np
import openpyxl
import pandas as pd
import pytest
from building import make_cohort, real_data, write_rows
from sklearn.model_selection import train_test_split

from icdlab.data.split_memory import SplitMemory
from icdlab.data.splits import SplitSettings, assign_splits
from icdlab.errors import IcdlabError

HEADER = ("id", "text", "codes")


def table(tmp_path, rows, header=HEADER, cohort=None, **source):
    path = write_rows(tmp_path / "notes.csv", [header, *rows])
    return make_cohort(tmp_path, {"kind": "table", "paths": [path], **source}, cohort)


def lost(corpus):
    return {step.step: step.lost for step in corpus.record.funnel}


def admissions(count, codes=None):
    return pd.DataFrame(
        {"patient": np.arange(count) // 2, "twins": range(count), "split": None, "codes": codes or [[]] * count}
    )


def split(rows, **settings):
    return assign_splits(rows, SplitSettings(**settings), SplitMemory())


def test_typed_codes_and_repeated_rows(tmp_path):
    rows = [("a", "one", "i10; E119 ;"), ("a", "one", "I10.;j18.9"), *((n, n, "I10") for n in "bcdefg"), ("h", "x", "")]
    corpus = table(tmp_path, rows, system="icd10")
    assert corpus.codes[0] == ["E11.9", "I10", "J18.9"] and corpus.codes[-1] == []
    assert {step.step: step.lost for step in corpus.record.funnel}["repeats an earlier row's note"] == 1
    assert corpus.record.sensitivity == "restricted"


def test_without_a_system_codes_are_taken_as_they_are(tmp_path):
    titles = write_rows(tmp_path / "titles.csv", [("code", "title"), ("C06", "Digestive")])
    rows = [(n, "text", "C06;C14") for n in range(9)]
    corpus = table(
        tmp_path, rows, ("No", "Body", "Tags"), titles=titles, columns={"id": "no", "text": "Body", "codes": "tags"}
    )
    assert corpus.record.titles == {"C06": "Digestive", "C14": ""}


def test_a_code_that_a_spreadsheet_turned_into_a_number_is_refused(tmp_path):
    book = openpyxl.Workbook()
    for row in (HEADER, ("a", "text", 250.0)):
        book.active.append(row)
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(IcdlabError, match="row 2: 'codes' was saved as a number"):
        make_cohort(tmp_path, {"kind": "table", "system": "icd9", "paths": [tmp_path / "t.xlsx"]})
    with pytest.raises(IcdlabError, match="row 2: item 2 of 'codes' is not an icd9 code"):
        table(tmp_path, [("a", "text", "4019;42")], system="icd9")


def test_labels_are_chosen_on_train_with_a_fixed_tie_break(tmp_path):
    rows = [
        (1, "a", "B;A;C", "train"),
        (2, "b", "C", "Training"),
        (3, "c", "Z", "dev"),
        *((n, "d", "Z", "test") for n in range(4, 9)),
    ]
    header = (*HEADER, "split")
    assert table(tmp_path, rows, header, {"labels": {"top": 2}}).labels == ["C", "A"]
    assert table(tmp_path, rows, header, {"labels": {"min_count": 2, "count_in": "notes"}}).labels == ["Z", "C"]
    assert table(tmp_path, rows, header, {"labels": {"codes": ["A", "B", "Q"], "exclude": ["B"]}}).labels == ["A", "Q"]


def test_a_file_of_published_ids(tmp_path):
    pd.DataFrame({"_id": [1, 2, 3], "split": ["test", "train", "val"]}).to_feather(tmp_path / "ids.feather")
    corpus = table(
        tmp_path, [(n, "text", "A") for n in range(5)], cohort={"splits": {"file": tmp_path / "ids.feather"}}
    )
    assert corpus.splits.tolist() == ["test", "train", "val"] and lost(corpus)["not in the split file"] == 2


def test_shifaminds_split_is_scikit_learns_and_has_the_published_sizes():
    assignment = split(admissions(113_918), method="shifamind")
    splits, [notice] = assignment.splits, assignment.notices
    val, test = train_test_split(
        train_test_split(np.arange(113_918), test_size=0.3, random_state=42)[1], test_size=0.5, random_state=42
    )
    assert splits.value_counts().to_dict() == {"train": 79_742, "val": 17_088, "test": 17_088}
    assert set(splits[val]) == {"val"} and set(splits[test]) == {"test"} and "by admission" in notice


def test_ksis_split_has_the_published_sizes():
    splits = split(admissions(52_722), method="ksi", val=0.1, test=0.2).splits
    assert splits.value_counts().to_dict() == {"train": 36_904, "val": 5_273, "test": 10_545}


def test_a_split_by_patient_does_not_depend_on_row_order():
    rows = admissions(200)
    splits = split(rows).splits
    assert splits.equals(split(rows[::-1]).splits.sort_index())
    assert splits.groupby(rows["patient"]).nunique().max() == 1


def test_stratification_puts_rare_codes_in_every_split():
    rows = admissions(800, [[f"rare{n // 20}"] for n in range(800)])
    splits = split(rows, method="stratified-patients", val=0.1).splits
    assert (splits.groupby(np.arange(800) // 20).nunique() == 3).all()
    assert splits.groupby(rows["patient"]).nunique().max() == 1
    assert splits.value_counts(normalize=True).to_dict() == pytest.approx(
        {"train": 0.75, "test": 0.15, "val": 0.1}, abs=0.03
    )


def test_codiesp_without_a_test_folder(tmp_path):
    corpus = make_cohort(
        tmp_path, {"kind": "codiesp", "paths": [real_data("codiesp")], "system": "icd10", "language": "es"}
    )
    assert [len(corpus.rows(split)) for split in ("train", "val", "test")] == [439, 61, 250]
    assert "dev serves as test" in corpus.record.notices[0]
    assert len({code for row in np.flatnonzero(corpus.splits != "test") for code in corpus.codes[row]}) == 1767
    row = corpus.ids.index("S0004-06142005000700014-1")
    [[(start, end)]] = corpus.spans[row, "Z20.818"]
    assert next(corpus.texts(np.array([row])))[start:end] == "exposición a Brucella"


def test_the_demo_has_what_makes_real_notes_hard(bench):
    texts, lost = ("".join(bench.corpus.texts()), {step.step: step.lost for step in bench.corpus.record.funnel})
    assert all(part in texts for part in ("___", " \n", "Denies", "Mother", "HTN", "high blood", "Addendum"))
    assert "tobacco use was stable" not in texts and lost["not icd10"] and lost["repeated in its admission"]
    assert len(set(bench.corpus.patients)) < len(bench.corpus.ids)
