"""The table of code systems. A new one is an object and a place in this table."""

from functools import lru_cache
from typing import Annotated

from icdlab.knowledge.codes import CodeSystem
from icdlab.knowledge.icd9 import Icd9
from icdlab.knowledge.icd10 import Icd10
from icdlab.settings import one_of

ICD10, ICD9 = Icd10(), Icd9()
SYSTEMS: dict[str, CodeSystem] = {system.name: system for system in (ICD10, ICD9, CodeSystem())}
SystemName = Annotated[str, one_of(SYSTEMS)]


@lru_cache(100_000)
def revision_of(written: str) -> CodeSystem | None:
    """The one revision whose dictionary has this diagnosis, or subdivisions of it. Both have E8801."""
    found = [system for system in (ICD10, ICD9) if (code := system.typed(written)) and _is_diagnosis(code, system)]
    return found[0] if len(found) == 1 else None


def _is_diagnosis(code: str, system: CodeSystem) -> bool:
    return not system.is_procedure(code) and bool(system.title(code) or system.describe(code).terms)


def comparable(code: str) -> str:
    """A key under which two spellings of a code meet when the system is not known."""
    code = (ICD10.typed(code) or code).strip().upper().rstrip(".-")
    return code if ICD9.is_procedure(code) else code.replace(".", "")
