"""A study of notes in another format is the study of the same notes in a clean table."""

import json
from base64 import b64encode

import pandas as pd
import pyarrow.parquet as pq
import pytest
from building import make_cohort
from exports import clean_rows


def as_rtf(table, folder):
    cells = [r"{\rtf1 " + text.replace("\n", r"\par ") + "}" for text in table["text"]]
    table.assign(text=cells).to_csv(folder / "notes.csv", index=False)


def as_stata(table, folder):
    table.to_stata(folder / "notes.dta", version=118, write_index=False)


def as_parts(table, folder):
    table.to_parquet(folder / "out", partition_cols=["patient_id"])
    table[:0].to_parquet(folder / "out/part-00000.parquet")
    (folder / "out/_SUCCESS").touch()


def as_fhir(table, folder):
    resources = [
        {
            "resourceType": "DocumentReference",
            "id": row.id,
            "subject": {"reference": f"Patient/{row.patient_id}"},
            "content": [{"attachment": {"contentType": "text/plain", "data": b64encode(row.text.encode()).decode()}}],
        }
        for row in table.itertuples()
    ]
    resources.append(resources[0] | {"id": "wrong", "status": "entered-in-error"})
    (folder / "DocumentReference.ndjson").write_text("\n".join(map(json.dumps, resources)))
    table[["id", "codes"]].to_csv(folder / "diagnoses.csv", index=False)


def cohort(write, folder):
    header, *rows = clean_rows()
    (folder / "export").mkdir(parents=True)
    write(pd.DataFrame(rows, columns=header).astype(str), folder / "export")
    corpus = make_cohort(folder, {"kind": "table", "system": "icd10", "paths": [folder / "export"]})
    notes = pq.read_table(corpus.folder / "notes.parquet").to_pylist()
    return {
        note["id"]: (note["patient"], note["split"], note["codes"], text)
        for note, text in zip(notes, corpus.texts(), strict=True)
    }


@pytest.mark.parametrize("write", [as_rtf, as_stata, as_parts, as_fhir])
def test_the_cohort_is_the_clean_tables(write, tmp_path):
    clean = cohort(lambda table, folder: table.to_csv(folder / "notes.csv", index=False), tmp_path / "clean")
    assert cohort(write, tmp_path) == clean and len(clean) > 10
