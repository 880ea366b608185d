"""However the files of a study spell an id, they join on it, and no patient is in two splits or moves."""

import hashlib
from itertools import count

import pandas as pd
import pytest
from building import make_cohort, write_reviews, write_rows

from icdlab import IcdlabError
from icdlab.data.split_memory import SplitMemory, patient_hash
from icdlab.data.splits import SplitSettings

PATIENTS = 90
FORMS = ["{}.0", "{:08}", "{:.3E}", " {} ", "{:,}", "'{}"]


def note(number):
    return f"Gout. {' '.join(f'word{number}x{place}' for place in range(20))}"


def extract_rows(year, form="{}"):
    numbers = range(year * PATIENTS, (year + 1) * PATIENTS)
    return [(f"n{n}", form.format(7100 + n % PATIENTS), note(n), "M10.9") for n in numbers]


@pytest.fixture
def cohort(tmp_path):
    """Of tables, each a list of rows. The header may be left out of those of `extract_rows`."""
    runs = count()

    def make(*tables, cohort=None, memory=None, **source):
        folder = tmp_path / str(next(runs))
        for number, rows in enumerate(tables):
            header = [("id", "mrn", "text", "codes")] * (rows[0][-1] == "M10.9")
            write_rows(folder / f"in/{number}.csv", header + rows)
        source = {"kind": "table", "system": "icd10", "paths": [folder / "in"]} | source
        corpus = make_cohort(folder, source, cohort, memory=memory)
        if memory:
            memory.adopt(corpus.folder)
        return corpus

    return make


def splits(corpus):
    return dict(zip(corpus.ids, corpus.splits, strict=True))


@pytest.mark.parametrize("form", FORMS)
def test_two_extracts_give_the_clean_cohort(form, cohort):
    clean, mixed = cohort(extract_rows(0), extract_rows(1)), cohort(extract_rows(0, form), extract_rows(1))
    assert len(set(mixed.patients)) == PATIENTS and mixed.record.task == clean.record.task


def test_typed_floats_join_and_those_that_lost_digits_are_refused(cohort, tmp_path):
    table = pd.DataFrame(extract_rows(1), columns=["id", "mrn", "text", "codes"]).astype({"mrn": float})
    paths = [write_rows(tmp_path / "a.csv", [table.columns, *extract_rows(0, "{:08}")]), tmp_path / "b.parquet"]
    table.to_parquet(paths[1])
    assert len(set(cohort(paths=paths).patients)) == PATIENTS
    table.assign(mrn=table["mrn"] + 1e18).to_parquet(paths[1])
    with pytest.raises(IcdlabError, match=r"b\.parquet, row 1: this patient id was saved as a rounded number"):
        cohort(paths=paths)


def test_note_ids_that_a_spreadsheet_made_equal_are_blamed_on_it(cohort):
    with pytest.raises(IcdlabError, match="row 2: this note id was saved as a rounded number"):
        cohort([("1.23457E+15", *row[1:]) for row in extract_rows(0)])


def test_in_one_table_the_user_says_whether_zeros_matter(cohort):
    rows = extract_rows(0) + extract_rows(1, "{:08}")
    with pytest.raises(IcdlabError, match=r"row 92 and .*row 2\. In all, 90 ids .* set source\.ids\.patients to merge"):
        cohort(rows)
    assert len(set(cohort(rows, ids={"patients": "merge"}).patients)) == PATIENTS
    assert len(set(cohort(rows, ids={"patients": "keep"}).patients)) == 2 * PATIENTS


def test_null_is_no_patient(cohort):
    with pytest.raises(IcdlabError, match="row 2: 'mrn' says that its value is missing"):
        cohort([("x", "NULL", "Gout.", "M10.9"), *extract_rows(0)])


