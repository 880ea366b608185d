"""Vocabularies: a term a line."""

from pathlib import Path

from icdlab.errors import IcdlabError
from icdlab.files.tables import TABLE_SUFFIXES, read_table, table_suffix
from icdlab.files.text import read_text
from icdlab.text.letters import fold

SHIFAMIND = Path(__file__).with_suffix(".txt")
MAX_TERM_CHARACTERS = 1000


def read_vocabulary(path: Path | None = None) -> list[str]:
    """The terms of a text file, or of a table's `term` column. The default is ShifaMind's 160."""
    path = path or SHIFAMIND
    if table_suffix(path.name) in TABLE_SUFFIXES:
        lines = [row.text("term") for row in read_table(path, ["term"])]
    else:
        lines = read_text(path).splitlines()
    terms: dict[str, str] = {}
    for number, line in enumerate(map(str.strip, lines), 1):
        if line and not line.startswith("# "):
            if len(line) > MAX_TERM_CHARACTERS or not any(map(str.isalnum, line)):
                raise IcdlabError(f"{path}, line {number}: a term needs a letter or digit, and a line to itself")
            terms.setdefault(" ".join(fold(line).split()), line)
    if not terms:
        raise IcdlabError(f"{path} holds no terms")
    return list(terms.values())
