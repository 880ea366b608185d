"""What Ray Tune costs: twenty trials through the train stage, against a bare pool of processes."""

import os
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

from benchmarks.case import Case, timed
from benchmarks.inputs import make_cohort, training_data
from icdlab.experiments.plan import SweepSettings, plan
from icdlab.experiments.resources import ResourceSettings
from icdlab.experiments.store import Store
from icdlab.experiments.sweep import Inputs, Sweep
from icdlab.experiments.trial import Job, run_trial
from icdlab.files.atomic import write_json
from icdlab.files.hashing import hash_value
from icdlab.models.table import recipe

TRIALS = 20
CAML = {"words": {"epochs": 1, "skip_gram": False}, "training": {"epochs": 2, "patience": None}}
[VARIANT] = plan(SweepSettings(run=("caml",), seeds=TRIALS), {"caml": CAML}, {})


def prepare(folder: Path, seed: int) -> None:
    make_cohort(folder, seed, 400)
    tokens = training_data(folder, recipe("caml", CAML)).features["tokens"]
    write_json(folder / "features/index.json", {hash_value(VARIANT.features["tokens"]): tokens.name})


def results(store: Path) -> list[bytes]:
    return sorted(path.read_bytes() for path in store.glob("trials/*/test.safetensors"))


def with_tune(folder: Path, seed: int) -> tuple[float, list[bytes]]:
    def run() -> None:
        with Sweep([VARIANT], ResourceSettings(cpus=1, store=folder / "tune"), lambda line: None) as sweep:
            sweep.run(Inputs(folder / "cohort", folder / "concepts", folder / "features"), folder / "out")

    return timed(run)[0], results(folder / "tune")


def bare_trial(folder: Path, seed: int) -> None:
    import torch

    torch.set_num_threads(1)
    features = dict(training_data(folder, recipe("caml", CAML)).features)
    job = Job("caml", "caml", "caml", VARIANT.settings, seed, "", folder / "cohort", None, features)
    run_trial(job, Store(folder / "bare"), lambda point: None)


def bare(folder: Path, seed: int) -> tuple[float, list[bytes]]:
    with ProcessPoolExecutor(os.cpu_count(), get_context("spawn")) as pool:
        return timed(lambda: list(pool.map(partial(bare_trial, folder), range(TRIALS))))[0], results(folder / "bare")


CASES = {"sweep": Case(prepare, with_tune, bare, lambda ours, theirs: len(ours) == TRIALS and ours == theirs)}
