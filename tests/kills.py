"""Kill `dvc repro` at seeded random moments, and check that it ends as an unbroken run does.

    python tests/kills.py [KILLS] [SEED]

It takes several minutes, so it is no part of `make test`.
"""

import os
import signal
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from random import Random

from building import TOYS
from pipelines import CHEAP, init, write_table
from processes import marked_processes, run, started, wait_for

from icdlab.workspace.layout import Workspace
from icdlab.workspace.lock import read_lock

SETTINGS = CHEAP | {
    "models.caml": TOYS["caml"],
    "models.caml.training.epochs": 30,
    "sweep.seeds": 2,
    "resources": {"cpus": 1, "checkpoint_seconds": 0.3},
}
KILLS = {
    "SIGKILL to all": lambda pid: os.killpg(pid, signal.SIGKILL),
    "SIGKILL to dvc": lambda pid: os.kill(pid, signal.SIGKILL),
    "Ctrl-C": lambda pid: os.killpg(pid, signal.SIGINT),
}


def new_workspace(top, name):
    return init(top / name, top / "notes.csv", "tfidf,caml", SETTINGS)


def outcome(workspace):
    """Finish the run, and return all that must not depend on how it went."""
    run(workspace, "dvc", "repro")
    database = sqlite3.connect(workspace / "mlflow.db")
    return {
        "predictions": [path.read_bytes() for path in sorted(workspace.glob("results/trials/*/*/test.safetensors"))],
        "evaluation": (workspace / "results/evaluation.json").read_text(),
        "runs": sorted(database.execute("select name, status from runs where lifecycle_stage = 'active'")),
        "running": database.execute("select count(*) from runs where status = 'RUNNING'").fetchone(),
        "versions": database.execute("select count(*) from model_versions").fetchone(),
        "leftovers": [path.name for pattern in (".partial-*", "checkpoint.pt") for path in workspace.rglob(pattern)],
    }


def kill_once(workspace, random, longest):
    """False if the run ended by itself first."""
    name, delay, log = random.choice(list(KILLS)), random.uniform(0.3, longest), workspace.with_suffix(".log")
    with log.open("w") as file, started(workspace, "dvc", "repro", log=file, ICDLAB_TEST=str(workspace)) as process:
        with suppress(subprocess.TimeoutExpired):
            assert process.wait(delay) == 0, log.read_text()
            return False
        KILLS[name](process.pid)
        with suppress(subprocess.TimeoutExpired):
            process.wait(15)
        if process.poll() is None and name == "Ctrl-C":  # DVC ignores one that comes just as a stage ends
            name = "Ctrl-C, twice,"
            os.killpg(process.pid, signal.SIGINT)
        wait_for(lambda: not marked_processes("ICDLAB_TEST", str(workspace)), 30)
    if read_lock(Workspace(workspace)) is None:  # as `icdlab status` says
        (workspace / "dvc.lock").unlink()
    stages = [line for line in log.read_text().splitlines() if line.startswith("Running stage")]
    print(f"{name} after {delay:.1f} s, at {stages[-1] if stages else 'the start'}", flush=True)
    return True


def main(kills=20, seed=0):
    random = Random(seed)
    with tempfile.TemporaryDirectory() as scratch:
        top = Path(scratch)
        write_table(top / "notes.csv")
        expected, left = outcome(new_workspace(top, "unbroken")), kills
        while left:
            workspace = new_workspace(top, f"from-{left}")
            while left and kill_once(workspace, random, random.choice([6, 12, 24])):
                left -= 1
            found = outcome(workspace)
            assert found == expected, {key: found[key] for key in found if found[key] != expected[key]}
    print(f"{kills} kills: every run ended with the unbroken run's results.")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
