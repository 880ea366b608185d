"""Signs that a source's codes are not what the settings take them for."""

import re
from collections import Counter
from collections.abc import Collection

from icdlab.errors import IcdlabError
from icdlab.knowledge.codes import CodeSystem
from icdlab.knowledge.systems import ICD9, ICD10, comparable, revision_of

SHOWN = 8
MOSTLY = 0.8


def check_codes(rows: Counter[str], titled: Collection[str], system: CodeSystem) -> list[str]:
    """`rows` counts each code's rows, and `titled` are those that the source has a title for. Returns notices."""
    untitled = Counter({code: count for code, count in rows.items() if code not in titled})
    return _outside_dictionary(rows, untitled, system) if system.has_rules else _free_labels(rows, untitled)


def mixed_revisions(rows: Counter[str]) -> str:
    """A sentence, if these labels are mostly ICD codes, and of both revisions."""
    if len({label[:1].isdecimal() for label in rows}) < 2:  # which spares reading the dictionaries
        return ""
    nine, ten = (sum(rows[label] for label in rows if revision_of(label) is system) for system in (ICD9, ICD10))
    if not (nine and ten and nine + ten > rows.total() / 2):
        return ""
    return f"The codes mix two revisions, so one disease has two labels: {ten:,} are surely icd10, and {nine:,} icd9."


def _outside_dictionary(rows: Counter[str], untitled: Counter[str], system: CodeSystem) -> list[str]:
    unknown = Counter({code: count for code, count in untitled.items() if not system.title(code)})
    if not unknown:
        return []
    listed = ", ".join(f"{code} ({count:,})" for code, count in unknown.most_common(SHOWN))
    cause = _why_not_icd9(rows, unknown) if system is ICD9 else "They may be of another edition."
    return [
        f"Not in the {system.name} dictionary: {len(unknown):,} of the codes, in {unknown.total():,} rows. "
        f"The commonest are {listed}. {cause}"
    ]


def _why_not_icd9(codes: Collection[str], unknown: Collection[str]) -> str:
    """276.5 was a code until it was subdivided, so a missing last zero proves nothing.

    A spreadsheet drops every zero at either end, and leaves bare categories, such as 428 for 428.0 and 389 for 038.9.
    """
    has_zeros = any(code.startswith("0") or ("." in code and code.endswith("0")) for code in codes)
    mended = (spelling for code in unknown if code.isdecimal() for spelling in (f"{code}.0", f"{code}.00", f"0{code}"))
    if not has_zeros and any(ICD9.title(ICD9.dotted(spelling)) for spelling in mended):
        return "A spreadsheet may have dropped their zeros."
    return "The dictionary has the last edition's complete codes; earlier editions had codes that it subdivides."


def _free_labels(rows: Counter[str], untitled: Counter[str]) -> list[str]:
    joined = (parts for label in rows if len(parts := re.split("[,|]", label)) > 1)
    if any(all(part.strip() in rows for part in parts) for parts in joined):
        raise IcdlabError(
            "some cells join labels with a comma or a bar, and a label may hold those; separate them with ;"
        )
    if mixed := mixed_revisions(untitled):
        return [f"{mixed} To keep to one, set source.system, and give each row's revision in a column icd_version."]
    for system in (ICD10, ICD9):
        alike = [label for label in untitled if _is_like(label, system)]
        if len(set(map(comparable, alike))) < len(alike):
            raise IcdlabError(
                f"some labels are one {system.name} code in two spellings, which source.system: none would keep apart; "
                f"set source.system to {system.name}"
            )
        if sum(untitled[label] for label in alike) > MOSTLY * rows.total():
            return [
                f"These labels look like {system.name} codes, and source.system is none. Set it to {system.name} "
                "to have them checked, and to give them their official titles and terms."
            ]
    return []


def _is_like(label: str, system: CodeSystem) -> bool:
    code = system.typed(label)
    return bool(code) and not system.is_procedure(code or "")
