"""Training what the store lacks, and linking the planned trials into the pipeline's output."""

import socket
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from icdlab.cluster.connection import connect
from icdlab.cluster.resources import ResourceSettings
from icdlab.cluster.staging import SharedStaging, Staging
from icdlab.cluster.storage import STORAGE_FAILED, Storage
from icdlab.concepts.annotation import CONCEPT_RECORD, ConceptRecord
from icdlab.errors import DISK_FULL, IcdlabError
from icdlab.evaluation.trials import INDEX, MODEL, SWEEP_NAME, Trial, best_trials
from icdlab.features.spec import FeatureInputs
from icdlab.files.atomic import build_once, discard, link_tree, remove
from icdlab.files.hashing import hash_folder, hash_value
from icdlab.files.records import write_list
from icdlab.tracking.trial_runs import SweepLog
from icdlab.trials.earlier import reasons_to_train_again
from icdlab.trials.job import Job
from icdlab.trials.key import trial_key
from icdlab.trials.plan import Variant
from icdlab.trials.provenance import Provenance
from icdlab.trials.space import SEARCH_RECORD, SearchRecord, SearchSettings
from icdlab.trials.store import Store

if TYPE_CHECKING:
    from icdlab.cluster.tuning import Runner


@dataclass(frozen=True)
class Jobs:
    """Makes jobs from the earlier stages' outputs, which it puts into the store for the workers."""

    inputs: FeatureInputs
    concepts: Path
    features: Path  # a folder per feature, named by its key
    store: Store
    provenance: Provenance | None = None

    def of(self, variant: Variant, seed: int) -> Job:
        key = trial_key(variant, seed, self.inputs, ConceptRecord.read(self.concepts / CONCEPT_RECORD))
        if not all((self.features / feature).is_dir() for feature in key.features.values()):
            raise IcdlabError(f"{variant.name} needs features that are not built yet; run `dvc repro`")
        features = {
            role: self.store.share(self.features / own, f"features/{own}") for role, own in key.features.items()
        }
        return Job(variant, key, self._corpus, self._concepts if key.concepts else None, features, self.provenance)

    def sweep_name(self, variants: Sequence[Variant]) -> str:
        """The same for the same trials, and known before any search has run."""
        searches = [variant.search and variant.search.model_dump(mode="json") for variant in variants]
        return hash_value([(v.name, self.of(v, 0).key, v.seeds) for v in variants], searches)[:12]

    @cached_property
    def _corpus(self) -> Path:
        return self.store.share(self.inputs.corpus.folder, f"inputs/{hash_folder(self.inputs.corpus.folder)}")

    @cached_property
    def _concepts(self) -> Path:
        return self.store.share(self.concepts, f"inputs/{hash_folder(self.concepts)}")


class Sweep(ExitStack):
    """Ray starts on first need, so a sweep with nothing to train never pays for it."""

    def __init__(
        self,
        variants: Sequence[Variant],
        resources: ResourceSettings,
        say: Callable[[str], None],
        log: SweepLog | None = None,
    ) -> None:
        super().__init__()
        self.variants, self.resources, self.say, self.log = variants, resources, say, log
        self.store = Store(resources.store, resources.checkpoint_seconds)
        self.staging = Staging(self.store)
        if resources.storage:
            workspace = hash_value(socket.gethostname(), str(Path.cwd()))
            self.staging = SharedStaging(self.store, Storage(resources.storage), workspace)

    def run(self, jobs: Jobs, out: Path, best_by: str | None = None) -> None:
        """With `best_by`, only each variant's best seed on that metric has its weights in `out`."""
        self.enter_context(self.store.in_use())
        origins: dict[Path, Path] = {}
        planned = list(self._plan(jobs, out, origins))
        while True:
            trials = self._assemble(planned, out)
            if not (lacking := _keep_weights(trials, best_by)):
                break
            for trial in lacking:  # it was pulled from a run that did not keep its weights
                discard(self.store.trial(trial.key))
        origins |= {trial.folder: self.store.trial(trial.key) for trial in trials if not trial.error}
        self.store.note_origins(out, origins)
        (out / SWEEP_NAME).write_text(jobs.sweep_name(self.variants))

    def _plan(self, jobs: Jobs, out: Path, origins: dict[Path, Path]) -> Iterator[Job]:
        for variant in self.variants:
            if variant.search:
                folder = out / variant.name / "search"
                origins[folder] = self._search(jobs.of(variant, 0), variant.search, jobs)
                link_tree(origins[folder], folder)
                variant = variant.changed(SearchRecord.read(folder / SEARCH_RECORD).winner)
            yield from (jobs.of(variant, seed) for seed in variant.seeds)

    def _assemble(self, planned: Sequence[Job], out: Path) -> list[Trial]:
        """Train and link the trials."""
        errors = self._train(planned)
        trials = [job.trial.replace(error=errors.get(job.key), sweep_folder=out) for job in planned]
        if all(trial.error for trial in trials):
            raise IcdlabError(f"every trial failed; the first because: {trials[0].error}")
        for trial in trials:
            remove(trial.folder)
            if not trial.error:
                link_tree(self.store.trial(trial.key), trial.folder)
        write_list(out / INDEX, trials)
        return trials

    def _search(self, job: Job, settings: SearchSettings, jobs: Jobs) -> Path:
        def search(folder: Path) -> None:
            for variant in self.variants:  # a request that cannot be met fails now, and not after the search
                self._runner.request(jobs.of(variant, 0))
            self._runner.search(job, settings, self.staging).write(folder / SEARCH_RECORD)

        return build_once(self.store.search(job.declared.search_hash(settings)), search)

    def _train(self, jobs: Sequence[Job]) -> Mapping[str, str | None]:
        missing = {job.key: job for job in jobs if not self.staging.collect(job.key)}
        self.say(f"Training {len(missing)} of {len(jobs)} trials; the others are in the store.")
        for variant, reasons in reasons_to_train_again(self.store, missing.values()).items():
            self.say(f"  {variant} is trained again: {'; '.join(reasons)}.")
        queue = sorted(missing.values(), key=lambda job: -job.variant.recipe.effort())
        errors = self._runner.train(queue, self.staging) if queue else []
        for error in filter(None, errors):
            if error.startswith((DISK_FULL, STORAGE_FAILED)):  # no fault of the trial's, so the stage must run again
                raise IcdlabError(error)
        self.staging.forget_checkpoints(set(missing))
        return {job.key: error for job, error in zip(queue, errors, strict=True)}

    @cached_property
    def _runner(self) -> Runner:
        folder = self.enter_context(connect(self.resources.address))
        from icdlab.cluster.tuning import Runner

        searched = (variant.search.trials if variant.search else 0 for variant in self.variants)
        return Runner(
            folder, self.resources, max(sum(len(v.seeds) for v in self.variants), *searched), self.say, self.log
        )


def _keep_weights(trials: list[Trial], best_by: str | None) -> list[Trial]:
    """Delete the weights that are not wanted. Returns the trials whose weights are wanted and are not there."""
    finished = [trial for trial in trials if not trial.error]
    kept = best_trials(finished, best_by) if best_by else finished
    for folder in {trial.folder for trial in finished} - {trial.folder for trial in kept}:
        remove(folder / MODEL)
    return [trial for trial in kept if not trial.model_folder]
