"""Where a command's results go."""

import json
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

from icdlab.errors import IcdlabError
from icdlab.files.atomic import atomic, open_private

TERMINAL_SECONDS, LOG_SECONDS = 0.5, 30


def check_out(out: Path, source: Path, suffixes: tuple[str, ...]) -> None:
    if out.suffix.lower() not in suffixes:
        raise IcdlabError(f"--out must end in {' or '.join(suffixes)}")
    if out.resolve() == source.resolve():
        raise IcdlabError("--out would overwrite the notes; choose another name")


@contextmanager
def destination(out: Path | None, source: Path, suffixes: tuple[str, ...]) -> Iterator[TextIO]:
    """A file that appears when it is complete, or standard output."""
    if out is None:
        yield sys.stdout
        return
    check_out(out, source, suffixes)
    with atomic(out) as scratch, open_private(scratch, "w", encoding="utf-8", newline="") as file:
        yield file


def write_lines(file: TextIO, records: Iterable[dict[str, Any]]) -> None:
    for record in records:
        file.write(json.dumps(record) + "\n")


def counted[T](
    items: Iterable[T], shown: bool, size: Callable[[T], int] = lambda item: 1, done: int = 0
) -> Iterator[T]:
    """With a count of notes on standard error: a running one in a terminal, and now and then in a log."""
    in_terminal, started, before = sys.stderr.isatty(), time.monotonic(), done
    pause = TERMINAL_SECONDS if in_terminal else LOG_SECONDS
    due = started + pause
    for item in items:
        yield item
        done += size(item)
        if shown and (now := time.monotonic()) > due:
            due = now + pause
            line = f"{done:,} notes, {(done - before) / (now - started):,.0f} a second"
            print(
                f"\r{line}\x1b[K" if in_terminal else line, end="" if in_terminal else "\n", file=sys.stderr, flush=True
            )
    if shown and in_terminal:
        print("\r\x1b[K", end="", file=sys.stderr)
