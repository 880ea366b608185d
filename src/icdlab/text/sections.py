"""A note's sections. Some, such as the family history, decide what is asserted of everything in them."""

import re
from dataclasses import dataclass
from itertools import pairwise

from icdlab.text.language import Language
from icdlab.text.letters import Letters

NAME = r"[^\W\d_][^\W\d]{0,25}+(?:[ /&,'-]{1,3}[^\W\d]{1,25}+){0,7}"
# On a line of its own or before a colon, perhaps numbered or in Markdown
HEADER = re.compile(
    rf"^[ \t]{{0,12}}(?P<style>#{{1,6}} ?|[*_=\[-]{{1,5}} ?)?(?:(?:\d{{1,2}}|[IVX]{{1,4}})[.)] ?)?"
    rf"[*_]{{0,2}}(?P<name>{NAME})"
    r"[ \t]{0,3}(?:\([^()\n]{0,40}\))?[*_=\]#-]{0,5}[ \t]{0,20}(?:(?P<colon>:|- )|$)",
    re.M,
)
WITHIN_LINE = re.compile(rf"(?<=[.;!] )[ ]?(?P<name>{NAME}):")
BLANK_LINE = re.compile(r"\S[^\S\n]*+\n[^\S\n]*+\n")
NOT_AN_ITEM = re.compile(r"[.\w)] ?\n(?=[A-ZÀ-Þ])")  # a line that is neither wrapped, indented nor bulleted
ASSERTING = ("family", "negated", "hypothetical")


@dataclass(frozen=True, slots=True)
class Section:
    start: int  # of its content
    kind: str  # a key of the language's `sections`, or empty
    header: tuple[int, int] = (0, 0)


@dataclass(frozen=True, slots=True)
class _Header:
    start: int
    end: int
    name: tuple[int, int]
    kind: str
    is_title: bool  # alone on its line, and in capitals, in Markdown, or known


class SectionFinder:
    def __init__(self, language: Language) -> None:
        self._known = re.compile("|".join(f"(?P<{kind}>{names})" for kind, names in language.sections.items()))
        self._answers = frozenset(language.answers)
        words = [*language.cues["relative"], *language.answers, *language.positive_answers]
        self._belongs = re.compile(rf"\b(?:{'|'.join(map(re.escape, words))})\b")

    def find(self, letters: Letters) -> list[Section]:
        """In order. A label such as "Lungs:" is a field of the section that it is in."""
        headers, length = self._headers(letters), len(letters.text)
        sections, outer = [Section(0, "")], Section(0, "")
        for header, following in pairwise([*headers, _Header(length, length, (0, 0), "", False)]):
            section = Section(header.end, header.kind, header.name)
            if header.kind in ASSERTING:
                outer = Section(0, "") if header.is_title else outer
                sections += [section, Section(_end_of(letters.text, header, following), outer.kind, outer.header)]
            elif header.kind or header.is_title:
                sections += [Section(header.start, ""), outer := section]
        return sections

    def _headers(self, letters: Letters) -> list[_Header]:
        headers: list[_Header] = []
        matches = sorted([*HEADER.finditer(letters.text), *WITHIN_LINE.finditer(letters.text)], key=re.Match.start)
        for match in matches:
            known = self._known.fullmatch(letters.folded, *match.span("name"))
            rest = letters.folded[match.end() : match.end() + 200].partition("\n")[0]
            parts, is_alone = match.groupdict(), not rest.strip(" \t*_")
            is_label = parts.get("colon", ":") == ":"
            is_styled = (match["name"].isupper() and len(match["name"]) > 5) or (parts.get("style") or "")[:1] == "#"
            is_within = bool(headers) and headers[-1].kind in ASSERTING
            if not known and is_within and self._belongs.search(f"{match['name'].lower()} {rest[:30]}"):
                continue  # "Mother: gout", "Gout: yes"
            if not known and is_within and not is_label and not self._stands_apart(letters.text, match.start()):
                continue  # an item in capitals
            if known or is_label or (is_alone and is_styled):
                kind, is_title = str(known.lastgroup) if known else "", is_alone and bool(known or is_styled)
                end = match.start() if rest.strip(" .") in self._answers else match.end()  # "Allergies: none"
                headers.append(_Header(match.start(), end, match.span("name"), kind, is_title))
        return headers

    def _stands_apart(self, text: str, start: int) -> bool:
        return text.startswith("#", start) or not text[max(0, start - 100) : start - 1].rpartition("\n")[2].strip()


def _end_of(text: str, header: _Header, following: _Header) -> int:
    """Between two titles, a section has all its paragraphs. Otherwise it has one, or only its header's line."""
    if header.is_title and following.is_title and header.kind == "family" and text[slice(*header.name)].isupper():
        return following.start
    is_alone = not text[header.end : header.end + 200].partition("\n")[0].strip(" \t*_")
    ends = [
        pattern.search(text, header.end, following.start) for pattern in [BLANK_LINE] + [NOT_AN_ITEM] * (not is_alone)
    ]
    return min([following.start, *(end.end() for end in ends if end)])
