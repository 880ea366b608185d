"""`icdlab predict`."""

import sys
from collections.abc import Iterable, Iterator
from itertools import chain, tee
from pathlib import Path
from typing import Any

from rich.text import Text

from icdlab.coder import Coder, Result
from icdlab.commands.output import counted, destination, write_lines
from icdlab.files.notes import Note, read_notes
from icdlab.files.spreadsheets import write_csv
from icdlab.terminal import console, printable, say, warn

COLUMNS = ("id", "code", "title", "probability", "assigned", "evidence", "truncated", "synthetic_model", "model")
AROUND = 36  # characters shown on each side of a span


def predict(path: Path, ref: str | None, top: int | None, out: Path | None, evidence: bool, trust_code: bool) -> None:
    notes = read_notes(path)
    first = next(notes)  # a bad file fails before the model loads
    with destination(out, path, (".jsonl", ".csv")) as file:
        coder, (to_code, to_show) = Coder.load(ref, trust_code=trust_code), tee(chain([first], notes))
        if coder.warning and sys.stderr.isatty():
            warn(coder.warning)
        for_people = out is None and sys.stdout.isatty()
        results = zip(to_show, counted(coder.stream(to_code, top, evidence), shown=not for_people), strict=True)
        if for_people:
            for note, result in results:
                _show(note, result, evidence)
        elif out and out.suffix.lower() == ".csv":
            write_csv(file, COLUMNS, _rows(result for _, result in results))
        else:
            write_lines(file, (result.as_json() for _, result in results))


def _rows(results: Iterable[Result]) -> Iterator[tuple[Any, ...]]:
    for result in results:
        codes: list[tuple[Any, ...]] = [
            (c.code, c.title, c.probability, c.assigned, " | ".join(" ".join(span.text.split()) for span in c.evidence))
            for c in result.codes
        ]
        for cells in codes or [("",) * 5]:  # a note without codes keeps a row
            yield result.id, *cells, result.truncated, result.synthetic_model, result.model


def _show(note: Note, result: Result, evidence: bool) -> None:
    console.rule(Text.assemble((printable(note.id), "bold"), (f"  by {printable(result.model)}", "dim")), align="left")
    if result.synthetic_model:
        say("This model has only seen invented notes.", "yellow")
    if result.truncated:
        say(f"Only the first {result.characters_read:,} of {len(note.text):,} characters fit this model.", "yellow")
    if not result.codes:
        say("No code is assigned. --top 5 shows the nearest.")
    for code in result.codes:
        say(
            f"{code.probability:5.2f}  {code.code:<8} {code.title}" + ("" if code.assigned else "  (not assigned)"),
            "bold" if code.assigned else "dim",
        )
        for span in code.evidence[:2]:
            parts = (
                note.text[max(0, span.start - AROUND) : span.start],
                span.text,
                note.text[span.end : span.end + AROUND],
            )
            before, inside, after = (printable(part).replace("\n", " ") for part in parts)
            console.print(
                Text.assemble(" " * 7, (f"…{before}", "dim"), (inside, "black on yellow"), (f"{after}…", "dim"))
            )
        if evidence and not code.evidence:
            say(" " * 7 + "no supporting text found", "dim italic")
