"""Taking the journal to MLflow: live from a thread of the train stage, and otherwise with the next command."""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from icdlab.errors import describe
from icdlab.terminal import warn
from icdlab.tracking.journal import Line, read_lines
from icdlab.tracking.runs import Runs
from icdlab.tracking.tracker import Tracker
from icdlab.tracking.writers import left_behind, process_name

PAUSE_SECONDS, RETRY_SECONDS = 1, 30


def deliver_left_behind(runs: Runs) -> None:
    """What ended processes could not deliver. A run that they left running was killed."""
    for file in left_behind(runs.tracker.journal):
        if file.suffix == ".open":
            runs.close_if_running(file.name.split(".")[1])
        elif lines := read_lines(file):
            _deliver(runs, lines, 0, is_abandoned=True)
        file.unlink()


@contextmanager
def delivering(tracker: Tracker, first: Callable[[Any], None]) -> Iterator[None]:
    """Within this, what this process writes to the journal reaches MLflow in a second or so. `first` gets a client."""
    courier = _Courier(tracker, first)
    courier.start()
    try:
        yield
    finally:
        courier.done.set()
        courier.join(0 if courier.is_down else RETRY_SECONDS)


class _Courier(threading.Thread):
    def __init__(self, tracker: Tracker, first: Callable[[Any], None]) -> None:
        super().__init__(daemon=True)
        self.tracker, self.done, self.is_down = tracker, threading.Event(), False
        self.first: Callable[[Any], None] | None = first
        self.delivered: dict[Path, int] = {}  # lines

    def run(self) -> None:
        while True:
            is_last = self.done.wait(RETRY_SECONDS if self.is_down else PAUSE_SECONDS)
            try:
                self._round()
                self.is_down = False
            except Exception as error:  # whatever it is, the trials go on
                if not self.is_down:
                    warn(f"MLflow is not being told, and will be filled in later: {describe(error)}")
                self.is_down = True
            if is_last:
                return

    def _round(self) -> None:
        own = {
            file: read_lines(file) for file in sorted(self.tracker.journal.glob(f"{process_name(os.getpid())}.*.jsonl"))
        }
        news = {file: lines for file, lines in own.items() if len(lines) > self.delivered.get(file, 0)}
        if not news:
            return
        with self.tracker.open(create=True) as client:
            runs = Runs(client, self.tracker)
            if self.first:
                deliver_left_behind(runs)
                self.first(client)
                self.first = None
            for file, lines in news.items():
                _deliver(runs, lines, self.delivered.get(file, 0), is_abandoned=False)
                self.delivered[file] = len(lines)
                if lines[-1].ended:
                    file.unlink()
                    del self.delivered[file]


def _deliver(runs: Runs, lines: list[Line], start: int, is_abandoned: bool) -> None:
    """Delivering a line again changes nothing."""
    assert lines[0].description is not None
    run, last = runs.open(lines[0].description, lines[0].time), lines[-1]
    is_over = run.info.status == "FINISHED"  # another attempt has got there
    for line in lines[start:]:
        if line.metrics:
            runs.log_once(run, line.metrics, line.step, line.time)
    if last.ended and not (is_over and last.error):
        runs.close(run, last.error, last.time)
    elif not is_over:
        runs.client.update_run(run.info.run_id, "KILLED" if is_abandoned else "RUNNING")
