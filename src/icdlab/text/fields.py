"""Forms: a field and its answer, a row of a table, and boxes to tick."""

from collections.abc import Iterator, Sequence

from icdlab.text.assertions import Scope
from icdlab.text.language import Language
from icdlab.text.words import DASH, EMPTY_BOX, TICKED_BOX

BEFORE_ANSWER = frozenset([":", "=", "?", "|", "\t", DASH])
AFTER_ANSWER = frozenset([".", ",", ";", "|", "\t", "(", ")", DASH, "!"])
BOXES = (EMPTY_BOX, TICKED_BOX)
FORM_MARKS = BEFORE_ANSWER | set(BOXES)
MARKS_IN_A_CELL = ("x", TICKED_BOX, "+")


class FieldReader:
    def __init__(self, language: Language) -> None:
        self._no = [answer.split() for answer in sorted(language.answers, key=len, reverse=True)]
        self._yes = frozenset(language.positive_answers)
        self._unknown = frozenset(language.unknown_answers)

    def read(self, words: Sequence[str], no_column: int | None = None) -> list[Scope]:
        """Each scope's cue is the answer, which acts on nothing else. `no_column` is a table's column for No."""
        if FORM_MARKS.isdisjoint(words):
            return []
        return [*self._boxes(words), *self._answers(words), *self._marked_cell(words, no_column)]

    def column_for_no(self, words: Sequence[str]) -> int | None:
        """If this is a table's header that has one column for Yes and one for No."""
        cells = _cells(words)
        if not any(len(cell) == 1 and words[cell[0]] in self._yes for cell in cells):
            return None
        return next((column for column, cell in enumerate(cells) if [words[i] for i in cell] in self._no), None)

    def _marked_cell(self, words: Sequence[str], column: int | None) -> Iterator[Scope]:
        cells = _cells(words) if column is not None else []
        if (
            column is not None
            and column < len(cells)
            and len(cell := cells[column]) == 1
            and words[cell[0]] in MARKS_IN_A_CELL
        ):
            yield Scope("negated", range(cell.start), cell)

    def _answers(self, words: Sequence[str]) -> Iterator[Scope]:
        label = 0  # where the field's name may begin
        for place in [place for place, word in enumerate(words) if word in BEFORE_ANSWER]:
            if place < label:
                continue
            rest, after = words[place + 1 : place + 5], place + 1
            negative = next((len(answer) for answer in self._no if rest[: len(answer)] == answer), 0)
            if len(rest) > 2 and rest[0] in self._yes and rest[1] == "/":  # nobody has answered
                yield Scope("hypothetical", range(label, place), range(after, label := after + 3))
            elif negative and _ends_answer(words, after + negative):
                yield Scope("negated", _name(words, label, place), range(after, label := after + negative))
            elif rest and rest[0] in self._unknown and _ends_answer(words, after + 1):
                yield Scope("uncertain", _name(words, label, place), range(after, label := after + 1))
            elif rest and rest[0] in self._yes and _ends_answer(words, after + 1):
                yield Scope("affirmed", _name(words, label, place), range(after, label := after + 1))
            elif words[place] == ":":
                label = after

    def _boxes(self, words: Sequence[str]) -> Iterator[Scope]:
        """A box stands before what it is for, unless the line ends with one."""
        places = [place for place, word in enumerate(words) if word in BOXES]
        is_after = bool(places) and places[0] > 0 and words[places[0] - 1].isalnum() and places[-1] >= len(words) - 1
        bounds = [-1, *places] if is_after else [*places, len(words)]
        options = [(box, range(bounds[n] + 1, bounds[n + 1])) for n, box in enumerate(places)]
        name, is_answered = 0, False
        for box, option in options:
            answer = next((words[place] for place in (reversed(option) if is_after else option)), "")
            if answer not in self._yes and [answer] not in self._no:
                yield Scope("negated" if words[box] == EMPTY_BOX else "affirmed", option, range(box, box + 1))
                continue
            cue = range(box - 1, box + 1) if is_after else range(box, box + 2)
            is_denial = words[box] == TICKED_BOX and answer not in self._yes
            is_answered |= words[box] == TICKED_BOX
            # The field's name is before its boxes, or else after them.
            named = range(name, box) if any(word.isalnum() for word in words[: places[0]]) else range(box, len(words))
            yield Scope("negated" if is_denial else "affirmed", named, cue)
            if box == places[-1] and not is_answered:
                yield Scope("hypothetical", named, cue)
            name = cue.stop if answer not in self._yes else name


def _cells(words: Sequence[str]) -> list[range]:
    bars = [-1, *(place for place, word in enumerate(words) if word in ("|", "\t")), len(words)]
    return [range(bars[n] + 1, bars[n + 1]) for n in range(len(bars) - 1)]


def _ends_answer(words: Sequence[str], place: int) -> bool:
    """Before a mark, or before the next field's name."""
    return place >= len(words) or words[place] in AFTER_ANSWER or words[place + 1 : place + 2] == [":"]


def _name(words: Sequence[str], earliest: int, mark: int) -> range:
    """After a dash it is one clause, and before any other mark it may be a list."""
    commas = (place + 1 for place in range(mark - 1, earliest - 1, -1) if words[place] == ",")
    is_list = words[mark] != DASH and earliest == 0 and (words[mark] == "?" or mark <= 8)
    return range(earliest if is_list else next(commas, earliest), mark)
