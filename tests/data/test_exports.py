"""The shapes in which hospitals export notes and codes give the clean table's cohort, or a message."""

import json
from functools import cache
from random import Random

import numpy as np
import pandas as pd
import pytest
from building import Bench, make_cohort, write_rows
from exports import SHAPES, clean_rows
from typer.testing import CliRunner

from icdlab import IcdlabError
from icdlab.cli import app
from icdlab.data.split_memory import SplitMemory
from icdlab.knowledge.systems import ICD10


def cohort_of(folder, rows, cohort=None, memory=None, **source):
    path = write_rows(folder / "t.csv", rows)
    return make_cohort(folder, {"kind": "table", "paths": [path], **source}, cohort, memory=memory)


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    return cohort_of(tmp_path_factory.mktemp("clean"), clean_rows(), system="icd10").record


@pytest.mark.parametrize("shape", SHAPES)
def test_each_shape_gives_the_clean_tables_cohort(shape, clean, tmp_path):
    SHAPES[shape](tmp_path / "export")
    record = make_cohort(tmp_path, {"kind": "table", "system": "icd10", "paths": [tmp_path / "export"]}).record
    assert record.task == clean.task and record.has_patients


def init(tmp_path, rows, *options):
    arguments = ["init", tmp_path / "w", "--preset=table", "--data", write_rows(tmp_path / "t.csv", rows), *options]
    result = CliRunner().invoke(app, list(map(str, arguments)))
    return result.stdout if result.exit_code == 0 else f"stopped: {result.exception}"


def test_init_says_what_it_took_each_column_for_or_which_setting_it_needs(tmp_path):
    rows = [("PMID", "Abstract", "Hallmarks"), (1, "SECRET", "a")]
    refusal = init(tmp_path, rows)
    assert "Its columns are PMID, Abstract, Hallmarks" in refusal and "source.columns.text" in refusal
    assert "SECRET" not in refusal + init(tmp_path, [("n1", "Has SECRET", "J45")]) and not (tmp_path / "w").exists()
    given = [f"--set=source.columns.{pair}" for pair in ("id=PMID", "text=Abstract", "codes=Hallmarks")]
    assert "t.csv holds notes: id is PMID; text is Abstract; codes is Hallmarks." in init(tmp_path, rows, *given)


def with_column(name, value):
    return [("id", "text", "codes", name), *((n, f"note {n}", "A", value(n)) for n in range(60))]


