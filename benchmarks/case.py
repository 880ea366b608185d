"""A case times icdlab and its baseline in turn, each in a process of its own, and checks that they agree."""

import multiprocessing
import resource
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Side = Callable[[Path, int], tuple[float, Any]]  # from the inputs' folder and the seed, to seconds and a result


@dataclass(frozen=True)
class Case:
    prepare: Callable[[Path, int], Any]
    ours: Side
    baseline: Side
    agree: Callable[[Any, Any], bool]

    def run(self, name: str, seed: int) -> dict[str, Any]:
        with tempfile.TemporaryDirectory() as folder:
            apart(self.prepare, Path(folder), seed)
            (seconds, result), peak = apart(self.ours, Path(folder), seed)
            (their_seconds, their_result), their_peak = apart(self.baseline, Path(folder), seed)
        if not self.agree(result, their_result):
            raise SystemExit(f"{name}: icdlab and the baseline disagree, with seed {seed}")
        times = {"seconds": round(seconds, 2), "baseline_seconds": round(their_seconds, 2)}
        return {
            "case": name,
            "ratio": round(their_seconds / seconds, 2),
            **times,
            "peak_mb": peak,
            "baseline_peak_mb": their_peak,
            "seed": seed,
        }


def timed(work: Callable[[], Any]) -> tuple[float, Any]:
    started = time.perf_counter()
    result = work()
    return time.perf_counter() - started, result


def apart(work: Callable[[Path, int], Any], folder: Path, seed: int) -> tuple[Any, int]:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_with_peak, work, folder, seed).result()


def _with_peak(work: Callable[[Path, int], Any], folder: Path, seed: int) -> tuple[Any, int]:
    return work(folder, seed), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
