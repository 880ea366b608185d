"""An audit's predictions, by note and code."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from icdlab.audit.measuring import Tested
from icdlab.evaluation.scores import ABSENT
from icdlab.files.spreadsheets import write_csv

COLUMNS = ("model", "id", "code", "probability", "assigned", "gold")


def write_predictions(models: Sequence[Tested], path: Path) -> None:
    """Every code that is assigned or gold. A note with neither keeps a row."""
    with path.open("w", newline="", encoding="utf-8") as file:
        write_csv(file, COLUMNS, (row for tested in models for row in _rows(tested)))


def _rows(tested: Tested) -> Iterator[tuple[Any, ...]]:
    for note, gold, scores in zip(tested.notes.ids, tested.scorer.gold, tested.scorer.scores, strict=True):
        assigned = scores > tested.coder.threshold
        columns = np.flatnonzero(assigned | gold)
        if not len(columns):
            yield tested.name, note, "", "", "", ""
        for column in columns[np.argsort(-scores[columns], kind="stable")]:
            probability = 0 if scores[column] == ABSENT else round(float(scores[column]), 6)
            yield tested.name, note, tested.scored.codes[column], probability, assigned[column], gold[column]