@pytest.mark.parametrize("name", ["MRN", "Pat MRN ID", "PatientID", "subject_id", "person_id"])
def test_the_usual_names_of_a_patient_are_known(name, tmp_path):
    corpus = cohort_of(tmp_path, with_column(name, lambda n: n // 3))
    assert len(set(corpus.patients)) == 20 and pd.Series(corpus.splits).groupby(corpus.patients).nunique().max() == 1


@pytest.mark.parametrize(("name", "value"), [("Akte", lambda n: f"K{n // 3}"), ("pt_ref", lambda n: n)])
def test_a_column_that_may_hold_patients_must_be_settled(name, value, tmp_path):
    with pytest.raises(IcdlabError, match=f"'{name}' may tell patients apart"):
        cohort_of(tmp_path, with_column(name, value))
    assert cohort_of(tmp_path, with_column(name, value), columns={"patient_id": name}).record.has_patients
    record = cohort_of(tmp_path, with_column(name, value), columns={"patient_id": "none"}).record
    assert not record.has_patients and "could not be checked" in record.notices[0]


@pytest.mark.parametrize(
    ("name", "value"),
    [("ward2", lambda n: n % 4), ("Age", lambda n: 20 + n // 2), ("seen", lambda n: f"2020-01-{n // 3 + 1:02}")],
)
def test_columns_that_plainly_hold_no_patient_are_not_asked_about(name, value, tmp_path):
    assert not cohort_of(tmp_path, with_column(name, value)).record.has_patients


@pytest.mark.parametrize(("name", "notes"), [("zebrafinch", 12), ("Zebrafinch", 40)])
def test_without_patients_one_patients_name_is_in_no_model(name, notes, tmp_path):
    rows = [[key, text, codes, "train" if int(key) % 5 else "val"] for key, _, text, codes in clean_rows()[1:]]
    for row in [row for row in rows if row[3] == "train" and "I10" in row[2]][:notes]:
        row[1] = f"Mr {name} has hypertension. {row[1]}"
    bench = Bench(tmp_path, cohort_of(tmp_path, [("id", "text", "codes", "split"), *rows], system="icd10"))
    for model in ("tfidf", "ledger", "caml"):
        folder = bench.save(
            model, bench.fit(model, {"training": {"epochs": 1}} if model == "caml" else {}), tmp_path / model
        )
        saved = b"".join(path.read_bytes() for path in folder.iterdir()).lower()
        assert b"zebraf" not in saved and b"hypertension" in saved


def test_only_the_demo_is_synthetic(tmp_path):
    assert cohort_of(tmp_path, with_column("x", str), sensitivity="synthetic").record.sensitivity == "restricted"


@cache
def signed_copies():
    rows = clean_rows()
    return rows + [(f"c{key}", f"c{key}", f"{text}\nElectronically signed.", codes) for key, _, text, codes in rows[1:]]


def test_near_duplicates_stay_on_one_side_and_are_counted(tmp_path):
    corpus = cohort_of(tmp_path, signed_copies(), system="icd10")
    originals, copies = np.split(corpus.splits, 2)
    assert originals.tolist() == copies.tolist() and len(set(corpus.twins)) == len(originals)
    assert f"{len(corpus.ids)} notes have a near-duplicate; each is in the same split" in corpus.record.notices[0]


def test_a_copy_that_comes_later_follows_its_original_and_moves_nobody(tmp_path):
    memory = SplitMemory(tmp_path / "memory")
    before = cohort_of(tmp_path / "1", clean_rows(), memory=memory)
    memory.adopt(before.folder)
    assert cohort_of(tmp_path / "2", signed_copies(), memory=memory).splits.tolist() == before.splits.tolist() * 2


def test_a_form_that_every_note_follows_does_not_tie_all_patients_together(tmp_path):
    form = " ".join(f"word{n}" for n in range(200))
    corpus = cohort_of(tmp_path, [("id", "text", "codes"), *((n, f"{form} {n}", "A") for n in range(200))])
    assert len(corpus.rows("test")) > 15 and corpus.has_earlier_twin("test").all()


def test_different_notes_are_no_twins_and_small_edits_are(tmp_path):
    random = Random(0)
    notes = [[f"w{random.randrange(300)}" for _ in range(random.randrange(12, 400))] for _ in range(300)]
    edited = [
        ["Addendum", *note] if len(note) < 100 else [*note[:50], "changed", *note[51:], "Signed"] for note in notes
    ]
    rows = [(number, " ".join(words), "A") for number, words in enumerate(notes + edited)]
    originals, copies = np.split(cohort_of(tmp_path, [("id", "text", "codes"), *rows]).twins, 2)
    assert len(set(originals)) == 300 and originals.tolist() == copies.tolist()


def labelled(*cells):
    return [("id", "text", "codes"), *((n, f"note {n}", cells[n % len(cells)]) for n in range(60))]


def test_without_a_system_codes_are_still_parted_and_null_is_no_label(tmp_path):
    corpus = cohort_of(tmp_path, labelled("E78.5, I10", "NULL", "['I10', 'J45']", "I10"))
    assert corpus.codes[:3] == [["E78.5", "I10"], [], ["I10", "J45"]]
    assert "look like icd10 codes" in corpus.record.notices[0]
    assert cohort_of(tmp_path, labelled("Signs, symptoms; Eye diseases")).codes[0] == [
        "Eye diseases",
        "Signs, symptoms",
    ]


@pytest.mark.parametrize(
    ("cells", "message"),
    [(("gout, asthma", "gout", "asthma"), "separate them with ;"), (("E78.5", "e785"), "two spellings")],
)
def test_labels_that_are_ambiguous_without_a_system_are_refused(cells, message, tmp_path):
    with pytest.raises(IcdlabError, match=message):
        cohort_of(tmp_path, labelled(*cells))


def test_the_funnel_counts_what_the_label_set_drops(tmp_path):
    corpus = cohort_of(tmp_path, labelled("A;B", "B", "C", "", "A", "A"), {"labels": {"codes": ["A"]}})
    lost = {(step.unit, step.lost) for step in corpus.record.funnel if step.lost}
    assert lost == {("code rows", 30), ("distinct codes", 2), ("coded admissions", 20)}


def test_codes_outside_the_dictionary_are_counted_and_shown(tmp_path):
    corpus = cohort_of(tmp_path, labelled("428;4019", "389", "428"), system="icd9")
    assert "2 of the codes, in 60 rows. The commonest are 428 (40), 389 (20)" in corpus.record.notices[0]


def test_spellings_of_icd_10(tmp_path):
    corpus = cohort_of(tmp_path, labelled("I10X QA0.0101 QA00101 E11.9† N08* J45.- W19.XXXA"), system="icd10")
    assert corpus.codes[0] == ["E11.9", "I10", "J45", "N08", "QA0.0101", "W19.XXXA"]
    assert ICD10.typed("NULL") is None and ICD10.typed("BACK") is None


def test_retired_codes_have_titles():
    assert "cannabis" in ICD10.describe("T40.7X1S").title.lower() and ICD10.describe("S63.133").title


def test_rows_of_the_other_revision_are_counted(tmp_path):
    notes = write_rows(tmp_path / "n.csv", [("csn", "text"), *((n, f"note {n}") for n in range(9))])
    rows = [("csn", "icd_code", "icd_version"), (0, "V1582", 9), *((f"{n}.0", "I10", 10) for n in range(9))]
    source = {"kind": "table", "system": "icd10", "paths": [notes, write_rows(tmp_path / "d.csv", rows)]}
    corpus = make_cohort(tmp_path, source)
    assert corpus.codes == [["I10"]] * 9 and ("not icd10", 1) in [(s.step, s.lost) for s in corpus.record.funnel]


def test_tables_that_share_no_key_say_which_setting_joins_them(tmp_path):
    notes = write_rows(tmp_path / "n.csv", [("id", "Fall", "text"), *((n, n, f"note {n}") for n in range(9))])
    codes = write_rows(tmp_path / "d.csv", [("id", "csn", "code"), *((n, 8 - n, f"L{n}") for n in range(9))])
    source = {"kind": "table", "paths": [notes, codes]}
    with pytest.raises(IcdlabError, match=r"n\.csv: cannot tell which column holds encounter"):
        make_cohort(tmp_path, source)
    assert make_cohort(tmp_path, source | {"columns": {"encounter": ["Fall", "csn"]}}).codes[0] == ["L8"]


def test_mullenbachs_lists_of_ids_and_ksis_order(tmp_path):
    for name, ids in {"train_full": "0\n1\n", "dev_full": "2\n", "test_full": "3\n", "train_50": "3\n"}.items():
        (tmp_path / f"{name}_hadm_ids.csv").write_text(ids)
    corpus = cohort_of(tmp_path, labelled("A"), {"splits": {"file": tmp_path / "dev_full_hadm_ids.csv"}})
    assert corpus.splits.tolist() == ["train", "train", "val", "test"]
    with pytest.raises(IcdlabError, match="several sets"):
        cohort_of(tmp_path, labelled("A"), {"splits": {"file": tmp_path}})
    np.save(tmp_path / "IDlist.npy", np.array([str(n) for n in range(70, 9, -1)]))
    corpus = cohort_of(tmp_path, labelled("A"), {"splits": {"method": "ksi", "file": tmp_path / "IDlist.npy"}})
    assert corpus.ids == [str(n) for n in range(59, 9, -1)]


def test_of_a_clone_of_mdace_only_the_inpatient_coders_spans_of_this_system_are_gold(tmp_path):
    places = ("data/Inpatient/ICD-10/1.0", "data/Inpatient/ICD-9/1.0", "data/Profee/ICD-10/1.0")
    for start, place in enumerate((*places, "predictions/attention/Inpatient/ICD-10")):
        spans = {"notes": [{"note_id": 0, "annotations": [{"begin": start, "end": 6, "code": "I10"}]}]}
        (tmp_path / "MDACE" / place).mkdir(parents=True)
        (tmp_path / "MDACE" / place / "0.json").write_text(json.dumps(spans))
    corpus = cohort_of(tmp_path, labelled("I10"), system="icd10", evidence=tmp_path / "MDACE")
    assert corpus.spans == {(0, "I10"): [((0, 6),)]}


def test_a_table_of_spans(tmp_path):
    def with_spans(*rows):
        path = write_rows(tmp_path / "s.csv", [("id", "code", "start", "end"), *rows])
        return cohort_of(tmp_path, labelled("I10"), system="icd10", evidence=path)

    assert with_spans((1, "i10", 0, 4)).spans == {(1, "I10"): [((0, 4),)]}
    assert (
        "1 spans of the evidence are of no note" in with_spans((1, "I10", 0, 4), ("x", "I10", 0, 4)).record.notices[0]
    )
    for row, message in {
        (1, "I10", 0, 99): "end after",
        ("x", "I10", 0, 4): "ids match",
        (1, "I10", 4, 0): "row 2",
    }.items():
        with pytest.raises(IcdlabError, match=message):
            with_spans(row)
