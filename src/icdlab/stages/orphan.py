"""A stage ends when the DVC that started it is killed, instead of training on unseen."""

import os
import signal
import threading
import time

import psutil

GRACE_SECONDS = 10


def end_with_dvc() -> None:
    if "DVC_STAGE" not in os.environ:
        return
    # DVC runs stages through a shell, which may or may not have replaced itself with this process.
    watched = psutil.Process().parents()[:2]
    if watched and not watched[0].name().endswith("sh"):
        del watched[1:]
    threading.Thread(target=_watch, args=(watched,), daemon=True).start()


def _watch(processes: list[psutil.Process]) -> None:
    try:
        while all(process.is_running() and process.status() != psutil.STATUS_ZOMBIE for process in processes):
            time.sleep(0.3)
    except psutil.NoSuchProcess:
        pass
    os.kill(os.getpid(), signal.SIGINT)
    time.sleep(GRACE_SECONDS)
    os._exit(1)
