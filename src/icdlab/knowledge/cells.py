"""The codes in one cell of a table. Training, scoring and the review page all read them here."""

import re

from icdlab.files.tables import Row

EMPTY = {"", "null", "nan", "none", "na", "n/a", "#n/a", "<na>", "\\n", "-", "--", "."}  # as exports write no value
LIST = re.compile(r"[\[{(](.*)[\]})]", re.S)  # of Python, JSON or PostgreSQL
QUOTED_ITEM = re.compile(r"'([^']*)'|\"([^\"]*)\"")
MARKS = "†‡*+!"  # of a disease and its manifestation
BETWEEN_CODES = re.compile(rf"[;,|\s{MARKS}]+")
# ICD-10-GM's certainty and side may stand apart from their code, as in "M17.1 G L".
DETACHED_SUFFIX = re.compile(rf"(\b[A-Z]\d\d(?:\.\d\d?|\.-)?)[{MARKS}]? ?((?: ?[GVZALRB]){{1,2}})(?![\w.])")
LIKE_A_CODE = re.compile(r"[A-Za-z]{0,2}\d[\w./-]*")
RECORD = re.compile(r"""\{\s*["']?\w+["']?\s*:\s*["'\d\[{]|\{\w+=|\bRow\(\w+=|^\s*\[\s*[\[({][^\])}]*,""")


def items_in(row: Row, column: str, are_codes: bool) -> list[str]:
    """A record's other fields may say that its code is ruled out or of another system, so records are refused."""
    cell, text = row.cell(column), row.text(column)
    is_nested = isinstance(cell, list) and any(isinstance(item, dict | list | tuple) for item in cell)
    if is_nested or RECORD.search(text):
        raise row.error(
            f"'{column}' holds records, and must hold the codes alone. Export a list of codes, or a table of "
            "diagnoses with a row for each record"
        )
    return items_of(text, are_codes)


def items_of(cell: str, are_codes: bool) -> list[str]:
    """Free labels may hold commas and spaces, so only `;` and line breaks surely part those."""
    cell = cell.strip()
    if are_codes or "." in cell:
        cell = DETACHED_SUFFIX.sub(lambda found: found[1].rstrip(".-") + found[2].replace(" ", ""), cell)
    if listed := LIST.fullmatch(cell):
        quoted = [single or double for single, double in QUOTED_ITEM.findall(listed[1])]
        if quoted or are_codes or _are_like_codes(listed[1]) or not listed[1].strip():
            cell = ";".join(quoted) or listed[1]
    parts = [part.strip() for part in re.split("[;\n]", cell)]
    parts = [part for part in parts if part.lower() not in EMPTY]
    items = [item for part in parts for item in (_codes(part) if are_codes or _are_like_codes(part) else [part])]
    return [item for item in items if item.lower() not in EMPTY]


def _codes(part: str) -> list[str]:
    return [item.strip("'\"") for item in BETWEEN_CODES.split(part)]


def _are_like_codes(part: str) -> bool:
    items = [item for item in _codes(part) if item.lower() not in EMPTY]
    return bool(items) and all(map(LIKE_A_CODE.fullmatch, items))
