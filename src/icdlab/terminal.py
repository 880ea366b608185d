"""Printing for people. Whatever is printed is text: never Rich's markup, never a control sequence."""

import re
from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console
from rich.table import Table

CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
console = Console(markup=False, emoji=False, highlight=False, soft_wrap=True)


def printable(text: str) -> str:
    """As long as `text`, so that offsets hold."""
    return CONTROL.sub(" ", text)


def say(text: str = "", style: str | None = None) -> None:
    console.print(printable(text), style=style)


def warn(text: str) -> None:
    """On standard error, so that it never mixes with results."""
    Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True).print(
        printable(text), style="yellow"
    )


def show_table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]], text_columns: int = 1) -> None:
    table = Table(title=printable(title), title_justify="left", title_style="bold", box=box.SIMPLE_HEAD, pad_edge=False)
    for place, name in enumerate(header):
        table.add_column(printable(name), justify="left" if place < text_columns else "right", overflow="fold")
    for row in rows:
        table.add_row(*(printable(str(cell)) for cell in row))
    Console(markup=False, emoji=False, highlight=False, width=None if console.is_terminal else 160).print(table)
