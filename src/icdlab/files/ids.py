"""When two spellings are one id. Every join of patients, encounters or notes goes by this rule.

- What a program does to an id's form never makes another id: `7100`, `7100.0`, `7,100`, `7.1E+03` and `="7100"`.
- Leading zeros, case and punctuation may tell ids apart, so the user is asked. The exception is one table that pads
  all its numbers to one width, beside another that pads them to another width or not at all.
- An id that has lost digits cannot be joined.

An id keeps the spelling that it came with unless it has several, since cohorts and splits are hashes of the spellings.
"""

import math
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Literal

from icdlab.errors import IcdlabError
from icdlab.files.tables import Row

Answer = Literal["ask", "merge", "keep"]  # to the question whether similar spellings are one id

INVISIBLE = re.compile("[\u200b-\u200f\u2060\ufeff\0]")
MARKED_AS_TEXT = re.compile(r"""=?"(.+)"|b?'(.+)'|'(.+)""")
WHOLE_NUMBER = re.compile(r"(-?\d+|[1-9]\d{0,2}(?:,\d{3})+)(?:\.0*|,0{1,2})?")
SCIENTIFIC = re.compile(r"\d(?:[.,]\d+[eE]\+?|[eE]\+)\d\d?")  # `12E34` may be the start of a hash
DOTTED_THOUSANDS = re.compile(r"[1-9]\d{0,2}(\.\d{3})+")
UUID = re.compile(r"\{?([\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12})\}?", re.I)
LEADING_ZEROS = re.compile(r"^(\D*)0+(?=\d)")
PUNCTUATION = re.compile(r"(?<=[^\W_])[\W_]+(?=[^\W_])")
LARGEST_EXACT = 2**53  # of the whole numbers in a double
SHOWN_DIGITS, SHORTENED_FROM = 6, 10**11  # a spreadsheet writes 123456789012 as 1.23457E+11
SPREADSHEET_DIGITS = 15  # it turns those after them into zeros
FALSE_ALARMS = 1e-6
FEWEST_ROUNDED = 100  # rounding may leave a single id, which shows it if this many would have become one
WIDEST_PADDING = 20


def id_in(row: Row, column: str) -> str:
    """The cell's spelling of an id, or nothing. A float that cannot hold all its digits stays one, to be refused."""
    cell = row.cell(column)
    if isinstance(cell, str):
        return cell.strip()
    return repr(cell) if isinstance(cell, float) and cell >= LARGEST_EXACT else row.text(column).strip()


def plain_id(spelling: str) -> str:
    """Spellings with the same plain form are surely one id."""
    if spelling.isalnum() and spelling.isascii():
        return spelling
    text = unicodedata.normalize("NFKC", INVISIBLE.sub("", spelling)).strip()
    if marked := MARKED_AS_TEXT.fullmatch(text):
        text = marked[marked.lastindex or 0].strip()
    if whole := WHOLE_NUMBER.fullmatch(text):
        return whole[1].replace(",", "")
    if SCIENTIFIC.fullmatch(text) and (number := Decimal(text.replace(",", "."))) == int(number):
        return str(int(number))
    return uuid[1].lower() if (uuid := UUID.fullmatch(text)) else text


def loose_id(spelling: str) -> str:
    """Spellings with the same loose form may be one id."""
    return _loose(plain_id(spelling))


def usual_spellings(spelling: str) -> list[str]:
    """How an earlier export may have written this id, for looking it up where only a hash was kept."""
    plain = plain_id(spelling)
    if not plain.isdecimal():
        return [plain, plain.upper(), plain.lower(), PUNCTUATION.sub("", plain)]
    number = plain.lstrip("0") or "0"
    as_java_writes = f"{number[0]}.{number[1:].rstrip('0') or 0}E{len(number) - 1}"
    padded = [number.zfill(width) for width in range(len(number), WIDEST_PADDING + 1)]
    return [plain, f"{number}.0", f"{number}.00", as_java_writes, *padded]


