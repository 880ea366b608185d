"""MDACE's evidence spans for MIMIC-III (Cheng et al. 2023): one JSON file per admission."""

from pathlib import Path

from icdlab.data.extract import Extract
from icdlab.errors import IcdlabError
from icdlab.files.atomic import read_json


def read_mdace(folder: Path, extract: Extract) -> None:
    files = sorted(folder.rglob("*.json"))
    if not files:
        raise IcdlabError(f"source.evidence: {folder} holds no .json files")
    for path in files:
        try:
            extract.spans += [
                {
                    "note_id": str(note["note_id"]),
                    "code": span["code"].strip().upper().rstrip("."),
                    "starts": [span["begin"]],
                    "ends": [span["end"]],
                }
                for note in read_json(path)["notes"]
                for span in note["annotations"]
            ]
        except (ValueError, KeyError, TypeError):
            raise IcdlabError(f"{path} is not in MDACE's format (notes[].annotations[])") from None
