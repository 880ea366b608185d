"""What `icdlab evaluate` writes about single notes: the page of errors, which quotes them, and `predictions.csv`."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import zip_longest
from pathlib import Path
from typing import Any

from icdlab.evaluation.errors import KINDS, ErrorAnalysis, Mistake
from icdlab.evaluation.labelled import Labelled
from icdlab.explain.evidence import Evidence
from icdlab.files.atomic import atomic
from icdlab.files.spreadsheets import write_csv
from icdlab.report.links import script_hash
from icdlab.report.rendering import render
from icdlab.report.wording import KIND_MEANINGS

PREDICTION_COLUMNS = ("model", "id", "code", "probability", "assigned", "gold")
WORST_CODES_SHARE = 40  # one code gets all its examples quoted for every so many notes that may be


@dataclass(frozen=True)
class ExplainedErrors:
    """One model's errors, with the evidence behind its examples."""

    name: str
    notes: Labelled
    analysis: ErrorAnalysis
    title: Callable[[str], str]
    find_evidence: Callable[[str, Sequence[str]], dict[str, list[Evidence]]]
    explained: int  # notes, since evidence can cost a pass through the model for each code

    @cached_property
    def evidence(self) -> dict[tuple[int, str], list[Evidence]]:
        """By note and code. The worst codes come first, then the disagreements, then each code's examples in turn."""
        examples = [row.examples for row in self.analysis.by_code]
        worst = [own for shown in examples[: self.explained // WORST_CODES_SHARE] for own in shown]
        in_turn = [own for rank in zip_longest(*examples) for own in rank if own]
        wanted = worst + self.analysis.disagreements + in_turn
        notes = sorted(list(dict.fromkeys(own.note for own in wanted))[: self.explained])
        codes: dict[int, dict[str, None]] = {note: {} for note in notes}
        for mistake in wanted:
            codes.get(mistake.note, {})[mistake.code] = None
        return {
            (note, code): spans
            for note, text in zip(notes, self.notes.texts(notes), strict=True)
            for code, spans in self.find_evidence(text, list(codes[note])).items()
        }


def write_error_page(models: Sequence[ExplainedErrors], links: Mapping[str, str], path: Path) -> None:
    notes = models[0].notes
    quoted = sorted({note for errors in models for note, _ in errors.evidence})
    script = Path(__file__).with_suffix(".js").read_text(encoding="utf-8")
    context = {
        "name": notes.name,
        "sensitivity": notes.sensitivity,
        "links": links,
        "data": {
            "models": list(map(_model, models)),
            "meanings": {kind: KIND_MEANINGS[kind] for kind in KINDS},
            "ids": notes.ids,
            "texts": dict(zip(map(str, quoted), notes.texts(quoted), strict=True)),
        },
        "script": script,
        "script_hash": script_hash(script),
    }
    path.write_text(render("error_page.html", context), encoding="utf-8")


def write_empty_error_page(links: Mapping[str, str], path: Path) -> None:
    """So that a report's link to it leads somewhere before `icdlab evaluate` has run."""
    with atomic(path) as scratch:
        scratch.write_text(render("error_page.empty.html", {"links": links}), encoding="utf-8")


def _model(errors: ExplainedErrors) -> dict[str, Any]:
    def example(mistake: Mistake) -> dict[str, Any]:
        spans = errors.evidence.get((mistake.note, mistake.code))
        evidence = None if spans is None else [[span.start, span.end, span.assertion] for span in spans]
        return vars(mistake) | {"probability": round(mistake.probability, 3), "evidence": evidence}

    codes = [
        vars(row)
        | {"title": errors.title(row.code), "kinds": list(row.kinds.items()), "examples": [*map(example, row.examples)]}
        for row in errors.analysis.by_code
    ]
    disagreements = list(map(example, errors.analysis.disagreements))
    return {"name": errors.name, "threshold": errors.analysis.threshold, "codes": codes, "disagreements": disagreements}


def write_predictions(models: Sequence[ExplainedErrors], path: Path) -> None:
    """Every code that is assigned or gold, whether or not it is scored. A note with neither keeps a row."""

    def rows(model: ExplainedErrors) -> Iterator[tuple[Any, ...]]:
        for note, decisions in zip(model.notes.ids, model.analysis.decisions, strict=True):
            if not decisions:
                yield model.name, note, "", "", "", ""
            for own in decisions:
                yield model.name, note, own.code, round(own.probability, 6), own.assigned, own.gold

    with path.open("w", newline="", encoding="utf-8") as file:
        write_csv(file, PREDICTION_COLUMNS, (row for model in models for row in rows(model)))