@dataclass
class Ids:
    """The ids of one kind in some tables. `add` them all and `settle`; `respelled` then has those that change."""

    what: Literal["patient", "encounter", "note"]
    answer: Answer = "ask"
    setting: str = ""  # that holds the answer, if the user has one to give
    respelled: dict[str, str] = field(default_factory=dict, repr=False)
    _tables: dict[str, dict[str, int]] = field(default_factory=lambda: defaultdict(dict), repr=False)  # to first rows
    _own_tables: set[str] = field(default_factory=set)

    def add(self, spelling: str, table: str, row: int = 0, is_own: bool = False) -> str:
        """The id's spelling, as far as it is settled. A table `is_own` if it defines ids that others refer to."""
        self._tables[table].setdefault(spelling, row)
        if is_own:
            self._own_tables.add(table)
        return self.respelled.get(spelling, spelling)

    def read(self, row: Row, column: str, is_own: bool = False) -> str:
        """As `add`, for a cell that must hold an id."""
        return self.add(id_in(row, column) or row.key(column), row.file, row.number, is_own)

    def add_all(self, spellings: Iterable[str], table: str, is_own: bool = False) -> None:
        for spelling in spellings:
            self.add(spelling, table, is_own=is_own)

    def settle(self) -> dict[str, str]:
        """Each id takes the shortest of its spellings in the own tables. Stops where it cannot tell."""
        for table in self._tables:
            self._refuse_rounded(table)
        plain = _plain_forms({spelling for spellings in self._tables.values() for spelling in spellings})
        if self.answer == "keep":
            groups = _groups(plain, plain.__getitem__)
        else:
            alike = _groups(plain, lambda spelling: _loose(plain[spelling]))
            groups = [group for members in alike for group in _apart_by_punctuation(members, plain)]
        if self.answer == "ask":
            self._ask_about(groups, plain)
        own = {spelling for table in self._own_tables for spelling in self._tables[table]} if groups else set()
        for group in groups:
            chosen = min(group, key=lambda spelling: (spelling not in own, len(spelling), spelling))
            self.respelled |= {spelling: chosen for spelling in group if spelling != chosen}
        return self.respelled

    def _ask_about(self, groups: list[list[str]], plain: dict[str, str]) -> None:
        doubtful = [group for group in groups if len({plain[spelling] for spelling in group}) > 1]
        if doubtful and self._only_padding_differs(plain):
            doubtful = [group for group in doubtful if not all(plain[spelling].isdecimal() for spelling in group)]
        if not doubtful:
            return
        first, *others = min(map(sorted, doubtful))
        second = next(other for other in others if plain[other] != plain[first])
        fix = (
            f"If they are the same {self.what}, set {self.setting} to merge; if they are not, to keep"
            if self.setting
            else f"If they are the same {self.what}, write it in one way throughout; if not, give one another id"
        )
        raise IcdlabError(
            f"two {self.what} ids differ only in {_difference(plain[first], plain[second])}: {self._place(first)} "
            f"and {self._place(second)}. In all, {len(doubtful):,} ids have such a second spelling. {fix}"
        )

    def _only_padding_differs(self, plain: dict[str, str]) -> bool:
        """Whether each table writes its numbers in one way, so that zeros tell nothing apart in any of them.

        Joining two patients by mistake costs nothing. It would mix up two notes, so their own tables must agree.
        """
        widths = {}
        for table, spellings in self._tables.items():
            numbers = [plain[spelling] for spelling in spellings if plain[spelling].isdecimal()]
            widths[table] = {len(number) for number in numbers if number[0] == "0" and len(number) > 1}
            if len(widths[table]) > 1 or min(map(len, numbers), default=0) < max(widths[table], default=0):
                return False
        return self.what == "patient" or len({frozenset(widths[table]) for table in self._own_tables}) <= 1

    def _refuse_rounded(self, table: str) -> None:
        spellings, fix = self._tables[table], "Export it again from its source, with the ids as text"
        numbers = [spelling for spelling in spellings if not spelling.isalnum() and plain_id(spelling).isdecimal()]
        shortened = [spelling for spelling in numbers if _shown_digits(spelling) < len(plain_id(spelling))]
        # Among ids that are written in full, 1e+05 is how R writes 100000.
        lost = shortened if 2 * len(shortened) > len(spellings) else list(filter(_has_lost_digits, numbers))
        if lost:
            raise IcdlabError(
                f"{self._place(lost[0], table)}: this {self.what} id was saved as a rounded number, as in 1.23457E+15, "
                f"so different ids may have become one. {fix}"
            )
        if self.answer != "keep" and _look_rounded([plain_id(own) for own in spellings if len(own) > 7]):
            otherwise = f". If they are right as they are, set {self.setting} to keep" * bool(self.setting)
            raise IcdlabError(
                f"{table}: the last digits of the {self.what} ids look rounded, as when long ids pass through a "
                f"spreadsheet or a column of floats, so different ids may have become one. {fix}{otherwise}"
            )

    def _place(self, spelling: str, table: str = "") -> str:
        """A patient's id is never quoted."""
        table = table or next(name for name, spellings in self._tables.items() if spelling in spellings)
        if row := self._tables[table][spelling]:
            return f"{table}, row {row}"
        return table if self.what == "patient" else f"'{spelling[:60]}' in {table}"


