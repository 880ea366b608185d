"""When the DVC that started a stage is killed, the stage ends too."""

import os
import signal
import sys
import threading
import time
from contextlib import suppress

import psutil

GRACE_SECONDS = 10


def watch_dvc() -> None:
    if "DVC_STAGE" not in os.environ:
        return
    watched = _callers()
    if not watched or os.getpgid(watched[-1].pid) != os.getpgrp():
        sys.exit("DVC ended before this stage began.")  # and another process has adopted it
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background job inherits it ignored
    threading.Thread(target=_end_after, args=(watched,), daemon=True).start()


def dvc_process() -> psutil.Process:
    return _callers()[-1]


def _callers() -> list[psutil.Process]:
    """DVC runs stages through a shell, which may or may not have replaced itself with this process."""
    parents = psutil.Process().parents()[:2]
    return parents if parents and parents[0].name().endswith("sh") else parents[:1]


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
