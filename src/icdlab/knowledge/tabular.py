"""The tabular list of ICD-10-CM: its tree of codes, and the notes that say which may be used together."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.metadata import version
from itertools import combinations
from typing import Any

from icdlab.files.atomic import read_json, write_json
from icdlab.files.cache import cache_folder

CODE = r"[A-Z]\d[0-9A-Z](?:\.[0-9A-Z]{0,4})?"
REFERENCE = re.compile(rf"({CODE})(?:-? ?- ?({CODE}))?")
BRACKETS = re.compile(r"\(([^()]*)\)")
Range = tuple[str, str]  # the first and the last code, without dots; each stands for all that begin with it


def is_within(code: str, ranges: Sequence[Sequence[str]]) -> bool:
    plain = code.replace(".", "")
    return any(first <= plain and plain[: len(last)] <= last for first, last in ranges)


def ranges_in(text: str) -> list[Range]:
    return [(first.replace(".", ""), (last or first).replace(".", "")) for first, last in REFERENCE.findall(text)]


@dataclass(frozen=True)
class Notes:
    """The ranges that each kind of note refers to, by the code that it stands at. It holds for all below that code."""

    excludes: dict[str, list[Range]]  # Excludes1: never together
    code_first: dict[str, list[Range]]
    use_additional: dict[str, list[Range]]

    def conflicts(self, codes: Sequence[str]) -> list[tuple[str, str]]:
        """Pairs of which the first's notes exclude the second."""
        excluded = {code: referred(self.excludes, code) for code in codes}
        pairs = (pair for one, other in combinations(codes, 2) for pair in ((one, other), (other, one)))
        return [(code, other) for code, other in pairs if is_within(other, excluded[code])]


def referred(notes: dict[str, list[Range]], code: str) -> list[Range]:
    """A note that takes in its own code only says where to look instead, and is left out."""
    found = [own for length in range(3, len(code) + 1) for own in notes.get(code[:length], ())]
    return [own for own in found if not is_within(code, [own])]


@dataclass(frozen=True)
class Tree:
    titles: dict[str, str]  # of every code but those with a seventh character
    terms: dict[str, list[str]]
    seventh: dict[str, int]  # for the codes that need one, a place in `endings`
    endings: list[dict[str, str]]  # what each seventh character adds to a title

    @cached_property
    def children(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for code in self.titles:
            if parent := self.parent(code):
                found.setdefault(parent, []).append(code)
        return found

    def parent(self, code: str) -> str | None:
        return next((code[:end] for end in range(len(code) - 1, 2, -1) if code[:end] in self.titles), None)

    def with_seventh(self, code: str, character: str) -> str:
        return f"{code[:3]}.{code[4:]:X<3}{character}"

    def billable(self) -> Iterator[tuple[str, str]]:
        """Every complete code, with its title."""
        for code, title in self.titles.items():
            if code in self.seventh:
                endings = self.endings[self.seventh[code]].items()
                yield from ((self.with_seventh(code, character), title + ending) for character, ending in endings)
            elif code not in self.children:
                yield code, title

    def title(self, code: str) -> str:
        if code in self.titles or len(code) != 8:
            return self.titles.get(code, "")
        stem = next((code[:end] for end in range(7, 2, -1) if code[:end] in self.seventh), None)
        ending = self.endings[self.seventh[stem]].get(code[7]) if stem and not code[len(stem) : 7].strip(".X") else None
        return self.titles[stem] + ending if stem and ending is not None else ""


@cache
def tabular_notes() -> Notes:
    return Notes(**_kept("notes"))


@cache
def tabular_tree() -> Tree:
    return Tree(**_kept("tree"))


def _kept(part: str) -> Any:
    """The library takes seconds to parse its XML, so what is read from it is kept where that is allowed."""
    path = cache_folder() / f"tabular-{part}-{version('icdlab')}-{version('simple-icd-10-cm')}.json"
    with suppress(OSError, json.JSONDecodeError):
        return read_json(path)
    content = _read_notes() if part == "notes" else _read_tree()
    with suppress(OSError):
        write_json(path, content, indent=None)
    return content


def _codes() -> list[str]:
    import simple_icd_10_cm as cm

    codes = dict.fromkeys(cm.get_all_codes())
    return [code for code in codes if cm.is_category_or_subcategory(code) and not cm.is_extended_subcategory(code)]


def _read_tree() -> dict[str, Any]:
    import simple_icd_10_cm as cm

    titles, seventh, endings = {code: cm.get_description(code) for code in _codes()}, {}, dict[str, int]()
    for code, title in titles.items():
        if extended := list(filter(cm.is_extended_subcategory, cm.get_children(code))):
            own = {child[-1]: cm.get_description(child).removeprefix(title) for child in extended}
            seventh[code] = endings.setdefault(json.dumps(own), len(endings))
    terms = {code: named for code in titles if (named := [*cm.get_inclusion_term(code), *cm.get_includes(code)])}
    return {"titles": titles, "terms": terms, "seventh": seventh, "endings": list(map(json.loads, endings))}


def _read_notes() -> dict[str, Any]:
    import simple_icd_10_cm as cm

    def ranges(lines: Sequence[str]) -> list[Range]:
        """A reference that is narrowed, as by "with fifth character 1", would take in too much."""
        return [
            own for line in lines for part in BRACKETS.findall(line) if " with " not in part for own in ranges_in(part)
        ]

    readers = {
        "excludes": cm.get_excludes1,
        "code_first": lambda code: [cm.get_code_first(code)],
        "use_additional": lambda code: [cm.get_use_additional_code(code)],
    }
    return {kind: {code: own for code in _codes() if (own := ranges(read(code)))} for kind, read in readers.items()}
