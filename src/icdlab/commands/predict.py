"""`icdlab predict`."""

import io
import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import version
from itertools import batched, chain, tee
from pathlib import Path
from typing import Any

from rich.text import Text

from icdlab.coder import Coder, Result
from icdlab.commands.output import check_out, counted, write_lines
from icdlab.commands.resuming import PartialOutput, Written
from icdlab.evaluation.operating import CONFIDENCE
from icdlab.explain.evidence import Evidence
from icdlab.files.hashing import hash_folder
from icdlab.files.notes import Note, read_notes
from icdlab.files.spreadsheets import write_rows
from icdlab.parallel import all_cores, spread
from icdlab.terminal import console, printable, say, warn
from icdlab.workspace.columns import columns_here
from icdlab.workspace.references import Found, find_model

COLUMNS = (
    *("id", "code", "title", "probability", "assigned", "evidence", "truncated", "synthetic_model", "model"),
    *("only_unaffirmed", "conflicts_with", "caveat", "calibrated", "cleared"),
)
AROUND = 36  # characters shown on each side of a span
NOTES_AT_ONCE = 64


@dataclass(frozen=True)
class Writer:
    """From notes to their part of the output. Each process loads the model for itself."""

    found: Found
    trust_code: bool
    top: int | None
    evidence: bool
    as_csv: bool
    precision: float | None = None
    threshold: float | None = None

    @cached_property
    def coder(self) -> Coder:
        return Coder.open(self.found, self.trust_code).at(self.precision, self.threshold)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "coder"}

    def __call__(self, notes: Sequence[Note]) -> Written:
        text, results = io.StringIO(), self.coder.stream(notes, self.top, self.evidence)
        if self.as_csv:
            write_rows(text, _rows(results))
        else:
            write_lines(text, (result.as_json() for result in results))
        return Written.of(notes, text.getvalue())

    def write(self, batches: Iterable[Sequence[Note]], done: int = 0) -> Iterator[Written]:
        cores = 1 if hasattr(self.coder.model, "network") else all_cores()  # a network uses them all by itself
        return counted(spread(self, batches, cores), True, lambda part: part.notes, done)


def predict(
    path: Path,
    ref: str | None,
    top: int | None,
    out: Path | None,
    evidence: bool,
    trust_code: bool,
    precision: float | None = None,
    threshold: float | None = None,
) -> None:
    notes = read_notes(path, columns_here(), warn)
    notes = chain([next(notes)], notes)  # a bad file fails before the model loads
    if out:
        check_out(out, path, (".jsonl", ".csv"))
    as_csv = bool(out and out.suffix.lower() == ".csv")
    writer = Writer(find_model(ref, Path()), trust_code, top, evidence, as_csv, precision, threshold)
    if precision:
        warn(
            f"The threshold {writer.coder.threshold:.3f} delivers a precision of {precision:g} "
            f"with {CONFIDENCE:.0%} confidence, on notes like the validation notes."
        )
    if writer.coder.warning and sys.stderr.isatty():
        warn(writer.coder.warning)
    if out:
        _to_file(writer, notes, out)
    elif sys.stdout.isatty():
        to_code, to_show = tee(notes)
        for note, result in zip(to_show, writer.coder.stream(to_code, top, evidence), strict=True):
            _show(note, result, evidence)
    else:
        sys.stdout.writelines(part.text for part in writer.write(batched(notes, NOTES_AT_ONCE)))


def _to_file(writer: Writer, notes: Iterator[Note], out: Path) -> None:
    header = io.StringIO()
    if writer.as_csv:
        write_rows(header, [COLUMNS])
    model = [version("icdlab"), writer.coder.name, hash_folder(writer.found.folder)]
    options = [writer.top, writer.evidence, writer.precision, writer.threshold]
    with PartialOutput(out, [model, options], header.getvalue()) as partial:
        batches = partial.remaining(batched(notes, NOTES_AT_ONCE))
        if partial.done:
            warn(f"Going on after the {partial.done:,} notes that an earlier run coded.")
        for part in writer.write(batches, partial.done):
            partial.add(part)


def _rows(results: Iterable[Result]) -> Iterator[tuple[Any, ...]]:
    for result in results:
        of_note = result.truncated, result.synthetic_model, result.model
        if not result.codes:  # it keeps a row
            yield result.id, *("",) * 5, *of_note, "", "", result.caveat, "", result.cleared
        for code in result.codes:
            quotes = " | ".join(" ".join(span.text.split()) + _mark(span) for span in code.evidence)
            cells = code.code, code.title, code.probability, code.assigned, quotes
            flags = code.only_unaffirmed, ";".join(code.conflicts_with)
            yield result.id, *cells, *of_note, *flags, result.caveat, code.calibrated, result.cleared


def _mark(span: Evidence) -> str:
    return "" if span.assertion == "affirmed" else f" [{span.assertion}]"


def _show(note: Note, result: Result, evidence: bool) -> None:
    console.rule(Text.assemble((printable(note.id), "bold"), (f"  by {printable(result.model)}", "dim")), align="left")
    if result.synthetic_model:
        say("This model has only seen invented notes.", "yellow")
    if result.caveat:
        say(result.caveat, "yellow")
    if result.truncated:
        say(f"Only the first {result.characters_read:,} of {len(note.text):,} characters fit this model.", "yellow")
    if not result.codes:
        say("No code is assigned. --top 5 shows the nearest.")
    for code in result.codes:
        say(
            f"{code.probability:5.2f}  {code.code:<8} {code.title}"
            + ("" if code.assigned else "  (not assigned)")
            + ("" if code.calibrated is None else f"  (calibrated {code.calibrated:.2f})"),
            "bold" if code.assigned else "dim",
        )
        if code.only_unaffirmed:
            say(" " * 7 + "The note affirms none of this code's evidence.", "bold red")
        if code.conflicts_with:
            say(" " * 7 + f"An Excludes1 note forbids it beside {', '.join(code.conflicts_with)}.", "bold red")
        for span in code.evidence[:2]:
            parts = (
                note.text[max(0, span.start - AROUND) : span.start],
                span.text,
                note.text[span.end : span.end + AROUND],
            )
            before, inside, after = (printable(part).replace("\n", " ") for part in parts)
            console.print(
                Text.assemble(
                    " " * 7,
                    (f"…{before}", "dim"),
                    (inside, "black on yellow"),
                    (f"{after}…", "dim"),
                    (_mark(span), "red"),
                )
            )
        if evidence and not code.evidence:
            say(" " * 7 + "no supporting text found", "dim italic")
