"""The notes of `icdlab review`. Their texts wait in a file without a name, so a queue may be of any length."""

import os
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import batched

from icdlab.coder import Coder
from icdlab.errors import IcdlabError
from icdlab.files.hashing import hash_value
from icdlab.files.notes import Note
from icdlab.files.reviews import ReviewedNote
from icdlab.serving.journal import Conflict, ReviewJournal
from icdlab.serving.ordering import doubt
from icdlab.text.markup import plain

NOTES_AT_ONCE = 64


@dataclass(frozen=True)
class _Place:
    start: int
    size: int
    patient: str | None


class Queue:
    def __init__(self, notes: Iterable[Note], journal: ReviewJournal, blind_share: float = 0.0) -> None:
        self.journal, self.blind_share, self.cleared = journal, blind_share, 0
        self._texts, self._places = tempfile.TemporaryFile(dir=journal.path.parent), dict[str, _Place]()  # noqa: SIM115
        for note in notes:
            if note.id in journal.notes and journal.notes[note.id].text != note.text:
                raise IcdlabError(
                    f"{journal.path} has a review of note {note.id} with another text; choose another --out"
                )
            if note.text.strip():
                self._places[note.id] = _Place(self._texts.tell(), self._texts.write(note.text.encode()), note.patient)
        self._texts.flush()
        self.order = list(self._places)

    def __contains__(self, note_id: str) -> bool:
        return note_id in self._places or note_id in self.journal.notes

    def note(self, note_id: str) -> Note:
        if saved := self.journal.notes.get(note_id):
            return Note(note_id, saved.text or "", saved.patient_id)
        if not (place := self._places.get(note_id)):
            raise IcdlabError("this note is not in the queue; reload the page")
        return Note(note_id, os.pread(self._texts.fileno(), place.size, place.start).decode(), place.patient)

    def is_blind(self, note_id: str) -> bool:
        """By patient, so that all of a patient's notes can be in the test set."""
        if saved := self.journal.notes.get(note_id):
            return saved.review.blind
        draw = int(hash_value("blind", self._places[note_id].patient or note_id)[:8], 16) / 16**8
        return draw < self.blind_share

    def listed(self) -> list[tuple[str, bool]]:
        """Each note's id, and whether it is finished. Those that only the journal has come first."""
        saved = {key: note.review for key, note in self.journal.notes.items()}
        keys = [key for key in saved if key not in self._places] + self.order
        return [
            (key, key in saved and saved[key].finished) for key in keys if not (key in saved and saved[key].removed)
        ]

    def save(self, note: ReviewedNote) -> None:
        if note.id in self:
            own = self.note(note.id)
            if note.text not in (None, own.text):
                raise Conflict("another note has this id")
            note = note.model_copy(update={"text": own.text, "patient_id": own.patient})
        elif note.text is None:
            raise IcdlabError("this note is not in the queue; reload the page")
        if any(
            not 0 <= start < end <= len(note.text or "") for own in note.review.spans.values() for start, end in own
        ):
            raise IcdlabError("a span lies outside its note")
        self.journal.save(note)

    def arrange(self, coder: Coder, doubtful_first: bool, precision: float | None) -> Iterator[int]:
        """Yields the size of each batch that it has read. Blind notes keep their places, and so stay a fair sample."""
        open_notes = [key for key in self.order if key not in self.journal.notes and not self.is_blind(key)]
        doubts, cleared = {}, set()
        for batch in batched(open_notes, NOTES_AT_ONCE):
            scores = coder.model.predict([plain(self.note(key).text) for key in batch])
            for key, row in zip(batch, scores.matrix, strict=True):
                doubts[key] = doubt(row)
                if precision and coder.is_cleared(row, precision):
                    cleared.add(key)
            yield len(batch)
        ranked = iter(sorted(doubts, key=lambda key: -doubts[key]) if doubtful_first else doubts)
        order = [next(ranked) if key in doubts else key for key in self.order]
        self.order, self.cleared = [key for key in order if key not in cleared], len(cleared)