@pytest.mark.parametrize("form", ["{}.0", "{:08}"])
def test_a_study_with_one_spelling_keeps_it_and_so_its_split(form, cohort):
    rows = [(form.format(1000 + n), form.format(7100 + n), note(n), "M10.9") for n in range(300)]
    corpus = cohort(rows)
    assert corpus.ids == [row[0] for row in rows] and corpus.patient_ids == [row[1] for row in rows]
    hashed = (hashlib.sha256(row[1].encode()).hexdigest()[:16] for row in rows)
    draws = [int.from_bytes(hashlib.sha256(f"42:{own}".encode()).digest()[:6]) / 2**48 for own in hashed]
    assert corpus.splits.tolist() == ["test" if draw < 0.15 else "val" if draw < 0.3 else "train" for draw in draws]


@pytest.mark.parametrize(("first", "then"), [("{}.0", "{}"), ("{:08}", "{}"), ("{}", "{}.0"), ("{}.0", "{:06}")])
@pytest.mark.parametrize("keeps_first", [True, False])
def test_nobody_moves_when_a_later_extract_spells_them_otherwise(first, then, keeps_first, cohort, tmp_path):
    memory, old = SplitMemory(tmp_path / "memory"), extract_rows(0, first)
    before = cohort(old, memory=memory).splits.tolist()
    after = cohort(extract_rows(1, then), *[old] * keeps_first, memory=memory)
    assert after.splits.tolist() == before * (1 + keeps_first)
    assert cohort(extract_rows(1, then), memory=memory).splits.tolist() == before


def test_a_patient_who_was_in_two_splits_keeps_the_earlier(cohort, tmp_path):
    memory, rule = SplitMemory(tmp_path / "memory"), SplitSettings().rule(["test", "val"])
    before = cohort(extract_rows(0, "{}.0"), memory=memory).splits.tolist()
    memory.remember(rule, {patient_hash(str(7100 + n)): "train" for n in range(PATIENTS)})
    healed = cohort(extract_rows(0, "{}.0"), extract_rows(1), memory=memory)
    assert healed.splits.tolist() == before * 2
    assert f"{PATIENTS - before.count('train')} patients had been in two splits" in " ".join(healed.record.notices)
    assert cohort(extract_rows(1), memory=memory).splits.tolist() == before


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("key", ["note_id", "csn"])
def test_diagnoses_spans_and_splits_join_to_their_notes(key, form, cohort, tmp_path):
    def study(form):
        ids = [form.format(1000 + n) for n in range(30)]
        notes = [(key, "text"), *((1000 + n, note(n)) for n in range(30))]
        diagnoses = [(key, "mrn", "code"), *((own, n // 2, ("I10", "M10.9")[n % 2]) for n, own in enumerate(ids))]
        spans = [("id", "code", "start", "end"), (ids[1], "M10.9", 0, 4)]
        given = [(key, "Split"), *((own, ("train", "val", "test")[n // 10]) for n, own in enumerate(ids))]
        return cohort(notes, diagnoses, spans, cohort={"splits": {"file": write_rows(tmp_path / "s.csv", given)}})

    clean, mixed = study("{}"), study(form)
    assert mixed.record.task == clean.record.task and len(mixed.ids) == 30
    assert mixed.spans == {(1, "M10.9"): [((0, 4),)]}


def test_one_encounters_rows_may_spell_their_patient_in_two_ways(cohort):
    rows = [("csn", "mrn", "text", "dx"), *((n // 2, f"{n // 2}{'.0' * (n % 2)}", note(n), "I10") for n in range(60))]
    assert cohort(rows).patient_ids == [str(n) for n in range(30)]


@pytest.mark.parametrize("form", ["{}.0", "{:08}"])
def test_a_review_of_a_held_out_patient_does_not_train_under_another_spelling(form, cohort, tmp_path):
    rows = [(1000 + n, 7100 + n, note(n), "M10.9") for n in range(PATIENTS)]
    plain = cohort(rows)
    tested, trained = plain.rows("test")[0], plain.rows("train")[0]
    reviewed = [
        ("new", note(500), ["I10"], form.format(7100 + tested)),
        (form.format(1000 + trained), note(trained), ["I10"], form.format(7100 + trained)),
    ]
    corpus = cohort(rows, reviewed=write_reviews(tmp_path / "reviews.jsonl", reviewed))
    expected = splits(plain) | {f"reviewed:{reviewed[1][0]}": "train"}
    del expected[str(1000 + trained)]
    assert splits(corpus) == expected
