"""CodiEsp (Miranda-Escalada et al. 2020): Spanish case reports and their English translation."""

from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa

from icdlab.data.extract import CODES, NOTES, Extract
from icdlab.data.source_settings import SourceSettings
from icdlab.data.sources.source import Source
from icdlab.errors import IcdlabError
from icdlab.files.hashing import hash_file
from icdlab.files.named import files_under
from icdlab.files.notes import read_notes
from icdlab.files.text import read_text
from icdlab.knowledge.systems import ICD10

RELEASE = "the CodiEsp release (Zenodo record 3837305)"
FOLDERS = {"train": "train", "dev": "val", "test": "test"}
TEXT_FOLDERS = {"es": "text_files", "en": "text_files_en"}


class CodiEsp(Source):
    def check(self, settings: SourceSettings) -> None:
        super().check(settings)
        if settings.language not in TEXT_FOLDERS:
            raise IcdlabError(f"source.language: CodiEsp is in {' and '.join(TEXT_FOLDERS)}")

    def files(self, path: Path) -> list[Path]:
        return [file for name in FOLDERS if (path / name).is_dir() for file in files_under(path / name)]

    def read(self, settings: SourceSettings, extract: Extract) -> None:
        root, splits = settings.paths[0], FOLDERS
        if not (root / "test").is_dir():
            splits = {"train": "train", "dev": "test"}
            extract.notices.append("CodiEsp has no test folder here, so dev serves as test.")
        for name in splits:
            _read_codes(root / name, extract)
            if settings.language == "es":  # the offsets are into the Spanish text
                _read_spans(root / name, extract)
        texts = TEXT_FOLDERS[settings.language]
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
        {"admission": case, "code": ICD10.dotted(code, procedure), "system": ICD10.name, "procedure": procedure}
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
                "code": ICD10.dotted(code, kind == "PROCEDIMIENTO"),
                "starts": [piece[0] for piece in pieces],
                "ends": [piece[1] for piece in pieces],
            }
        )
