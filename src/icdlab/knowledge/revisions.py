"""Which revision of the ICD a table says that its codes are of."""

import re
from functools import lru_cache

from icdlab.files.columns import Layout, squashed
from icdlab.files.tables import Row
from icdlab.knowledge.cells import EMPTY, items_in
from icdlab.knowledge.codes import CodeSystem
from icdlab.knowledge.systems import SYSTEMS, revision_of

OTHER = "other"  # than the study's system
VERSION_COLUMN = re.compile(
    r"(icd|icdcode|dx|diag|diagnosis|dgns|code)(version|ver|vrsn|revision|system)(cd|code|id|name)?"
    r"|icd(type|flag|indicator)|codetype|codingsystem|(condition)?(source)?vocabulary(id)?"
)
# A 9 in one of these may as well number a note's versions or a kind of diagnosis, so the codes must bear it out.
MAYBE_VERSION_COLUMN = re.compile(r"(dx|diag|diagnosis)(code)?(type|set)|codeset|version|revision|system|icd")
NAMED_FOR_REVISION = re.compile(r"(?:current|dx|diag|diagnosis)?(icd9|icd10)(?:cm)?(?:dx|codes?|cd|list)?\d{0,2}")
REVISION = re.compile(r"(?:.*icd[\W_]*|\D*)0?(9|10)(?!\d)")
HL7_OID = re.compile(r"2\.16\.840\.1\.113883\.6\.(\d+)")
OIDS = {"103": "icd9", "104": "icd9", "2": "icd9", "42": "icd9", "90": "icd10", "4": "icd10", "3": "icd10"}
OTHER_VOCABULARY = re.compile(r"snomed|\b(sct|sm|cpt4?|hcpcs|loinc|icpc2?|icd[\W_]*(11|8|o3?))\b")


class RevisionColumns:
    """The columns of one table that tell a study's codes from others: `icd_version`, or `icd9` beside `icd10`."""

    def __init__(self, layout: Layout, system: CodeSystem) -> None:
        self.system = system
        names = {name: squashed(name) for name in layout.header if system.has_rules}
        named = {name: found[1] for name, plain in names.items() if (found := NAMED_FOR_REVISION.fullmatch(plain))}
        others = [name for name, revision in named.items() if revision != system.name]
        self.own_codes = [name for name in layout.codes if name not in others] or list(layout.codes)
        self._other_codes = [name for name in others if name not in self.own_codes]
        # A table's only column of codes may have kept the name `icd9_code` for years after the change.
        self._named_for = named.get(self.own_codes[0]) if self.own_codes else None
        unused = {name: plain for name, plain in names.items() if name not in layout.used}
        self._versions = [name for name, plain in unused.items() if VERSION_COLUMN.fullmatch(plain)]
        self._maybe_versions = [name for name, plain in unused.items() if MAYBE_VERSION_COLUMN.fullmatch(plain)]

    def says_other_system(self, row: Row) -> bool:
        if stated := _stated_in(row, self._versions):
            # In a table without codes, another vocabulary is that of something else, such as the note's type.
            return stated != self.system.name and (stated != OTHER or bool(self.own_codes))
        hinted = _stated_in(row, self._maybe_versions) or self._named_for
        if hinted is None or hinted == self.system.name:
            return False
        items = [item for column in self.own_codes for item in items_in(row, column, are_codes=True)]
        may_be_hinted = hinted == OTHER or all(map(SYSTEMS[hinted].typed, items))
        return bool(items) and may_be_hinted and self.system not in map(revision_of, items)

    def has_other_codes(self, row: Row) -> bool:
        return any(row.text(name).strip().lower() not in EMPTY for name in self._other_codes)


def _stated_in(row: Row, columns: list[str]) -> str | None:
    for column in columns:
        if stated := _stated_system(row.text(column)[:200]):
            return stated
    return None


@lru_cache(1024)
def _stated_system(cell: str) -> str | None:
    """From 9, ICD10CM, I9C, an OID or FHIR's address. A cell such as `primary` states none."""
    text = cell.strip().lower()
    if oid := HL7_OID.search(text):
        return OIDS.get(oid[1], OTHER)
    if found := REVISION.match(text):
        return f"icd{found[1]}"
    return OTHER if OTHER_VOCABULARY.search(text) else None
