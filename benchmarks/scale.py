"""The whole pipeline at the size of MIMIC: `python -m benchmarks.scale FOLDER [NOTES] [CODES]`. It takes many minutes.

It prints each stage's time and the peak memory of all its processes, and then what the workspace takes on disk.
"""

import json
import os
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

import psutil

from benchmarks.inputs import notes
from icdlab.files.spreadsheets import write_csv

PATH = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
SETTINGS = ("cohort.labels.min_count=1", "validation.min_train_positives=0")


class Meter(threading.Thread):
    """Of a process and its children, with shared pages counted once."""

    def __init__(self, process: subprocess.Popen) -> None:
        super().__init__(daemon=True)
        self.process, self.started, self.peak = process, time.monotonic(), 0

    def run(self) -> None:
        while self.process.poll() is None:
            with suppress(psutil.Error):
                family = psutil.Process(self.process.pid).children(recursive=True)
                memory = (member.memory_info() for member in [psutil.Process(self.process.pid), *family])
                self.peak = max(self.peak, sum(own.rss - own.shared for own in memory))
            time.sleep(0.5)

    def report(self, step: str) -> None:
        figures = {"seconds": round(time.monotonic() - self.started, 1), "peak_mb": self.peak // 2**20}
        print(json.dumps({"step": step} | figures), flush=True)
        self.started, self.peak = time.monotonic(), 0


def measure(step: str, folder: Path, *command: str) -> None:
    """DVC's stages are reported one by one, each with the time that DVC takes to store its outputs."""
    process = subprocess.Popen(command, cwd=folder, env=os.environ | PATH, stdout=subprocess.PIPE, text=True)
    meter = Meter(process)
    meter.start()
    for line in process.stdout:
        if line.startswith("Running stage"):
            meter.report(step)
            step = line.split("'")[1]
    if process.wait():
        sys.exit(f"{step} failed")
    meter.report(step)


def megabytes(folder: Path) -> int:
    """Hard links count once, and links to the raw file not at all."""
    return sum({own.st_ino: own.st_size for own in map(Path.lstat, folder.rglob("*"))}.values()) // 2**20


def main(top: Path, count: int = 114_000, codes: int = 50) -> None:
    workspace, table = top / "workspace", top / "notes.csv"
    if not table.exists():
        top.mkdir(parents=True, exist_ok=True)
        with table.open("w", newline="") as file:
            rows = ((place, place, text, ";".join(own)) for place, (text, own) in enumerate(notes(0, count, codes)))
            write_csv(file, ("id", "patient_id", "text", "codes"), rows)
    if not workspace.exists():
        options = ["--preset=table", "--data=notes.csv", "--models=tfidf,ledger", *(f"--set={s}" for s in SETTINGS)]
        measure("init", top, "icdlab", "init", "workspace", *options)
    measure("dvc", workspace, "dvc", "repro")
    for trial in sorted(workspace.glob("results/trials/*/*/trial.json")):
        record = json.loads(trial.read_text())
        figures = {"seconds": round(record["seconds"]), "peak_mb": round(record["peak_memory_mb"])}
        print(json.dumps({"step": f"train: {trial.parts[-3]}"} | figures))
    print(json.dumps({"table_mb": table.stat().st_size // 2**20, "workspace_mb": megabytes(workspace)}))


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), *map(int, sys.argv[2:]))
