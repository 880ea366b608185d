"""What each column of a user's table holds: as the settings say, or by the names that hospitals usually give it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import BeforeValidator

from icdlab.errors import IcdlabError
from icdlab.settings import Settings

Role = Literal["id", "text", "codes", "patient_id", "split", "encounter", "line", "date"]
# Without case or punctuation. Where a table has several, the earlier one is taken.
USUAL_NAMES: dict[Role, str] = {
    "id": "id noteid documentid docid reportid notecsnid notekey notenumber",
    "text": "text notetext reporttext documenttext notebody texto note narrative body content report document",
    "codes": "codes code icdcodes icdcode icd icd10codes icd10code icd10 icd10cm icd9codes icd9code icd9 icd9cm dxcodes"
    " dxcode dx diagnosiscodes diagnosiscode diagcode conditionsourcevalue currenticd10list labels codigos",
    "patient_id": "patientid mrn patid patmrnid patientmrn patmrn subjectid personid medicalrecordnumber medrecno empi"
    " patientnumber patientno patientnum patientkey ptid nhsnumber memberid nhc idpaciente patient subject paciente",
    "split": "split",
    "encounter": "encounterid encid hadmid visitoccurrenceid visitid patenccsnid csn admissionid hspaccountid"
    " encounternumber encounternum visitnumber accountnumber episodeid stayid fin encounter visit admission",
    "line": "line linenumber linenum lineno noteline lineseq",
    "date": "date notedatetime notedate charttime chartdate servicedate dateofservice encounterdate visitdate"
    " dischargedate admitdate contactdate fecha",
}
# One of several columns of codes, as in dx1 to dx25
ONE_OF_CODES = re.compile(
    r"(dx|diag|diagnosis|icd|icd10|icd9|icd10cm|code)(code|cd)?\d{1,2}(code|cd)?"
    r"|(principal|primary|secondary|other)(dx|diag|diagnosis|icd)(code|codes|cd)?\d{0,2}"
)
COLUMN_NAME = re.compile(r"(?:[^\W\d][\w.#/()-]{0,39} ?){1,4}")

# One name, or several: those that different tables give it, or for `codes` all its columns. `none` says there is none.
Names = Annotated[str | tuple[str, ...] | None, BeforeValidator(lambda names: None if names == "none" else names)]


class Columns(Settings):
    """A setting that is left as it is stands for all the usual names."""

    id: Names = "id"
    text: Names = "text"
    codes: Names = "codes"
    patient_id: Names = "patient_id"
    split: Names = "split"
    encounter: Names = "encounter"
    line: Names = "line"
    date: Names = "date"

    def is_set(self, role: Role) -> bool:
        return bool(getattr(self, role) != role)

    def names(self, role: Role) -> list[str]:
        given = getattr(self, role)
        if not self.is_set(role):
            return USUAL_NAMES[role].split()
        return list(map(squashed, [given] if isinstance(given, str) else given or ()))

    def or_usual(self) -> Columns:
        """For a table that need not be like the source's."""
        return _ColumnsOrUsual.model_validate(self.model_dump())

    def for_header(self, header: Sequence[str]) -> Columns:
        return self

    def count_known(self, row: Sequence[str]) -> int:
        """A table's header is the row with most."""
        known = {name for role in USUAL_NAMES for name in self.names(role)}
        return sum(name in known or bool(ONE_OF_CODES.fullmatch(name)) for name in set(map(squashed, row)))


class _ColumnsOrUsual(Columns):
    def for_header(self, header: Sequence[str]) -> Columns:
        present = set(map(squashed, header))
        return Columns(**{role: getattr(self, role) for role in USUAL_NAMES if present.intersection(self.names(role))})

    def count_known(self, row: Sequence[str]) -> int:
        return max(super().count_known(row), Columns().count_known(row))


@dataclass(frozen=True)
class Layout:
    """One table's columns, by the names in its header."""

    table: str
    header: tuple[str, ...]
    id: str | None
    text: str | None
    codes: tuple[str, ...]
    patient_id: str | None
    split: str | None
    encounter: str | None
    line: str | None
    date: str | None

    @classmethod
    def of(cls, table: str, header: Sequence[str], columns: Columns, with_codes: bool = True) -> Layout:
        """A column that a setting names is not taken for anything else by its usual name."""
        columns, present = columns.for_header(header), {squashed(name): name for name in reversed(header)}
        claimed = {name for role in USUAL_NAMES if columns.is_set(role) for name in columns.names(role)}

        def found(role: Role) -> list[str]:
            names = [name for name in columns.names(role) if columns.is_set(role) or name not in claimed]
            return [present[name] for name in names if name in present]

        codes = found("codes") if with_codes else []
        if with_codes and not columns.is_set("codes"):
            codes = _code_columns(table, codes, [name for name in header if ONE_OF_CODES.fullmatch(squashed(name))])
        single = {role: next(iter(found(role)), None) for role in USUAL_NAMES if role != "codes"}
        return cls(table=table, header=tuple(header), codes=tuple(codes), **single)

    @property
    def by_role(self) -> dict[Role, list[str]]:
        own = {role: list(self.codes) if role == "codes" else [getattr(self, role)] for role in USUAL_NAMES}
        return {role: names for role, names in own.items() if any(names)}

    @property
    def used(self) -> list[str]:
        return list(dict.fromkeys(name for names in self.by_role.values() for name in names))

    def named(self, names: Sequence[str]) -> dict[str, str]:
        """Those of `names` that it has, each with its spelling here."""
        present = {squashed(own): own for own in self.header}
        return {name: present[squashed(name)] for name in names if squashed(name) in present}

    def lacks(self, *roles: Role, hint: str = "") -> IcdlabError:
        """A first row that may be a note, and no header, is not quoted."""
        names = [name for name in self.header if name]
        is_header = all(map(COLUMN_NAME.fullmatch, names)) and (self.used or not re.search(r"\d", "".join(names)))
        listed = f"Its columns are {', '.join(names)}." if names and is_header else "It may have no header row."
        settings = hint or f"Name them with {', '.join(f'source.columns.{role}' for role in roles)}"
        return IcdlabError(f"{self.table}: cannot tell which column holds {' or '.join(roles)}. {listed} {settings}")


def squashed(name: str) -> str:
    return "".join(filter(str.isalnum, name[:200].lower()))


def _code_columns(table: str, whole: list[str], numbered: list[str]) -> list[str]:
    if whole and squashed(whole[0]) == "codes":
        return whole[:1]
    numbered = [name for name in numbered if name not in whole]
    if len(whole) > 1 and not any(squashed(name) in ("dx1", "icd1", "code1") for name in numbered):
        raise IcdlabError(f"{table}: {' and '.join(whole)} may each hold the codes; say which in source.columns.codes")
    return whole + numbered
