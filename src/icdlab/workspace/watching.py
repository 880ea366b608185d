"""What happens when the DVC that started a stage is killed: the stage ends too, and `dvc.lock` is mended."""

import fcntl
import os
import re
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

import psutil
import yaml

from icdlab.files.atomic import atomic

GRACE_SECONDS = 10
LOCK = Path("dvc.lock")


def watch_dvc() -> None:
    if "DVC_STAGE" not in os.environ:
        return
    # DVC runs stages through a shell, which may or may not have replaced itself with this process.
    watched = psutil.Process().parents()[:2]
    if watched and not watched[0].name().endswith("sh"):
        del watched[1:]
    if not watched or os.getpgid(watched[-1].pid) != os.getpgrp():
        sys.exit("DVC ended before this stage began.")  # and another process has adopted it
    threading.Thread(target=_end_after, args=(watched,), daemon=True).start()
    # DVC rewrites its lock between stages, in place. Only a process in a session of its own outlives a kill there.
    silent = subprocess.DEVNULL
    command = [sys.executable, "-P", "-m", __name__, str(watched[-1].pid)]
    subprocess.Popen(command, stdin=silent, stdout=silent, stderr=silent, start_new_session=True)


def mend(lock: Path) -> None:
    """Drop the stage at which the file is cut off. DVC restores the missing ones from its cache, or runs them."""
    text = lock.read_text(encoding="utf-8", errors="replace")
    if _is_sound(text) or "\n<<<<<<<" in text:  # a merge conflict is the user's to settle
        return
    starts = [match.start() for match in re.finditer(r"^  \S", text, re.MULTILINE)]
    with atomic(lock) as scratch:
        scratch.write_text(text[: starts[-1]] if starts[1:] else "schema: '2.0'\nstages: {}\n", encoding="utf-8")


def _is_sound(text: str) -> bool:
    """Whether DVC will load it. A cut at the end of a line leaves valid YAML, whose last key may have no value."""
    try:
        stages = yaml.load(text, yaml.CSafeLoader)["stages"]
        return text.endswith("\n") and not re.search(r":\s*\Z", text) and isinstance(stages, dict)
    except (yaml.YAMLError, KeyError, TypeError):
        return False


def _wait_for_any(processes: list[psutil.Process]) -> None:
    with suppress(psutil.NoSuchProcess):
        while all(process.is_running() and process.status() != psutil.STATUS_ZOMBIE for process in processes):
            time.sleep(0.1)


def _end_after(processes: list[psutil.Process]) -> None:
    """Instead of training on unseen."""
    _wait_for_any(processes)
    os.kill(os.getpid(), signal.SIGINT)
    time.sleep(GRACE_SECONDS)
    os._exit(1)


if __name__ == "__main__":
    fcntl.flock(os.open(".", os.O_RDONLY), fcntl.LOCK_EX | fcntl.LOCK_NB)  # fails if an earlier stage's is waiting
    with suppress(psutil.NoSuchProcess):
        _wait_for_any([psutil.Process(int(sys.argv[1]))])
    mend(LOCK)
