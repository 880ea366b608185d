"""MIMIC-IV with MIMIC-IV-Note, and MIMIC-III: discharge summaries and billed codes."""

from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from icdlab.data.extract import Extract
from icdlab.data.source_settings import SourceSettings
from icdlab.data.sources.mimic_groups import GROUP_TABLES, read_groups
from icdlab.data.sources.physionet import Release, find_table
from icdlab.data.sources.source import Source
from icdlab.knowledge.systems import ICD9, ICD10, SYSTEMS

IV_HOSP = "hosp/{}.csv.gz at https://physionet.org/content/mimiciv/"
IV_NOTE = "note/discharge.csv.gz at https://physionet.org/content/mimic-iv-note/ (a separate download)"
III = "{}.csv.gz at https://physionet.org/content/mimiciii/"
CODE_TABLES = ("diagnoses_icd", "procedures_icd", "d_icd_diagnoses", "d_icd_procedures")
KINDS = {"diagnoses": False, "procedures": True}
VERSIONS = {"9": ICD9, "10": ICD10}


class Mimic(Source):
    """PhysioNet's folders hold far more than is read."""

    billed = True
    note_table: str

    def files(self, path: Path) -> list[Path]:
        return [file for name in (*CODE_TABLES, *GROUP_TABLES, self.note_table) if (file := find_table([path], name))]


class Mimic4(Mimic):
    note_table = "discharge"

    def read(self, settings: SourceSettings, extract: Extract) -> None:
        release = Release(settings.paths, extract)
        release.require("diagnoses_icd", IV_HOSP.format("diagnoses_icd"))
        notes = release.require(self.note_table, IV_NOTE)
        _read_codes(release, ["icd_code", "icd_version"])
        read_groups(release, settings.groups, is_fourth=True)
        extract.write_notes(_iv_notes(release, notes))


class Mimic3(Mimic):
    note_table = "NOTEEVENTS"

    def read(self, settings: SourceSettings, extract: Extract) -> None:
        release = Release(settings.paths, extract)
        release.require("DIAGNOSES_ICD", III.format("DIAGNOSES_ICD"))
        notes = release.require(self.note_table, III.format(self.note_table))
        _read_codes(release, ["icd9_code"])
        read_groups(release, settings.groups, is_fourth=False)
        extract.write_notes(_iii_notes(release, notes))


def _read_codes(release: Release, code_columns: list[str]) -> None:
    for kind, procedure in KINDS.items():
        if path := release.find(f"{kind}_icd"):
            table = release.read(path, ["hadm_id", *code_columns])
            columns = {"admission": table["hadm_id"], "procedure": pa.repeat(procedure, len(table))}
            release.extract.codes.append(pa.table(columns | _spelled(table, procedure)))
        if path := release.find(f"d_icd_{kind}"):
            table = release.read(path, [*code_columns, "long_title"])
            release.extract.titles.append(pa.table({"title": table["long_title"]} | _spelled(table, procedure)))


def _spelled(table: pa.Table, procedure: bool) -> dict[str, pa.Array]:
    """Each distinct (version, code) is spelled once, and then looked up."""
    if "icd_code" in table.column_names:
        keys = pc.binary_join_element_wise(table["icd_version"], table["icd_code"], ":")
    else:
        keys = pc.binary_join_element_wise("9", table["icd9_code"], ":")
    encoded = keys.combine_chunks().dictionary_encode()
    pairs = [key.split(":", 1) for key in encoded.dictionary.to_pylist()]
    systems = [VERSIONS.get(version.strip(), SYSTEMS["none"]) for version, _ in pairs]
    codes = [system.dotted(code, procedure) for (_, code), system in zip(pairs, systems, strict=True)]
    spelled = {"code": codes, "system": [system.name for system in systems]}
    return {name: pa.array(values, pa.string()).take(encoded.indices) for name, values in spelled.items()}


def _iv_notes(release: Release, path: Path) -> Iterator[pa.Table]:
    for table in release.stream(path, ["note_id", "subject_id", "hadm_id", "note_type", "note_seq", "text"]):
        is_addendum = pc.if_else(pc.equal(table["note_type"], "DS"), "0", "1")
        yield _as_notes(table, "note_id", is_addendum, "note_seq", release.extract)


def _iii_notes(release: Release, path: Path) -> Iterator[pa.Table]:
    columns = ["row_id", "subject_id", "hadm_id", "chartdate", "category", "iserror", "text"]
    for table in release.stream(path, columns):
        is_summary = pc.equal(pc.utf8_trim_whitespace(table["category"]), "Discharge summary")
        table = _keep(table, is_summary, "not a discharge summary", release.extract)
        is_sound = pc.invert(pc.starts_with(table["iserror"], "1"))
        table = _keep(table, is_sound, "withdrawn as an error", release.extract)
        yield _as_notes(table, "row_id", table["chartdate"], "row_id", release.extract)


def _as_notes(table: pa.Table, note_id: str, first_by: pa.Array, then_by: str, extract: Extract) -> pa.Table:
    notes = pa.table(
        {
            "note_id": table[note_id],
            "admission": table["hadm_id"],
            "patient": table["subject_id"],
            "order": pc.binary_join_element_wise(first_by, pc.utf8_lpad(table[then_by], 12, "0"), " "),
            "split": pa.nulls(len(table), pa.string()),
            "text": table["text"],
        }
    )
    return _keep(notes, pc.not_equal(notes["admission"], ""), "no admission id", extract)


def _keep(table: pa.Table, wanted: pa.Array, reason: str, extract: Extract) -> pa.Table:
    lost = len(table) - (pc.sum(wanted).as_py() or 0)
    if not lost:
        return table
    extract.dropped[reason] += lost
    return table.filter(wanted)
