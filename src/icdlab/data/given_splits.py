"""Splits that a table or files of ids give."""

import re
from collections.abc import Collection, Iterator
from pathlib import Path

import numpy as np

from icdlab.errors import IcdlabError
from icdlab.files.columns import USUAL_NAMES, squashed
from icdlab.files.ids import Ids
from icdlab.files.named import data_files
from icdlab.files.tables import RECORD_READERS, Row, find_header, read_table, table_suffix
from icdlab.files.text import open_bytes, read_text

SPLITS = ("train", "val", "test")
SPELLINGS = {"training": "train", "valid": "val", "validation": "val", "dev": "val", "testing": "test"}
ID_COLUMNS = ("id", "hadmid", *USUAL_NAMES["encounter"].split(), *USUAL_NAMES["id"].split())


def split_of(row: Row, column: str) -> str:
    word = row.key(column).lower()
    if (split := SPELLINGS.get(word, word)) not in SPLITS:
        raise row.error(f"'{column}' must be train, val or test")
    return split


def is_id_order(path: Path) -> bool:
    """KSI ships no split, but the order of the admissions that its script divides."""
    return path.suffix.lower() == ".npy"


def read_id_order(path: Path, admissions: Collection[str], ids: Ids) -> list[str]:
    """Spelled as the admissions are."""
    try:
        listed = [own.strip() for own in np.load(path, allow_pickle=False).ravel().astype(str).tolist()]
    except ValueError:
        raise IcdlabError(f"{path} is not a plain array of ids") from None
    ids.add_all(listed, str(path))
    respelled = _joined_to(admissions, ids)
    return list(dict.fromkeys(respelled.get(own, own) for own in listed))


def _joined_to(admissions: Collection[str], ids: Ids) -> dict[str, str]:
    ids.add_all(admissions, "the source", is_own=True)
    return ids.settle()


def id_files(path: Path) -> list[Path]:
    """Mullenbach et al. give a bare list of ids for each split, and the split in its name. One stands for all three."""
    if path.is_dir():
        return [
            file for file in data_files(path) if file.parent == path and _split_in_name(file) and _is_bare_list(file)
        ]
    if not (_split_in_name(path) and _is_bare_list(path)):
        return [path]
    return [file for file in id_files(path.parent) if _rest_of_name(file) == _rest_of_name(path)]


def read_split_file(path: Path, admissions: Collection[str], ids: Ids) -> dict[str, str]:
    """By id, spelled as the admissions are."""
    assignments, splits = list(_assignments(path, ids)), dict[str, str]()
    respelled = _joined_to(admissions, ids)
    for spelling, split in assignments:
        if (earlier := splits.setdefault(respelled.get(spelling, spelling), split)) != split:
            raise IcdlabError(f"{path}: an id is in both {earlier} and {split}")
    return splits


def _assignments(path: Path, ids: Ids) -> Iterator[tuple[str, str]]:
    if not path.is_dir() and not (_split_in_name(path) and _is_bare_list(path)):
        with open_bytes(path) as stream:
            header = find_header(stream, str(path), lambda row: 2 * ("split" in map(squashed, row)))
        present = {squashed(name): name for name in reversed(header)}
        column = next((present[name] for name in ID_COLUMNS if name in present), "id")
        yield from ((ids.read(row, column), split_of(row, "split")) for row in read_table(path, [column, "split"]))
        return
    files = id_files(path)
    named = [_split_in_name(file) for file in files]
    if "train" not in named or len(set(named)) < len(named):
        raise IcdlabError(
            f"{path}: lists of ids need one file for each split in one folder, named like train_full_hadm_ids.csv. "
            "If the folder has several sets, name one file of the set that you want"
        )
    for file, split in zip(files, named, strict=True):
        yield from ((ids.add(own, str(file)), split) for own in read_text(file).split())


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
