"""Splits that a table or files of ids give."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from icdlab.errors import IcdlabError
from icdlab.files.named import data_files
from icdlab.files.tables import RECORD_READERS, Row, find_header, read_table, table_suffix
from icdlab.files.text import open_bytes, read_text

SPLITS = ("train", "val", "test")
SPELLINGS = {"training": "train", "valid": "val", "validation": "val", "dev": "val", "testing": "test"}
ID_COLUMNS = ("id", "_id", "hadm_id")


def split_of(row: Row, column: str) -> str:
    word = row.key(column).lower()
    if (split := SPELLINGS.get(word, word)) not in SPLITS:
        raise row.error(f"'{column}' must be train, val or test")
    return split


def is_id_order(path: Path) -> bool:
    """KSI ships no split, but the order of the admissions that its script divides."""
    return path.suffix.lower() == ".npy"


def read_id_order(path: Path) -> list[str]:
    try:
        ids = np.load(path, allow_pickle=False).ravel().astype(str).tolist()
    except ValueError:
        raise IcdlabError(f"{path} is not a plain array of ids") from None
    return list(dict.fromkeys(own.strip().removesuffix(".0") for own in ids))


def id_files(path: Path) -> list[Path]:
    """Mullenbach et al. give a bare list of ids for each split, and the split in its name. One stands for all three."""
    if path.is_dir():
        return [
            file for file in data_files(path) if file.parent == path and _split_in_name(file) and _is_bare_list(file)
        ]
    if not (_split_in_name(path) and _is_bare_list(path)):
        return [path]
    return [file for file in id_files(path.parent) if _rest_of_name(file) == _rest_of_name(path)]


def read_split_file(path: Path) -> dict[str, str]:
    splits: dict[str, str] = {}
    for admission, split in _assignments(path):
        if splits.setdefault(admission, split) != split:
            raise IcdlabError(f"{path}: an id is in both {splits[admission]} and {split}")
    return splits


def _assignments(path: Path) -> Iterator[tuple[str, str]]:
    if not path.is_dir() and not (_split_in_name(path) and _is_bare_list(path)):
        with open_bytes(path) as stream:
            header = [name.lower() for name in find_header(stream, str(path), lambda row: 2 * ("split" in row))]
        column = next((name for name in ID_COLUMNS if name in header), "id")
        yield from ((row.key(column), split_of(row, "split")) for row in read_table(path, [column, "split"]))
        return
    files = id_files(path)
    named = [_split_in_name(file) for file in files]
    if "train" not in named or len(set(named)) < len(named):
        raise IcdlabError(
            f"{path}: lists of ids need one file for each split in one folder, named like train_full_hadm_ids.csv. "
            "If the folder has several sets, name one file of the set that you want"
        )
    yield from ((own, split) for file, split in zip(files, named, strict=True) for own in read_text(file).split())


def _split_in_name(path: Path) -> str:
    words = (SPELLINGS.get(word, word) for word in re.findall("[a-z]+", path.name.lower()))
    return next((word for word in words if word in SPLITS), "")


def _rest_of_name(path: Path) -> str:
    return re.sub("|".join([*SPELLINGS, *SPLITS]), "", path.name.lower(), count=1)


def _is_bare_list(path: Path) -> bool:
    if table_suffix(path.name) in RECORD_READERS or table_suffix(path.name) not in (".csv", ".txt"):
        return False
    with open_bytes(path) as stream:
        return not re.search(rb"[,;\t|]", stream.read(1000))
