"""Gold evidence: a table of spans, or MDACE's JSON files for MIMIC-III (Cheng et al. 2023)."""

from pathlib import Path

from icdlab.data.extract import Extract
from icdlab.errors import IcdlabError
from icdlab.files.atomic import read_json
from icdlab.files.columns import squashed
from icdlab.files.ids import plain_id
from icdlab.files.tables import read_table
from icdlab.knowledge.codes import CodeSystem

MDACE_CHARTS = ("Inpatient", "Profee")  # coded by different rules; MIMIC's billed codes follow the first
MDACE_SYSTEMS = {"icd9": "ICD-9", "icd10": "ICD-10"}


def read_evidence(path: Path, system: CodeSystem, extract: Extract) -> None:
    (_read_mdace if path.is_dir() else read_span_table)(path, system, extract)


def read_span_table(path: Path, system: CodeSystem, extract: Extract) -> None:
    """`id,code,start,end`, in characters of the note, end exclusive. Offsets are whole numbers, as ids may be."""
    for row in read_table(path, ["id", "code", "start", "end"]):
        start, end = (plain_id(row.text(column)) for column in ("start", "end"))
        if not (start.isdecimal() and end.isdecimal() and int(start) < int(end)):
            raise row.error("'start' and 'end' must be whole numbers, and the first the smaller")
        note = extract.ids.notes.read(row, "id")
        extract.spans += [
            {"note_id": note, "code": code, "starts": [int(start)], "ends": [int(end)]}
            for code in system.codes_in(row, "code")
        ]


def _read_mdace(folder: Path, system: CodeSystem, extract: Extract) -> None:
    for path in _gold_files(folder, system):
        try:
            extract.spans += [
                {
                    "note_id": extract.ids.notes.add(str(note["note_id"]), str(folder)),
                    "code": span["code"].strip().upper().rstrip("."),
                    "starts": [span["begin"]],
                    "ends": [span["end"]],
                }
                for note in read_json(path)["notes"]
                for span in note["annotations"]
                if squashed(span.get("code_system") or system.name).startswith(system.name)
            ]
        except ValueError, KeyError, TypeError:
            raise IcdlabError(f"{path} is not in MDACE's format (notes[].annotations[])") from None
    if not extract.spans:
        raise IcdlabError(f"source.evidence: {folder} holds no coders' spans in {system.name}")


def _gold_files(folder: Path, system: CodeSystem) -> list[Path]:
    """A clone also holds models' predictions, both kinds of chart and both systems, all in one format."""
    other_systems = [name for key, name in MDACE_SYSTEMS.items() if key != system.name]
    below = {path: set(path.relative_to(folder).parts) for path in sorted(folder.rglob("*.json"))}
    files = [path for path, parts in below.items() if parts.isdisjoint(["predictions", "with_text", *other_systems])]
    if "predictions" in folder.parts[-5:]:
        raise IcdlabError(f"source.evidence: {folder} holds models' predictions; the coders' spans are under data/")
    inpatient = [path for path in files if MDACE_CHARTS[0] in below[path]]
    if not files:
        raise IcdlabError(f"source.evidence: {folder} holds no .json files of coders' spans in {system.name}")
    return inpatient or files
