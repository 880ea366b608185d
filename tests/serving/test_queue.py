"""The queue of `icdlab review`, and its file."""

import json

import numpy as np
import pytest

from icdlab import IcdlabError, Note
from icdlab.evaluation.calibration import Calibration
from icdlab.evaluation.operating import PrecisionBounds, note_sureness
from icdlab.evaluation.reliance import Reliance
from icdlab.files.reviews import Review, ReviewedNote, as_line
from icdlab.serving.journal import Conflict, ReviewJournal
from icdlab.serving.ordering import doubt
from icdlab.serving.queue import Queue
from icdlab.serving.uploads import read_upload

NOTES = [Note("a", "Gout."), Note("empty", " "), Note("b", "Fièvre 🙂")]


def change(key, revision, **review):
    return ReviewedNote(id=key, review=Review(revision=revision, **review))


def test_a_kill_at_any_byte_loses_only_the_change_that_was_not_confirmed(tmp_path):
    path = tmp_path / "reviews.jsonl"
    queue = Queue(NOTES, ReviewJournal(path))
    queue.save(change("b", 1, decisions={"R50.9": "accepted"}))
    confirmed = path.stat().st_size
    queue.save(change("b", 2, decisions={"R50.9": "rejected"}))
    queue.journal.close()
    whole = path.read_bytes()
    assert path.stat().st_mode & 0o777 == 0o600
    for size in range(confirmed, len(whole) + 1, 7):
        path.write_bytes(whole[:size])
        queue = Queue(NOTES, ReviewJournal(path))
        assert queue.journal.notes["b"].review.revision == (2 if size >= len(whole) - 1 else 1)
        queue.save(change("a", 1, finished=True))
        queue.journal.close()
        again = ReviewJournal(path)
        assert Queue(NOTES, again).listed() == [("a", True), ("b", False)] and again.notes["b"].text == "Fièvre 🙂"
        again.close()


def test_a_repeat_is_harmless_and_another_tab_or_server_cannot_overwrite(tmp_path):
    queue = Queue(NOTES, ReviewJournal(tmp_path / "reviews.jsonl"))
    for _ in range(2):
        queue.save(change("a", 1, no_codes=True))
    assert len(queue.journal.path.read_text().splitlines()) == 1
    with pytest.raises(Conflict):
        queue.save(change("a", 1, decisions={"I10": "accepted"}))
    with pytest.raises(IcdlabError, match="another `icdlab review`"):
        ReviewJournal(queue.journal.path)
    with pytest.raises(IcdlabError, match="another text"):
        Queue([Note("a", "Asthma.")], queue.journal)


def test_a_file_that_another_program_has_rewritten_keeps_its_reviews_or_is_left_alone(tmp_path):
    path, review = tmp_path / "reviews.jsonl", Review(decisions={"M10.9": "accepted"})
    line = json.dumps(json.loads(as_line(ReviewedNote(id="a", text="Gout.", review=review))), sort_keys=True)
    path.write_text(f"{line}\r\n", encoding="utf-8-sig")
    assert read_upload(path.name, path.read_bytes())[0]["review"]["decisions"] == review.decisions
    for number, content in enumerate((f"[{line}]".encode(), f"{line}\r{line}\r".encode())):
        (path := tmp_path / f"{number}.jsonl").write_bytes(content)
        with pytest.raises(IcdlabError, match="line 1: this is not a review"):
            ReviewJournal(path)
        assert path.read_bytes() == content


def test_another_file_is_never_written_to(tmp_path):
    (tmp_path / "notes.jsonl").write_text('{"id": "a", "text": "Gout."}')
    with pytest.raises(IcdlabError, match="holds no reviews"):
        ReviewJournal(tmp_path / "notes.jsonl")
    assert (tmp_path / "notes.jsonl").read_text() == '{"id": "a", "text": "Gout."}'


def test_doubtful_notes_come_first_and_cleared_ones_are_hidden(bench, fitted, tmp_path):
    coder = bench.coder("tfidf", fitted("tfidf"))
    rows = dict(zip(map(str, range(len(bench.texts))), coder.model.predict(bench.texts).matrix, strict=True))
    cut = float(np.median([note_sureness(row, coder.threshold) for row in rows.values()]))
    ladder = PrecisionBounds(thresholds=[cut], least_precisions=[0.9])
    reliance = Reliance(calibration=Calibration(shares=[]), codes=ladder, notes=ladder)
    coder.manifest = coder.manifest.replace(reliance=reliance)
    queue = Queue(map(Note, rows, bench.texts, strict=True), ReviewJournal(tmp_path / "reviews.jsonl"))
    assert sum(queue.arrange(coder, doubtful_first=True, precision=0.9)) == len(rows)
    unsure = [key for key, row in rows.items() if note_sureness(row, coder.threshold) <= cut]
    assert queue.order == sorted(unsure, key=lambda key: -doubt(rows[key])) and queue.cleared == len(rows) // 2
