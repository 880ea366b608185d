"""A table as LaTeX that fits an article's page, and needs no package but booktabs.

Cells wrap. Columns that still do not fit go on in a further table, and so do rows.
"""

import textwrap
import unicodedata
from collections.abc import Iterator, Sequence

ESCAPES = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "−": "$-$", "–": "--"}
ESCAPES |= {"<": "$<$", ">": "$>$", "|": r"\textbar{}", "±": r"$\pm$", "[": "{[}", "]": "{]}", "\n": " "}
ESCAPES |= {"≤": r"$\le$", "≥": r"$\ge$", "≈": r"$\approx$", "×": r"$\times$", "’": "'", "“": "``", "”": "''"}
ESCAPES |= {character: f"\\{character}" for character in "&%$#_{}"}
# In characters of \scriptsize, on the 345 by 550 points of the article class
LINE_WIDTH, GAP, PAGE_LINES = 80, 1.5, 50
LONGEST_WORD, WIDEST_TEXT = 18, 44
WIDE_LETTERS = dict.fromkeys("ABCDEFGHKLNOPQRSTUVXYZmw−+%@&#<>≤≥≈=", 1.5) | dict.fromkeys("MW", 2.0)
NARROW_LETTERS = dict.fromkeys(".,:;[]il ", 0.6)


def latex_table(caption: str, header: Sequence[str], rows: Sequence[Sequence[str]], text_columns: int) -> str:
    columns = list(zip(header, *rows, strict=True))
    least = [max(_width(word) for cell in set(column) for word in _words(cell)) for column in columns]
    whole = [min(WIDEST_TEXT, max(map(_width, set(column[1:])), default=0)) for column in columns]
    parts: list[str] = []
    for panel in _panels(least, keys=min(text_columns, 2)):
        widths = _stretched([least[place] for place in panel], [whole[place] for place in panel])
        layout = "".join(f"p{{{width / LINE_WIDTH:.3f}\\linewidth}}" for width in widths)
        sides = [r"\raggedright " if place < text_columns else r"\raggedleft " for place in panel]
        for page in _pages([[row[place] for place in panel] for row in rows], widths):
            top, *body = (_line(cells, sides) for cells in ([header[place] for place in panel], *page))
            title = rf"\caption{{{escape(caption if not parts else caption.partition('. ')[0] + ', continued.')}}}"
            opening = [r"\begin{table}", r"\centering\scriptsize\setlength{\tabcolsep}{3pt}", title + r"\smallskip"]
            table = [rf"\begin{{tabular}}{{@{{}}{layout}@{{}}}}", r"\toprule", top, r"\midrule", *body, r"\bottomrule"]
            parts.append("\n".join([*opening, *table, r"\end{tabular}", r"\end{table}", ""]))
    return ("\\clearpage\n" if len(parts) > 8 else "").join(parts)  # LaTeX holds back only so many floats


def escape(text: str) -> str:
    return "".join(ESCAPES.get(character) or _typesettable(character) for character in text)


def _typesettable(character: str) -> str:
    """Plain pdflatex knows the accented letters of western Europe, and few others."""
    if " " <= character <= "~" or character in "áéíóúàèìòùâêîôûäëïöüñãõçåøßÁÉÍÓÚÄÖÜÑÇ¿¡°":
        return character
    plain = unicodedata.normalize("NFKD", character).encode("ascii", "ignore").decode()
    return escape(plain) if plain.isprintable() and plain else "?"


def _words(cell: str) -> list[str]:
    """What is not broken: an interval, or a word of ordinary length."""
    value, bracket, bounds = cell.partition(" [")
    if bracket and len(bounds) <= LONGEST_WORD:
        return [*_words(value), f"[{bounds}"]
    return [part for word in cell.split() for part in textwrap.wrap(word, LONGEST_WORD)] or [""]


def _width(text: str) -> float:
    return sum(WIDE_LETTERS.get(letter) or NARROW_LETTERS.get(letter, 1.0) for letter in text)


def _panels(widths: Sequence[float], keys: int) -> Iterator[list[int]]:
    """Each repeats the first `keys` columns."""
    panel = list(range(keys))
    for place in range(keys, len(widths)):
        if len(panel) > keys and sum(widths[own] + GAP for own in (*panel, place)) - GAP > LINE_WIDTH:
            yield panel
            panel = list(range(keys))
        panel.append(place)
    yield panel


def _stretched(least: list[float], whole: list[float]) -> list[float]:
    spare = max(0.0, LINE_WIDTH - sum(least) - GAP * (len(least) - 1))
    wanted = [max(0.0, full - own) for own, full in zip(least, whole, strict=True)]
    share = min(1.0, spare / sum(wanted)) if any(wanted) else 0.0
    return [own + share * more for own, more in zip(least, wanted, strict=True)]


def _pages(rows: list[list[str]], widths: list[float]) -> Iterator[list[list[str]]]:
    page: list[list[str]] = []
    used = 0
    for row in rows:
        lines = max(len(textwrap.wrap(cell, max(1, int(width)))) for cell, width in zip(row, widths, strict=True))
        if page and used + lines > PAGE_LINES:
            yield page
            page, used = [], 0
        page.append(row)
        used += max(1, lines)
    yield page


def _line(cells: Sequence[str], sides: Sequence[str]) -> str:
    return " & ".join(side + _cell(cell) for side, cell in zip(sides, cells, strict=True)) + r" \tabularnewline"


def _cell(cell: str) -> str:
    value, bracket, bounds = cell.partition(" [")
    if bracket and len(bounds) <= LONGEST_WORD:
        return rf"{_cell(value)} \mbox{{{escape(f'[{bounds}')}}}"
    words = (r"\allowbreak{}".join(map(escape, textwrap.wrap(word, LONGEST_WORD))) for word in cell.split())
    return " ".join(words)
