"""The page that goes from a weak code to its notes. It quotes them, so it is kept apart from the report."""

import base64
import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from icdlab.audit.errors import Errors
from icdlab.evaluation.mistakes import Mistake
from icdlab.report.rendering import render

HERE = Path(__file__).parent


def write_error_page(models: Sequence[Errors], path: Path) -> None:
    notes = models[0].tested.notes
    quoted = sorted({note for errors in models for note, _ in errors.evidence})
    script = (HERE / "error_page.js").read_text(encoding="utf-8")
    context = {
        "name": notes.name,
        "sensitivity": notes.sensitivity,
        "data": {
            "models": list(map(_model, models)),
            "ids": notes.ids,
            "texts": dict(zip(map(str, quoted), notes.texts(quoted), strict=True)),
        },
        "script": script,
        "script_hash": base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    }
    path.write_text(render("error_page.html", context, HERE), encoding="utf-8")


def _model(errors: Errors) -> dict[str, Any]:
    codes = [
        vars(row)
        | {
            "title": errors.tested.coder.title(row.code),
            "examples": [_example(own, errors) for own in errors.examples[row.code]],
        }
        for row in errors.by_code
    ]
    disagreements = [_example(own, errors) for own in errors.disagreements]
    return {"name": errors.tested.name, "codes": codes, "disagreements": disagreements}


def _example(mistake: Mistake, errors: Errors) -> dict[str, Any]:
    shown = {"note": mistake.note, "code": mistake.code, "side": mistake.side, "p": round(mistake.probability, 3)}
    if (spans := errors.evidence.get((mistake.note, mistake.code))) is None:
        return shown
    evidence = [[span.start, span.end, span.assertion] for span in spans]
    return shown | {"kind": errors.kind(mistake), "instead": mistake.instead[:5], "evidence": evidence}
