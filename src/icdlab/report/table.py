"""A table of the report, and its CSV and LaTeX forms."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from icdlab.files.spreadsheets import write_csv
from icdlab.report.latex import latex_table
from icdlab.report.wording import AT_MOST, MISSING

NUMBER = r"[+−]?\d[\d,]*(?:\.\d+)?(?:e-\d+)?%?"
FIGURE = re.compile(
    rf"(?P<at_most>{AT_MOST})?(?P<value>{NUMBER})(?: \[(?P<low>{NUMBER}|{MISSING}), (?P<high>{NUMBER}|{MISSING})\])?"
)
Column = list[str | float | None]  # with its name first


@dataclass(frozen=True)
class Table:
    name: str  # of its files
    title: str
    note: str
    header: list[str]
    rows: list[list[str]]
    text_columns: int = 1  # the others hold numbers

    def save(self, folder: Path, data: str) -> None:
        """`data` says what the figures were measured on, and goes into both files."""
        folder.mkdir(exist_ok=True)
        columns: list[Column] = []
        for place, (name, *cells) in enumerate(zip(self.header, *self.rows, strict=True)):
            columns += [[name, *cells]] if place < self.text_columns else _numeric(name, cells)
        header, *rows = zip(*columns, ["Data", *[data] * len(self.rows)], strict=True)
        with (folder / f"{self.name}.csv").open("w", newline="", encoding="utf-8-sig") as file:
            write_csv(file, header, rows)
        caption = f"{self.title} ({data}). {self.note}".strip()
        latex = latex_table(caption, self.header, self.rows, self.text_columns)
        (folder / f"{self.name}.tex").write_text(latex, encoding="utf-8")


def _numeric(name: str, cells: Sequence[str]) -> list[Column]:
    """A column of plain numbers, and one for each end of the intervals. Percentages become shares."""
    figures = [FIGURE.fullmatch(cell) for cell in cells]
    values = [
        _number(found["value"]) if found else None if cell == MISSING else cell
        for cell, found in zip(cells, figures, strict=True)
    ]
    columns: list[Column] = [[name, *values]]
    if any(found and found["low"] for found in figures):
        columns += [[f"{name} {end}", *(found and _number(found[end]) for found in figures)] for end in ("low", "high")]
    if any(found and found["at_most"] for found in figures):
        columns.append([f"{name} is an upper bound", *(bool(found and found["at_most"]) for found in figures)])
    return columns


def _number(text: str | None) -> float | None:
    if text is None or text == MISSING:
        return None
    plain = text.replace("−", "-").replace(",", "")
    if plain.endswith("%"):
        return round(float(plain[:-1]) / 100, 6)
    return int(plain) if plain.isdecimal() else float(plain)
