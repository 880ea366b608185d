"""Running one trial: fit a model with one seed, tune its threshold, and save it with its predictions."""

import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from filelock import FileLock

from icdlab.evaluation.reliance import Reliance
from icdlab.evaluation.scoring import measure, split_scorer
from icdlab.evaluation.thresholds import tune_threshold
from icdlab.evaluation.trials import MODEL, TRIAL_RECORD, TrialRecord
from icdlab.explain.choosing import choose_method
from icdlab.explain.evaluated_model import EvaluatedModel
from icdlab.files.atomic import atomic_folder, remove
from icdlab.files.hashing import versions
from icdlab.models.manifest import Manifest, model_name
from icdlab.models.saved import SavedModel
from icdlab.models.starting import overlap_with_start, started_from
from icdlab.training.device import device_name
from icdlab.training.session import Session
from icdlab.trials.cost import measure_cost
from icdlab.trials.job import Job, predict_split
from icdlab.trials.key import KEY_RECORD
from icdlab.trials.provenance import PROVENANCE_RECORD
from icdlab.trials.store import Store

CHECKPOINT = "checkpoint.pt"
LIBRARIES = ("torch", "transformers", "tokenizers", "numpy", "scipy", "scikit-learn", "pystemmer")
ENOUGH_TO_TUNE = 100  # validation notes, for a model that has a threshold of its own
LENGTH_SAMPLE = 1000  # validation notes, for the share that is cut short


def run_trial(
    job: Job,
    store: Store,
    on_epoch: Callable[[dict[str, float]], None],
    on_checkpoint: Callable[[], None] = lambda: None,
) -> TrialRecord:
    """Leave the finished trial in the store. Another run of the same trial is waited for."""
    finished, running = store.trial(job.key), store.running(job.key)
    running.mkdir(parents=True, exist_ok=True)
    with FileLock(running.with_suffix(".lock")):
        if not finished.exists():
            for leftover in running.glob(".partial-*"):  # the lock is ours, whichever host left these
                remove(leftover)
            checkpoint, cores = running / CHECKPOINT, torch.get_num_threads()
            session = Session(job.seed, checkpoint, store.checkpoint_seconds, on_epoch, on_checkpoint, cores)
            with atomic_folder(running / "result") as out:
                _train(job, session, out)
            finished.parent.mkdir(exist_ok=True)
            (running / "result").rename(finished)
        remove(running)
    return TrialRecord.read(finished / TRIAL_RECORD)


def _train(job: Job, session: Session, out: Path) -> None:
    corpus, variant = job.data.corpus, job.variant
    resumed = bool(session.checkpoint and session.checkpoint.exists())
    overlap, started = overlap_with_start(job.data), time.time()
    with measure_cost() as cost:
        model, val = job.fit(session)
        test = predict_split(model, corpus, "test")
    scorer = split_scorer(corpus, "val", val)
    threshold = tune_threshold(scorer.gold, scorer.scores, model.least_threshold)
    if model.usual_threshold and len(scorer.gold) < ENOUGH_TO_TUNE:
        threshold = model.usual_threshold
    reliance = Reliance.fit(scorer, corpus.patients[corpus.rows("val")], threshold, model.least_threshold)
    texts = list(corpus.texts(corpus.rows("val")))
    manifest = Manifest.of(
        corpus.record,
        name=model_name(variant.name, job.key),
        model=variant.model,
        settings=variant.settings,
        threshold=threshold,
        reliance=reliance,
        unchecked_overlap=overlap.unchecked,
        evidence_method=choose_method(EvaluatedModel(corpus, texts, model, val, threshold, seed=0, split="val")),
    )
    SavedModel(manifest, model, variant.own_code).save(out / MODEL)
    overlap.seen.save(out / MODEL)
    val.save(out, "val")
    test.save(out, "test")
    job.declared.write(out / KEY_RECORD)
    if job.provenance:
        job.provenance.write(out / PROVENANCE_RECORD)
    TrialRecord(
        **corpus.record.task.as_json(),
        settings=variant.settings,
        threshold=threshold,
        validation={metric: values[0] for metric, values in measure(scorer, scorer.ones, threshold).items()},
        curve=list(model.curve),
        still_improving=model.still_improving,
        truncated_share=float(np.mean([model.characters_read(text) < len(text) for text in texts[:LENGTH_SAMPLE]])),
        computation=model.computation,
        device=device_name(),
        resumed=resumed,
        seconds=cost.seconds,
        peak_memory_mb=cost.peak_memory_mb,
        peak_gpu_memory_mb=cost.peak_gpu_memory_mb,
        started=started,
        cores=session.cores,
        reliance=reliance,
        started_from=started_from(job.data),
        unchecked_overlap=overlap.unchecked,
        libraries=versions(*LIBRARIES),
    ).write(out / TRIAL_RECORD)