def match_notes(own: Collection[str], own_name: str, others: Collection[str], other_name: str) -> dict[str, str]:
    """One spelling for every id of two tables, where the user has no setting to answer with.

    Ids that both tables tell apart, as `a1` from `A1`, are different notes.
    """
    tell_apart = all(len(set(map(loose_id, ids))) < len(set(map(plain_id, ids))) for ids in (own, others))
    ids = Ids("note", "keep" if tell_apart or set(own) == set(others) else "ask")
    ids.add_all(own, own_name, is_own=True)
    ids.add_all(others, other_name)
    return {spelling: spelling for spelling in (*own, *others)} | ids.settle()


def _plain_forms(spellings: set[str]) -> dict[str, str]:
    """Beside `7.001`, `7.000` is not 7."""
    dotted = {spelling for spelling in spellings if "." in spelling and DOTTED_THOUSANDS.fullmatch(spelling)}
    as_written = dotted if any(not spelling.endswith(".000") for spelling in dotted) else set()
    return {spelling: spelling if spelling in as_written else plain_id(spelling) for spelling in spellings}


def _loose(plain: str) -> str:
    bare = plain.casefold() if plain.isalnum() else PUNCTUATION.sub("", plain.casefold())
    return bare.lstrip("0") if bare.isdecimal() else LEADING_ZEROS.sub(r"\1", bare)


def _groups(spellings: Iterable[str], key: Callable[[str], str]) -> list[list[str]]:
    """Those with more than one member."""
    first: dict[str, str] = {}
    groups: dict[str, list[str]] = {}
    for spelling in spellings:
        if (leader := first.setdefault(key(spelling), spelling)) != spelling:
            groups.setdefault(leader, [leader]).append(spelling)
    return list(groups.values())


def _apart_by_punctuation(members: list[str], plain: dict[str, str]) -> list[list[str]]:
    """`123-45` may be `12345` or `123 45`, but is not `12-345`."""
    if not all(PUNCTUATION.search(plain[spelling]) for spelling in members):
        return [members]
    return _groups(members, lambda spelling: LEADING_ZEROS.sub(r"\1", PUNCTUATION.sub(" ", plain[spelling].casefold())))


def _difference(first: str, second: str) -> str:
    if first.casefold() == second.casefold():
        return "case"
    same_digits = PUNCTUATION.sub("", first.casefold()) == PUNCTUATION.sub("", second.casefold())
    return "punctuation or spaces" if same_digits else "leading zeros"


def _shown_digits(number: str) -> int:
    return sum(map(str.isdecimal, number.lower().partition("e")[0]))


def _has_lost_digits(number: str) -> bool:
    value = Decimal(plain_id(number))
    is_float = "." in number or "e" in number.lower()
    return (is_float and value >= LARGEST_EXACT) or (value >= SHORTENED_FROM and _shown_digits(number) <= SHOWN_DIGITS)


def _look_rounded(ids: list[str]) -> bool:
    """Whether far more of the long numbers are round than chance explains."""
    numbers = [int(own) for own in ids if own.isdecimal() and len(own) < 39]
    uneven = [own for own in numbers if own % 10]  # ids that count in hundreds are multiples of four as well
    # The numbers that are too long for each, with the step that it rounds them to
    spreadsheet = [
        (own, 10 ** (len(str(own)) - SPREADSHEET_DIGITS)) for own in numbers if own >= 10**SPREADSHEET_DIGITS
    ]
    double = [(own, 2 ** (own.bit_length() - 53)) for own in uneven if own >= LARGEST_EXACT]
    single = [(own, 2 ** (own.bit_length() - 24)) for own in uneven if own >= 2**25]
    if _are_all_round(spreadsheet, FEWEST_ROUNDED) or _are_all_round(single, 1 / FALSE_ALARMS):
        return True
    return _are_many_round(spreadsheet) or _are_many_round(double)


def _are_all_round(steps: list[tuple[int, int]], odds: float) -> bool:
    return all(number % step == 0 for number, step in steps) and math.prod(step for _, step in steps[:64]) >= odds


def _are_many_round(steps: list[tuple[int, int]]) -> bool:
    """By Chernoff's bound. One export among several may have been rounded."""
    found, expected = sum(number % step == 0 for number, step in steps), sum(1 / step for _, step in steps)
    is_common = 4 * found >= len(steps) and found > expected
    return is_common and found - expected - found * math.log(found / expected) < math.log(FALSE_ALARMS)
