"""What running trials report, kept on disk until MLflow has it. A slow or stopped tracker thus costs them nothing."""

import os
import time
from dataclasses import dataclass
from pathlib import Path

from icdlab.files.records import Number, Record
from icdlab.tracking.descriptions import Metrics, RunDescription
from icdlab.tracking.writers import process_name


class Line(Record):
    """The first of a file has the description, and the last says that the run has ended."""

    time: float
    description: RunDescription | None = None
    metrics: dict[str, Number] = {}
    step: int = 0
    ended: bool = False
    error: str | None = None


@dataclass(frozen=True)
class Journal:
    """A file for each run and process that writes it."""

    folder: Path

    def begin(self, description: RunDescription) -> None:
        self._append(description.key, Line(time=time.time(), description=description))

    def log(self, key: str, metrics: Metrics, step: int) -> None:
        self._append(key, Line(time=time.time(), metrics=dict(metrics), step=step))

    def end(self, key: str, error: str | None) -> None:
        self._append(key, Line(time=time.time(), ended=True, error=error))

    def _append(self, key: str, line: Line) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        with (self.folder / f"{process_name(os.getpid())}.{key}.jsonl").open("a", encoding="utf-8") as file:
            file.write(line.model_dump_json(exclude_defaults=True) + "\n")


def read_lines(file: Path) -> list[Line]:
    """Without a last one that is still being written, or that a kill cut off."""
    return [Line.model_validate_json(line) for line in file.read_bytes().split(b"\n")[:-1]]
