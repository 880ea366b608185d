"""A table of the report, and its CSV and LaTeX forms."""

import re
from dataclasses import dataclass
from pathlib import Path

from icdlab.files.spreadsheets import write_csv

LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "−": "$-$", "–": "--"}
LATEX |= {"<": "$<$", ">": "$>$", "|": r"\textbar{}", "±": r"$\pm$", "[": "{[}", "]": "{]}", "\n": " "}
LATEX |= {character: f"\\{character}" for character in "&%$#_{}"}
SIGNED = re.compile(r"\+\d[\d.]*( \[.*\])?")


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
        plain = [[_plain_number(cell) for cell in row] for row in self.rows]
        with (folder / f"{self.name}.csv").open("w", newline="", encoding="utf-8-sig") as file:
            write_csv(file, [*self.header, "Data"], ([*row, data] for row in plain))
        (folder / f"{self.name}.tex").write_text(self.latex(data), encoding="utf-8")

    def latex(self, data: str) -> str:
        """Needs the booktabs package."""
        header, *rows = (" & ".join(map(escape_latex, row)) + r" \\" for row in (self.header, *self.rows))
        columns = "l" * self.text_columns + "r" * (len(self.header) - self.text_columns)
        caption = escape_latex(f"{self.title} ({data}). {self.note}".strip())
        opening = [r"\begin{table}", r"\centering\small", rf"\caption{{{caption}}}", rf"\begin{{tabular}}{{{columns}}}"]
        return "\n".join(
            [*opening, r"\toprule", header, r"\midrule", *rows, r"\bottomrule", r"\end{tabular}", r"\end{table}", ""]
        )


def escape_latex(text: str) -> str:
    return "".join(LATEX.get(character, character) for character in text)


def _plain_number(cell: str) -> str:
    """A leading plus sign would make a spreadsheet take a difference for a formula."""
    return cell[1:] if SIGNED.fullmatch(cell) else cell
