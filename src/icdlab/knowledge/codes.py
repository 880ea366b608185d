"""One spelling per code: upper case, with the dot.

Within a code system the dot also tells a diagnosis from a procedure: ICD-9 `038.9` is sepsis and
`03.89` an operation, and ICD-10 procedures have no dot at all.
"""

import re
from typing import Literal

from icdlab.knowledge import official

System = Literal["icd10", "icd9", "none"]

SHAPES = {
    "icd10": re.compile(r"[A-Z]\d[0-9A-Z](\.[0-9A-Z]{1,4})?|[0-9][0-9A-HJ-NP-Z]{6}|(?!\d+$)[0-9A-HJ-NP-Z]{4,7}"),
    "icd9": re.compile(r"(\d{3}|V\d\d|E\d{3})(\.\d{1,2})?|\d\d\.\d{1,2}"),
}
ICD9_PROCEDURE = re.compile(r"\d\d\.\d+")


def dotted(code: str, system: System, procedure: bool = False) -> str:
    """The spelling of a code whose kind is known."""
    if system == "none":
        return code.strip()
    plain = "".join(code.upper().replace(".", "").split())
    if system == "icd10":
        place = len(plain) if procedure else 3
    else:
        place = 2 if procedure else 4 if plain.startswith("E") else 3
    return f"{plain[:place]}.{plain[place:]}".rstrip(".")


def typed(code: str, system: System) -> str | None:
    """The spelling of a code as a person typed it, or None if it cannot be one in this system."""
    spelled = dotted(code, system, is_procedure(code.strip().upper(), system))
    if system != "none" and "." in code.strip().rstrip(".") and spelled != code.strip().upper():
        return None  # the dot is in the wrong place, as when a spreadsheet has dropped a leading zero
    return spelled if system == "none" or SHAPES[system].fullmatch(spelled) else None


def is_procedure(code: str, system: System) -> bool:
    if system == "icd9":
        return bool(ICD9_PROCEDURE.fullmatch(code))
    if system == "none" or "." in code or len(code) < 4:
        return False
    return not re.match(r"[A-Z]\d", code) or (len(code) == 7 and code in official.procedure_titles("icd10"))


def category(code: str, system: System) -> str:
    """A diagnosis cut to the part before its dot. Procedures stay whole."""
    return code if system == "none" or ICD9_PROCEDURE.fullmatch(code) else code.partition(".")[0]


def comparable(code: str) -> str:
    """A key under which two spellings of a code meet when the system is not known."""
    code = code.strip().upper().rstrip(".")
    return code if ICD9_PROCEDURE.fullmatch(code) else code.replace(".", "")
