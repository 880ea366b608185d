"""What a trial costs in time and memory."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import psutil
import torch

from icdlab.training.device import best_device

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

    on_gpu = best_device().type == "cuda"
    if on_gpu:
        torch.cuda.reset_peak_memory_stats()
    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield cost
    finally:
        done.set()
        watcher.join()
    cost.seconds = time.monotonic() - started
    if on_gpu:
        cost.peak_gpu_memory_mb = torch.cuda.max_memory_allocated() / MEGABYTE
