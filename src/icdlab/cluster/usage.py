"""What a worker tells the driver while its trial runs. Import this only inside `connect`."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import psutil
import torch
from ray import tune

SAMPLE_SECONDS = 5
MEGABYTE = 2**20


class Reporter:
    def __init__(self, training_notes: int) -> None:
        self.training_notes, self.last_epoch = training_notes, time.monotonic()
        self.process, self.lock, self.samples = psutil.Process(), threading.Lock(), 0
        self.process.cpu_percent()  # each call measures since the one before

    def report(self, result: dict[str, Any]) -> None:
        with self.lock:  # Tune takes one at a time
            tune.report(result)

    def epoch(self, point: dict[str, float], **more: float) -> None:
        """Its throughput counts the time of validation too."""
        began, self.last_epoch = self.last_epoch, time.monotonic()
        self.report(point | more | {"notes_per_second": self.training_notes / (self.last_epoch - began)})

    @contextmanager
    def sampling(self) -> Iterator[None]:
        """Report the use of the processor and the GPU throughout, and at least once."""
        done = threading.Event()

        def sample() -> None:
            while True:
                is_last = done.wait(SAMPLE_SECONDS)
                self.samples += 1
                self.report({"usage": self._usage(), "sample": self.samples})
                if is_last:
                    return

        thread = threading.Thread(target=sample, daemon=True)
        thread.start()
        try:
            yield
        finally:
            done.set()
            thread.join()

    def _usage(self) -> dict[str, float]:
        """Under MLflow's own names. All are this process's, but the GPU's utilisation, which is the card's."""
        usage = {"cpu_utilization_percentage": self.process.cpu_percent()}
        usage["system_memory_usage_megabytes"] = self.process.memory_info().rss / MEGABYTE
        if torch.cuda.is_initialized():
            usage["gpu_0_memory_usage_megabytes"] = torch.cuda.memory_reserved() / MEGABYTE
            with suppress(Exception):  # NVML is not everywhere, and has errors of its own
                usage["gpu_0_utilization_percentage"] = torch.cuda.utilization()
        return usage
