"""Splits that a table or a file of ids gives."""

from pathlib import Path

from icdlab.files.tables import Row, read_table

SPLITS = ("train", "val", "test")
SPELLINGS = {"training": "train", "valid": "val", "validation": "val", "dev": "val", "testing": "test"}


def split_of(row: Row, column: str) -> str:
    word = row.key(column).lower()
    if (split := SPELLINGS.get(word, word)) not in SPLITS:
        raise row.error(f"'{column}' must be train, val or test")
    return split


def read_split_file(path: Path) -> dict[str, str]:
    splits: dict[str, str] = {}
    for row in read_table(path, ["id", "split"]):
        if splits.setdefault(row.key("id"), split_of(row, "split")) != split_of(row, "split"):
            raise row.error("an earlier row puts this id in another split")
    return splits
