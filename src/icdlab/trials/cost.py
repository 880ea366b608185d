"""What a trial costs in time and memory."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import psutil
import torch

MEGABYTE = 2**20


@dataclass
class Cost:
    seconds: float = 0.0
    peak_memory_mb: float = 0.0
    peak_gpu_memory_mb: float | None = None


@contextmanager
def measure_cost() -> Iterator[Cost]:
    """Memory is sampled, because the process's own peak may be that of an earlier trial."""
    cost, started, done = Cost(), time.monotonic(), threading.Event()

    def watch() -> None:
        while True:
            cost.peak_memory_mb = max(cost.peak_memory_mb, psutil.Process().memory_info().rss / MEGABYTE)
            if done.wait(0.1):
                return

    if torch.cuda.is_available():
        torch.cuda.reset_peak_memory_stats()
    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield cost
    finally:
        done.set()
        watcher.join()
    cost.seconds = time.monotonic() - started
    if torch.cuda.is_available():
        cost.peak_gpu_memory_mb = torch.cuda.max_memory_allocated() / MEGABYTE


def device_name() -> str:
    return torch.cuda.get_device_name() if torch.cuda.is_available() else f"{torch.get_num_threads()} CPU"
