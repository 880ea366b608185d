"""CodiEsp (Miranda-Escalada et al. 2020): Spanish case reports and their English translation."""

from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa

from icdlab.data.extract import CODES, NOTES, Extract
from icdlab.errors import IcdlabError
from icdlab.files.hashing import hash_file
from icdlab.files.notes import read_notes
from icdlab.files.text import read_text
from icdlab.knowledge.codes import dotted
from icdlab.settings import Language

RELEASE = "the CodiEsp release (Zenodo record 3837305)"


def read_codiesp(root: Path, language: Language, extract: Extract) -> None:
    splits = {"train": "train", "dev": "val", "test": "test"}
    if not (root / "test").is_dir():
        splits = {"train": "train", "dev": "test"}
        extract.notices.append("CodiEsp has no test folder here, so dev serves as test.")
    for name in splits:
        _read_codes(root / name, extract)
        if language == "es":  # the offsets are into the Spanish text
            _read_spans(root / name, extract)
    texts = "text_files" if language == "es" else "text_files_en"
    extract.write_notes(_notes(_required(root / name / texts), split) for name, split in splits.items())


def _required(path: Path) -> Path:
    if not path.exists():
        raise IcdlabError(f"{path} is missing; it is part of {RELEASE}")
    return path


def _notes(folder: Path, split: str) -> pa.Table:
    rows = [
        {"note_id": n.id, "admission": n.id, "patient": n.id, "order": "", "split": split, "text": n.text}
        for n in read_notes(folder)
    ]
    return pa.Table.from_pylist(rows, NOTES)


def _fields(path: Path, count: int, extract: Extract) -> Iterator[list[str]]:
    extract.files[path.name] = hash_file(path)
    for number, line in enumerate(read_text(path).split("\n"), 1):
        fields = [field.strip() for field in line.strip().split("\t")]
        if len(fields) == count:
            yield fields
        elif line.strip():
            raise IcdlabError(f"{path}, line {number}: expected {count} tab-separated fields, as in {RELEASE}")


def _read_codes(folder: Path, extract: Extract) -> None:
    diagnoses, procedures = _required(folder / f"{folder.name}D.tsv"), folder / f"{folder.name}P.tsv"
    rows = [
        {"admission": case, "code": dotted(code, "icd10", procedure), "system": "icd10", "procedure": procedure}
        for path, procedure in ((diagnoses, False), (procedures, True))
        if path.exists()
        for case, code in _fields(path, 2, extract)
    ]
    extract.codes.append(pa.Table.from_pylist(rows, CODES))


def _read_spans(folder: Path, extract: Extract) -> None:
    path = folder / f"{folder.name}X.tsv"
    if not path.exists():
        return
    for case, kind, code, _, offsets in _fields(path, 5, extract):
        pieces = sorted(tuple(map(int, piece.split())) for piece in offsets.split(";"))
        extract.spans.append(
            {
                "note_id": case,
                "code": dotted(code, "icd10", kind == "PROCEDIMIENTO"),
                "starts": [piece[0] for piece in pieces],
                "ends": [piece[1] for piece in pieces],
            }
        )
