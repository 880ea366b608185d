"""Encyclopaedia articles about codes, joined on the three-character category."""

from dataclasses import dataclass
from pathlib import Path

from icdlab.errors import IcdlabError
from icdlab.files.tables import read_table, table_suffix
from icdlab.files.text import read_text
from icdlab.knowledge.codes import CodeSystem

# KSI's file has two articles for these categories; its code picks them by position.
KSI_CHOICES = {"072": 214, "698": 125, "305": 250, "386": 219}


@dataclass(frozen=True)
class Article:
    codes: tuple[str, ...]
    text: str
    ranges: tuple[tuple[str, str], ...] = ()  # first and last category


class Articles:
    """The articles of one file, in JSON lines or in KSI's format."""

    def __init__(self, path: Path | None, system: CodeSystem) -> None:
        self.system = system
        self._by_category: dict[str, list[Article]] = {}
        self._with_ranges: list[Article] = []
        if path is None:
            return
        is_table = table_suffix(path.name) in {".jsonl", ".ndjson"}
        for article in _read_json_lines(path, system) if is_table else _read_ksi(path):
            for key in dict.fromkeys(system.category(code) for code in article.codes):
                self._by_category.setdefault(key, []).append(article)
            if article.ranges:
                self._with_ranges.append(article)

    def about(self, code: str) -> str | None:
        """The articles that name this very code, or else its category, or else a range around it."""
        key = self.system.category(code)
        related = self._by_category.get(key, [])
        chosen = [article for article in related if code in article.codes] or related
        chosen = chosen or [a for a in self._with_ranges if any(lo <= key <= hi for lo, hi in a.ranges)]
        return "\n".join(article.text for article in chosen) or None

    def text(self, code: str, title: str) -> str:
        """The article, or the code's official text if it has none."""
        if article := self.about(code):
            return article
        described = self.system.describe(code)
        return "\n".join([title, *described.terms, *described.ancestors])


def _read_json_lines(path: Path, system: CodeSystem) -> list[Article]:
    articles = []
    for row in read_table(path, ["title", "lead"]):
        codes = row.cells.get(system.article_field) or []
        sections = [f"{s['heading']}\n{s['text']}" for s in row.cells.get("sections") or []]
        text = "\n".join([row.text("title"), row.text("lead"), *sections])
        ranges = tuple(
            (system.category(first), system.category(last))
            for first, last in row.cells.get(f"{system.article_field}_ranges") or []
        )
        articles.append(Article(tuple(system.dotted(code) for code in codes), text, ranges))
    return articles


def _read_ksi(path: Path) -> list[Article]:
    blocks = read_text(path).split("XXXdiseaseXXX")[1:]
    if not blocks:
        raise IcdlabError(f"{path} is neither a .jsonl file of articles nor in KSI's format")
    parsed = []
    for block in blocks:
        header, _, body = block.partition("\n")
        codes = [word[2:].upper() for word in header.split() if word.startswith("d_")]
        parsed.append((codes, body.partition("XXXendXXX")[0].strip()))
    owner = {code: number for number, (codes, _) in reversed(list(enumerate(parsed))) for code in codes}
    owner |= {c: n for c, n in KSI_CHOICES.items() if n < len(parsed) and c in parsed[n][0]}
    return [
        Article(tuple(code for code in codes if owner[code] == number), text)
        for number, (codes, text) in enumerate(parsed)
    ]
