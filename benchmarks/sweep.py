"""What Ray Tune costs: twenty trials through the train stage, against a bare pool of processes."""

import os
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

from benchmarks.case import Case, timed
from benchmarks.inputs import make_cohort, training_data
from icdlab.cluster.resources import ResourceSettings
from icdlab.cluster.sweep import Jobs, Sweep
from icdlab.data.corpus import Corpus
from icdlab.features.spec import FeatureInputs
from icdlab.trials.plan import SweepSettings, plan
from icdlab.trials.running import run_trial
from icdlab.trials.store import Store

TRIALS = 20
CAML = {"words": {"epochs": 1, "skip_gram": False}, "training": {"epochs": 2, "patience": None}}
[VARIANT] = plan(SweepSettings(run=("caml",), seeds=TRIALS), {"caml": CAML}, {}, read_code=None)


def prepare(folder: Path, seed: int) -> None:
    make_cohort(folder, seed, 400)
    training_data(folder, VARIANT.recipe)


def jobs(folder: Path, store: Path) -> Jobs:
    return Jobs(FeatureInputs(Corpus(folder / "cohort")), folder / "concepts", folder / "features", Store(store))


def results(store: Path) -> list[bytes]:
    return sorted(path.read_bytes() for path in store.glob("trials/*/test.safetensors"))


def with_tune(folder: Path, seed: int) -> tuple[float, list[bytes]]:
    def run() -> None:
        with Sweep([VARIANT], ResourceSettings(cpus=1, store=folder / "tune"), lambda line: None) as sweep:
            sweep.run(jobs(folder, folder / "tune"), folder / "out")

    return timed(run)[0], results(folder / "tune")


def bare_trial(folder: Path, seed: int) -> None:
    import torch

    torch.set_num_threads(1)
    run_trial(jobs(folder, folder / "bare").of(VARIANT, seed), Store(folder / "bare"), lambda point: None)


def bare(folder: Path, seed: int) -> tuple[float, list[bytes]]:
    with ProcessPoolExecutor(os.cpu_count(), get_context("spawn")) as pool:
        return timed(lambda: list(pool.map(partial(bare_trial, folder), range(TRIALS))))[0], results(folder / "bare")


CASES = {"sweep": Case(prepare, with_tune, bare, lambda ours, theirs: len(ours) == TRIALS and ours == theirs)}
