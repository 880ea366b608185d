"""The names by which starter knows the codes: the tabular list's, its own terms, and a user's."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

from icdlab.errors import IcdlabError
from icdlab.files.tables import read_table
from icdlab.knowledge.codes import is_family_history
from icdlab.knowledge.systems import ICD10
from icdlab.knowledge.tabular import Tree

OWN_TERMS = Path(__file__).with_suffix(".txt")
NONESSENTIAL = re.compile(r"\([^)]*\)|\[[^\]]*\]")
# What a note need not say for the name to fit. The leaf is chosen afterwards.
UNSAID = re.compile(
    r"\bunspecified (eye|ear|side|site|type|organism|part|severity|trimester|location)\b"
    r"|\b(unspecified|not elsewhere classified|site not specified|NOS|NEC|right|left|bilateral|uncomplicated)\b"
    r"(?! (ventric|heart|bundle|atri))",
    re.I,
)
EXTERNAL_CAUSES = "VWXY"  # found by the terms for them only, since their thousands of titles are all alike
SIDE_ORDER = ("right", "left", "bilateral", "unspecified")


class Name(NamedTuple):
    text: str
    code: str  # from which a leaf is chosen; or one for each of SIDE_ORDER, with slashes between them
    is_term: bool  # as clinicians write it, and so surer than a title


def official_names(tree: Tree) -> list[Name]:
    """A name that several codes share belongs to the nearest code above them all."""
    codes: dict[str, list[str]] = {}
    for code, title in tree.titles.items():
        is_left_to_terms = code[0] in EXTERNAL_CAUSES or is_family_history(title)
        for text in () if is_left_to_terms else (title, *tree.terms.get(code, ())):
            text = " ".join(UNSAID.sub(" ", NONESSENTIAL.sub(" ", text)).replace(",", " ").lower().split())
            if text and not re.search(r"\b[a-z]\d\d\b", text):  # else it refers to other codes
                codes.setdefault(text, []).append(code)
    return [Name(text, _above(own, tree), is_term=False) for text, own in codes.items()]


def _above(codes: list[str], tree: Tree) -> str:
    shared: str | None = codes[0]
    while shared and not all(code.startswith(shared) for code in codes if code[:3] == codes[0][:3]):
        shared = tree.parent(shared)
    return shared or codes[0]


def own_terms() -> Iterator[Name]:
    for line in OWN_TERMS.read_text(encoding="utf-8").splitlines():
        if line and not line.startswith("#"):
            code, _, terms = line.partition(" ")
            yield from (Name(term.strip(), code, is_term=True) for term in terms.split(";"))


def users_terms(path: Path, tree: Tree) -> list[Name]:
    """CMS's Alphabetic Index as XML, or a table of `term,code`."""
    if path.suffix.lower() == ".xml":
        return [name for name in _index_terms(path) if name.code in tree.titles]
    names = []
    for row in read_table(path, ["term", "code"]):
        for code in ICD10.codes_in(row, "code"):
            if not tree.title(code):
                raise row.error("this code is not in ICD-10-CM")
            names.append(Name(row.key("term").lower(), code, is_term=True))
    return names


def _index_terms(path: Path) -> Iterator[Name]:
    def below(element: ElementTree.Element, above: str) -> Iterator[Name]:
        """A title may list other forms after commas, and has its nonessential words in an element of their own."""
        title = (element.findtext("title") or "").split(",")[0]
        text = " ".join(UNSAID.sub(" ", f"{above} {title}").lower().split())
        if code := (element.findtext("code") or "").strip().rstrip("-").rstrip("."):
            yield Name(text, code, is_term=True)
        for term in element.findall("term"):
            yield from below(term, text)

    try:
        entries = list(ElementTree.parse(path).iter("mainTerm"))
    except ElementTree.ParseError as error:
        raise IcdlabError(f"{path}, line {error.position[0]}: this is not well-formed XML") from None
    if not entries:
        raise IcdlabError(f"{path} has no mainTerm, and so is not an index of ICD-10-CM")
    return (name for entry in entries for name in below(entry, ""))
