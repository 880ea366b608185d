"""Where a command's results go."""

import json
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO, TypeVar

from rich.console import Console
from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

from icdlab.errors import IcdlabError
from icdlab.files.atomic import atomic

T = TypeVar("T")


@contextmanager
def destination(out: Path | None, source: Path, suffixes: tuple[str, ...]) -> Iterator[TextIO]:
    """A file that appears when it is complete, or standard output."""
    if out is None:
        yield sys.stdout
        return
    if out.suffix.lower() not in suffixes:
        raise IcdlabError(f"--out must end in {' or '.join(suffixes)}")
    if out.resolve() == source.resolve():
        raise IcdlabError("--out would overwrite the notes; choose another name")
    with atomic(out) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        yield file


def write_lines(file: TextIO, records: Iterable[dict[str, Any]]) -> None:
    for record in records:
        file.write(json.dumps(record) + "\n")


def counted(items: Iterable[T], shown: bool) -> Iterator[T]:
    """With a running count on standard error, if that is a terminal."""
    console = Console(stderr=True)
    columns = (SpinnerColumn(), TextColumn("{task.completed:,} notes"), TimeElapsedColumn())
    with Progress(
        *columns, console=console, transient=True, redirect_stdout=False, disable=not (shown and console.is_terminal)
    ) as progress:
        yield from progress.track(items)
