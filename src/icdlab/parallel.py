"""Spreading work over the processor's cores."""

import multiprocessing
import os
import pickle
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from itertools import chain
from typing import Any

ALONE_SECONDS = 2.0  # about what it takes to start the other processes
ONE_THREAD = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "RAYON_NUM_THREADS")
_work: Callable[[Any], Any]  # of a worker process


def all_cores() -> int:
    return os.process_cpu_count() or 1


def spread[T, R](
    work: Callable[[T], R], items: Iterable[T], cores: int, alone_seconds: float = ALONE_SECONDS
) -> Iterator[R]:
    """`map`, in order and with little read ahead. Work that proves brief never leaves this process.

    `work` is pickled once for each process.
    """
    items, spent = iter(items), 0.0
    for item in items:
        if cores > 1 and spent >= alone_seconds:
            yield from _in_processes(work, chain([item], items), cores)
            return
        started = time.monotonic()
        result = work(item)
        spent += time.monotonic() - started
        yield result


def _in_processes[T, R](work: Callable[[T], R], items: Iterator[T], cores: int) -> Iterator[R]:
    pool = ProcessPoolExecutor(cores, multiprocessing.get_context("spawn"), _start_worker, (pickle.dumps(work),))
    waiting: deque[Future[R]] = deque()
    try:
        for item in items:
            waiting.append(pool.submit(_run, item))
            if len(waiting) > 2 * cores:
                yield waiting.popleft().result()
        yield from (future.result() for future in waiting)
    finally:
        pool.shutdown(cancel_futures=True)


def _start_worker(pickled_work: bytes) -> None:
    """The work is unpickled last, since libraries read their number of threads as they are imported."""
    global _work
    os.environ.update(dict.fromkeys(ONE_THREAD, "1"))
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent ends the pool
    threading.Thread(target=_end_with_parent, daemon=True).start()
    _work = pickle.loads(pickled_work)


def _end_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)


def _run(item: Any) -> Any:
    return _work(item)
