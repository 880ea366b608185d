"""From a table's rows to its notes, some of which come in numbered lines."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from icdlab.files.columns import Layout
from icdlab.files.documents import text_of
from icdlab.files.fhir import WITHDRAWN
from icdlab.files.ids import plain_id
from icdlab.files.tables import Row

# An export cuts notes at a fixed width if most pieces have one length, which chance does not explain.
SHARE_OF_FULL_PIECES, LEAST_FULL_PIECES, LEAST_WIDTH, SURE_WIDTH = 0.6, 3, 20, 250


@dataclass(frozen=True)
class NoteRows:
    text: str = field(repr=False)
    rows: list[Row]  # that it was read from


def note_rows(rows: Iterable[Row], layout: Layout, dropped: Counter[str] | None = None) -> Iterator[NoteRows]:
    """A table with numbered lines is read whole, since they may come in any order.

    `dropped` counts, by reason, the notes that their authors have withdrawn.
    """
    key, text = layout.id or layout.encounter, layout.text
    assert key and text
    if not layout.line:
        for row in rows:
            if not (reason := row.cell(WITHDRAWN)):
                yield NoteRows(text_of(row.note_text(text), row.place(text)), [row])
            elif dropped is not None:
                dropped[reason] += 1
        return
    notes: dict[str, list[Row]] = {}
    for row in rows:
        notes.setdefault(plain_id(row.key(key)), []).append(row)
    pieces = [_in_order(own, layout.line, text) for own in notes.values()]
    is_cut = _is_cut_at_a_width([piece for own in pieces for piece in own[:-1]])
    for own, own_pieces in zip(notes.values(), pieces, strict=True):
        yield NoteRows(text_of(_joined(own_pieces, is_cut), own[0].place(text)), own)


def _in_order(rows: list[Row], line: str, text: str) -> list[str]:
    pieces: dict[int, str] = {}
    for row in rows:
        number = plain_id(row.text(line)) or "0"
        if not number.isdecimal():
            raise row.error(f"'{line}' is not a whole number. If it numbers no lines, set source.columns.line to none")
        if pieces.setdefault(int(number), row.note_text(text)) != row.note_text(text):
            raise row.error(f"an earlier row has this id and '{line}' with another text; give each note its own id")
    ordered = [pieces[number] for number in sorted(pieces)]
    return ordered[:1] if len(set(ordered)) == 1 else ordered  # then it numbers the note's codes


def _is_cut_at_a_width(inner_pieces: Sequence[str]) -> bool:
    lengths = list(map(len, inner_pieces))
    width = max(lengths, default=0)
    full = lengths.count(width)
    is_likely = width >= SURE_WIDTH or (width >= LEAST_WIDTH and full >= LEAST_FULL_PIECES)
    return is_likely and full >= SHARE_OF_FULL_PIECES * len(lengths)


def _joined(pieces: list[str], is_cut: bool) -> str:
    """Pieces that were cut at a width run on. So do those that hold line breaks themselves, but between words."""
    if is_cut:
        width = max(map(len, pieces))
        return "".join(piece + " " * (len(piece) < width) for piece in pieces[:-1]) + pieces[-1]
    if not any("\n" in piece for piece in pieces):
        return "\n".join(pieces)
    parts = pieces[:1]
    for piece in pieces[1:]:
        parts += [piece] if parts[-1][-1:].isspace() or piece[:1].isspace() else [" ", piece]
    return "".join(parts)
