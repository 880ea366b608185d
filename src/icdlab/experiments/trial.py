"""One trial: fit a model with one seed, tune its threshold, and save it with its predictions."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import psutil
import torch
from filelock import FileLock

from icdlab.data.corpus import TASK, Corpus
from icdlab.errors import IcdlabError
from icdlab.evaluation.scores import Scores
from icdlab.evaluation.scoring import measure, number, split_scorer
from icdlab.evaluation.thresholds import tune_threshold
from icdlab.experiments.store import Store
from icdlab.files.atomic import atomic_folder, remove, write_json
from icdlab.files.hashing import hash_modules, hash_value
from icdlab.models.base import Model, TrainingData
from icdlab.models.saved import Manifest, SavedModel
from icdlab.models.table import recipe
from icdlab.settings import merge
from icdlab.training.session import Session

CHECKPOINT = "checkpoint.pt"
FROM_COHORT = (*TASK, "titles", "system", "language", "sensitivity")


@dataclass(frozen=True)
class Job:
    """What a worker needs. Its folders are in the store, and each is named by the hash of its content."""

    name: str
    variant: str
    model: str
    settings: dict[str, Any]
    seed: int
    code: str
    corpus: Path
    concepts: Path | None
    features: dict[str, Path]

    @property
    def inputs(self) -> list[Path]:
        return [folder for folder in (self.corpus, self.concepts, *self.features.values()) if folder]

    @cached_property
    def key(self) -> str:
        facts = Corpus(self.corpus).facts
        task = [facts[name] for name in (*FROM_COHORT, "score_all_codes", "spans_hash")]
        inputs = [folder.name for folder in self.inputs if folder != self.corpus]
        return hash_value(self.model, self.settings, self.seed, self.code, task, inputs, hash_modules(__name__))

    def changed(self, changes: dict[str, Any]) -> "Job":
        return replace(self, settings=merge(self.settings, changes))

    def fit(self, session: Session) -> tuple[Model, Scores]:
        """The model and its validation scores."""
        corpus = Corpus(self.corpus)
        data = TrainingData(corpus, self.features, self.concepts or Path())
        model = recipe(self.model, self.settings).fit(data, session)
        return model, model.out_of_fold or _predict(model, corpus, "val")


def run_trial(
    job: Job,
    store: Store,
    on_epoch: Callable[[dict[str, float]], None],
    on_checkpoint: Callable[[], None] = lambda: None,
) -> None:
    """Leave the finished trial in the store. Another run of the same trial is waited for."""
    key = job.key
    running = store.running(key)
    running.mkdir(parents=True, exist_ok=True)
    with FileLock(running.with_suffix(".lock")):
        if not store.trial(key).exists():
            for leftover in running.glob(".partial-*"):  # the lock is ours, whichever host left these
                remove(leftover)
            with atomic_folder(running / "result") as out:
                _train(
                    job, Session(job.seed, running / CHECKPOINT, store.checkpoint_seconds, on_epoch, on_checkpoint), out
                )
            store.trial(key).parent.mkdir(exist_ok=True)
            (running / "result").rename(store.trial(key))
        remove(running)


def _train(job: Job, session: Session, out: Path) -> None:
    corpus = Corpus(job.corpus)
    resumed = bool(session.checkpoint and session.checkpoint.exists())
    with _cost() as cost:
        model, val = job.fit(session)
        test = _predict(model, corpus, "test")
    scorer = split_scorer(corpus, "val", val)
    threshold = tune_threshold(scorer.gold, scorer.scores)
    facts = {name: corpus.facts[name] for name in FROM_COHORT}
    SavedModel(Manifest(model=job.model, settings=job.settings, threshold=threshold, **facts), model).save(
        out / "model"
    )
    val.save(out, "val")
    test.save(out, "test")
    sample = list(corpus.texts(corpus.rows("val")[:1000]))
    record = {
        "settings": job.settings,
        "threshold": threshold,
        "validation": {name: number(value[0]) for name, value in measure(scorer, scorer.ones, threshold).items()},
        "curve": list(model.curve),
        "truncated_share": float(np.mean([model.characters_read(text) < len(text) for text in sample])),
        "computation": model.computation,
        "resumed": resumed,  # if so, `seconds` counts the last stretch only
        "device": torch.cuda.get_device_name() if torch.cuda.is_available() else f"{torch.get_num_threads()} CPU",
    }
    write_json(out / "trial.json", record | cost | {name: facts[name] for name in TASK})


def _predict(model: Model, corpus: Corpus, split: str) -> Scores:
    rows = corpus.rows(split)
    scores = Scores.stack(
        [model.predict(list(corpus.texts(part))) for part in np.split(rows, range(4096, len(rows), 4096))]
    )
    if not np.isfinite(scores.matrix).all():
        raise IcdlabError("training diverged: some probabilities are not finite")
    return scores


@contextmanager
def _cost() -> Iterator[dict[str, float]]:
    """Memory is sampled, because the process's own peak may be that of an earlier trial."""
    cost, started, done = {"peak_memory_mb": 0.0}, time.monotonic(), threading.Event()

    def watch() -> None:
        while True:
            cost["peak_memory_mb"] = max(cost["peak_memory_mb"], psutil.Process().memory_info().rss / 2**20)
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
    cost["seconds"] = time.monotonic() - started
    if torch.cuda.is_available():
        cost["peak_gpu_memory_mb"] = torch.cuda.max_memory_allocated() / 2**20
