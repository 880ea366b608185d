"""A coder's review of a note, as `icdlab review` saves it and the review page downloads it."""

from codecs import BOM_UTF8
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO, Literal, TextIO

from pydantic import BaseModel, Field, ValidationError

from icdlab.errors import IcdlabError
from icdlab.files.columns import Columns, squashed
from icdlab.files.spreadsheets import as_written, write_csv
from icdlab.files.tables import TABLE_SUFFIXES, find_header, parse_table, table_suffix
from icdlab.files.text import open_bytes

MARKER = "icdlab_review"  # a key of each saved line, and a column of a download
OPENING = b'{"%b":1,' % MARKER.encode()  # the 1 is the format


class Edits(BaseModel):
    """To a ledger's account, by line."""

    off: list[str] = []
    corrected: dict[str, str] = {}


class Review(BaseModel):
    """All that has been decided about a note so far."""

    revision: int = Field(1, ge=1)  # counts the note's changes
    at: str = Field("", max_length=40)  # when the last was made
    model: str = ""
    blind: bool = False  # the coder saw no suggestion
    suggested: dict[str, float] = {}  # the codes that the model assigned, with their probabilities
    decisions: dict[str, Literal["accepted", "rejected"]] = {}
    added: list[str] = []  # through the search
    titles: dict[str, str] = {}  # of the decided codes
    spans: dict[str, list[tuple[int, int]]] = {}  # that the coder attached, by code
    edits: Edits = Edits()
    no_codes: bool = False
    finished: bool = False
    removed: bool = False

    @property
    def codes(self) -> list[str]:
        return [code for code, decision in self.decisions.items() if decision == "accepted"]


class ReviewedNote(BaseModel):
    id: str = Field(min_length=1, max_length=1000)
    patient_id: str | None = Field(None, repr=False)
    text: str | None = Field(None, repr=False)  # only a note's first line in a file has it
    review: Review


def as_line(note: ReviewedNote) -> bytes:
    return OPENING + note.model_dump_json(exclude_none=True).encode().removeprefix(b"{") + b"\n"


def holds_reviews(stream: IO[bytes], name: str) -> bool:
    if table_suffix(name) == ".jsonl":
        opening = stream.read(len(OPENING))
        stream.seek(0)
        if OPENING.startswith(opening):  # even if a kill has cut off the first line
            return bool(opening)
    if table_suffix(name) not in TABLE_SUFFIXES:
        return False
    return squashed(MARKER) in map(squashed, find_header(stream, name, Columns().count_known))


def is_review_file(path: Path) -> bool:
    with open_bytes(path) as stream:
        return holds_reviews(stream, str(path))


def parse_reviews(stream: IO[bytes], name: str) -> dict[str, ReviewedNote]:
    """Each note's latest review, with its text."""
    notes: dict[str, ReviewedNote] = {}
    for note in _lines(stream, name) if table_suffix(name) == ".jsonl" else _rows(stream, name):
        if note.text is None and note.id not in notes:
            raise IcdlabError(f"{name}: a review comes without its note; lines have been deleted")
        notes[note.id] = note if note.text is not None else notes[note.id].model_copy(update={"review": note.review})
    return notes


def write_download(file: TextIO, notes: Sequence[ReviewedNote]) -> None:
    patient = ["patient_id"] * any(note.patient_id for note in notes)  # a note's id must not pass for one
    rows = (
        (
            note.id,
            *(note.patient_id for _ in patient),
            note.text,
            ";".join(note.review.codes),
            note.review.model_dump_json(),
        )
        for note in notes
    )
    write_csv(file, ("id", *patient, "text", "codes", MARKER), rows)


def _lines(stream: IO[bytes], name: str) -> Iterator[ReviewedNote]:
    for number, line in enumerate(stream, 1):
        try:
            if line.strip():
                yield ReviewedNote.model_validate_json(line.removeprefix(BOM_UTF8))
        except ValidationError:
            is_cut_off = not line.endswith(b"\n") and b"\r" not in line and not line.startswith(b"[")
            if not is_cut_off:  # by a kill, before it was confirmed
                raise IcdlabError(f"{name}, line {number}: this is not a review as `icdlab review` saves it") from None


def _rows(stream: IO[bytes], name: str) -> Iterator[ReviewedNote]:
    """If somebody has corrected the cell of codes by hand, that holds."""
    for row in parse_table(stream, name, ["id", "text", "codes", MARKER]):
        try:
            review = Review.model_validate_json(row.text(MARKER))
        except ValidationError:
            raise row.error(f"'{MARKER}' is not as the review page wrote it") from None
        codes = [code.strip() for code in as_written(row.text("codes")).split(";") if code.strip()]
        review.decisions |= {code: "accepted" if code in codes else "rejected" for code in (*review.codes, *codes)}
        key, text, patient = map(as_written, (row.key("id"), row.note_text("text"), row.text("patient_id").strip()))
        yield ReviewedNote(id=key, text=text, patient_id=patient or None, review=review)
