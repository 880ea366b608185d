"""Notes whose codes come from the review page."""

from collections.abc import Sequence
from pathlib import Path

import pyarrow as pa

from icdlab.data.extract import BLIND, CODES, REVIEWED, Extract
from icdlab.errors import IcdlabError
from icdlab.files.hashing import hash_value
from icdlab.files.ids import loose_id
from icdlab.files.reviews import ReviewedNote, holds_reviews, parse_reviews
from icdlab.files.text import open_bytes
from icdlab.knowledge.codes import CodeSystem
from icdlab.text.markup import plain

PREFIX = f"{REVIEWED}:"  # keeps their ids apart from the source's


def read_reviewed(paths: Sequence[Path], system: CodeSystem, extract: Extract) -> None:
    """Only finished reviews count. Of two of the same note, the later does."""
    latest: dict[tuple[str, str | None], ReviewedNote] = {}
    for path in paths:
        with open_bytes(path) as stream:
            if not holds_reviews(stream, str(path)):
                raise IcdlabError(f"source.reviewed: {path} holds no reviews; `icdlab review` writes such a file")
            for note in parse_reviews(stream, str(path)).values():
                note.patient_id = note.patient_id and extract.ids.patients.add(note.patient_id, str(path))
                same = loose_id(note.id), note.text  # the same text leaves no doubt about the id
                if note.review.at >= latest.setdefault(same, note).review.at:
                    latest[same] = note
        extract.add_file(path)
    taken, codes = set(), []
    for note in latest.values():
        if note.review.removed or not note.review.finished:
            extract.dropped["review not finished"] += 1
            continue
        key = PREFIX + note.id + f" {hash_value(note.text)[:8]}" * (note.id in taken)
        taken.add(note.id)
        placed = {"note_id": key, "admission": key, "order": "", "split": BLIND if note.review.blind else REVIEWED}
        extract.reviewed.append(placed | {"patient": note.patient_id or key, "text": plain(note.text or "")})
        for given in note.review.codes:
            if (code := system.typed(given)) is None:
                raise IcdlabError(
                    f"source.reviewed: a review has a code that is not in {system.name}; check source.system"
                )
            codes.append(
                {"admission": key, "code": code, "system": system.name, "procedure": system.is_procedure(code)}
            )
            extract.spans += [
                {"note_id": key, "code": code, "starts": [start], "ends": [end]}
                for start, end in note.review.spans.get(given, ())
            ]
    extract.codes.append(pa.Table.from_pylist(codes, CODES))
