"""`icdlab review`."""

from pathlib import Path

from icdlab.coder import Coder
from icdlab.commands.output import counted
from icdlab.errors import IcdlabError
from icdlab.evaluation.operating import CONFIDENCE
from icdlab.files.notes import read_notes
from icdlab.serving.journal import ReviewJournal
from icdlab.serving.queue import Queue
from icdlab.terminal import say, warn
from icdlab.workspace.columns import columns_here

ORDERS = ("given", "doubtful")


def open_queue(notes: Path, coder: Coder, out: Path, order: str, hide_cleared: float | None, blind: float) -> Queue:
    if order not in ORDERS:
        raise IcdlabError(f"--order is {' or '.join(ORDERS)}")
    if out.resolve() == notes.resolve():
        raise IcdlabError("--out would write to the notes; choose another name")
    if hide_cleared and coder.reliance.notes.threshold_for(hide_cleared) is None:
        raise IcdlabError(
            f"validation does not prove, with {CONFIDENCE:.0%} confidence, that {coder.name} gets any notes wholly "
            f"right at a rate of {hide_cleared:g}; the report's section In use shows what it does prove"
        )
    queue = Queue(read_notes(notes, columns_here(), warn), ReviewJournal(out), blind)
    if order == "doubtful" or hide_cleared:
        for _ in counted(queue.arrange(coder, order == "doubtful", hide_cleared), True, int):
            pass
    listed = queue.listed()
    say(f"{len(listed):,} notes, of which {sum(done for _, done in listed):,} are finished. Decisions go to {out}.")
    if hide_cleared:
        say(f"{queue.cleared:,} more are cleared and hidden. `icdlab predict` gives their codes.")
    return queue
