"""One set of invented encounters, as a clean table and in each shape that hospitals export."""

from functools import cache
from random import Random

from building import write_rows

from icdlab.data.sources.demo import CONDITIONS, invent_note

CODES = [f"{code[:3]}.{code[3:]}".rstrip(".") for code in list(CONDITIONS)[:6]]


@cache
def encounters():
    """Each is (id, patient, text, codes)."""
    random, rows = Random(0), []
    for number in range(200):
        present = [code for code in CODES if random.random() < 0.3]
        text = invent_note(random, [code.replace(".", "") for code in present])
        rows.append((str(1000 + number), f"p{number // 2}", text, present))
    return rows


def clean_rows():
    rows = [(key, patient, text, ";".join(codes)) for key, patient, text, codes in encounters()]
    return [("id", "patient_id", "text", "codes"), *rows]


def diagnoses(folder):
    rows = [(key, line, code.replace(".", "")) for key, _, _, codes in encounters() for line, code in enumerate(codes)]
    write_rows(folder / "dx.csv", [("PAT_ENC_CSN_ID", "LINE", "ICD10_CODE"), *rows[::-1]])


def two_tables(folder):
    rows = [(f"n{key}", key, patient, text) for key, patient, text, _ in encounters()]
    write_rows(folder / "notes.csv", [("NOTE_ID", "CSN", "MRN", "NOTE_TEXT"), *rows])
    diagnoses(folder)


def several_notes(folder):
    rows = [
        (key, patient, f"2020-01-0{day + 1}", part)
        for key, patient, text, _ in encounters()
        for day, part in reversed(list(enumerate(text.split("\n\n", 2))))
    ]
    write_rows(folder / "2020/notes.tsv", [("Encounter ID", "Patient ID", "Note Date", "Note"), *rows], delimiter="\t")
    diagnoses(folder)


def numbered_lines(folder):
    rows = [
        (f"n{key}", key, patient, start // 250 + 1, text[start : start + 250])
        for key, patient, text, _ in encounters()
        for start in range(0, len(text), 250)
    ]
    write_rows(folder / "notes.csv", [("NOTE_ID", "PAT_ENC_CSN_ID", "PAT_ID", "LINE", "NOTE_TEXT"), *rows])
    diagnoses(folder)


def code_columns(folder):
    rows = [(key, patient, text, *codes, *["NULL"] * (6 - len(codes))) for key, patient, text, codes in encounters()]
    write_rows(folder / "notes.csv", [("id", "MRN", "text", *(f"dx{n}" for n in range(1, 7))), *rows])


def omop(folder):
    notes = [(f"n{key}", patient, "2020-01-01", "Discharge", text, key) for key, patient, text, _ in encounters()]
    header = ("note_id", "person_id", "note_date", "note_title", "note_text", "visit_occurrence_id")
    write_rows(folder / "note.csv", [header, *notes, ("phone", "p1", "2020-01-01", "Call", "No visit.", "")])
    rows = [
        (n, patient, 320128, key, code) for n, (key, patient, _, codes) in enumerate(encounters()) for code in codes
    ]
    header = ("condition_occurrence_id", "person_id", "condition_concept_id", "visit_occurrence_id")
    write_rows(folder / "condition_occurrence.csv", [(*header, "condition_source_value"), *rows])
    write_rows(folder / "person.csv", [("person_id", "year_of_birth"), ("p1", 1950)])


SHAPES = {shape.__name__: shape for shape in (two_tables, several_notes, numbered_lines, code_columns, omop)}
