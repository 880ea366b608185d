"""Training what the store lacks, and linking the planned trials into the pipeline's output."""

import socket
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from icdlab.errors import DISK_FULL, IcdlabError
from icdlab.evaluation.trials import Trial, best_trials, read_trials, trial_folder
from icdlab.experiments.cluster import cluster
from icdlab.experiments.plan import Variant
from icdlab.experiments.resources import ResourceSettings
from icdlab.experiments.sites import ClusterSite, Site
from icdlab.experiments.space import SearchSettings
from icdlab.experiments.storage import STORAGE_FAILED, Storage
from icdlab.experiments.store import Store
from icdlab.experiments.trial import Job
from icdlab.files.atomic import build_once, link_tree, read_json, remove, write_json
from icdlab.files.hashing import hash_folder, hash_value
from icdlab.models.table import recipe
from icdlab.settings import nested

if TYPE_CHECKING:
    from icdlab.experiments.tuning import Runner

SEARCH = "search.json"


@dataclass(frozen=True)
class Inputs:
    corpus: Path
    concepts: Path
    features: Path  # a folder per feature, and an index from a description's hash to its folder


class Sweep(ExitStack):
    """Ray starts on first need, so a sweep with nothing to train never pays for it."""

    def __init__(self, variants: Sequence[Variant], resources: ResourceSettings, say: Callable[[str], None]) -> None:
        super().__init__()
        self.variants, self.resources, self.say = variants, resources, say
        self.store = Store(resources.store, resources.checkpoint_seconds)
        self.site = Site(self.store)
        if resources.storage:
            workspace = hash_value(socket.gethostname(), str(Path.cwd()))
            self.site = ClusterSite(self.store, Storage(resources.storage), workspace)

    def run(self, inputs: Inputs, out: Path, best_by: str | None = None) -> None:
        """With `best_by`, only each variant's best seed on that metric has its weights in `out`."""
        origins: dict[Path, Path] = {}
        planned = list(self._plan(inputs, out, origins))
        while lacking := self._assemble(planned, out, best_by):
            for trial in lacking:  # it was pulled from a run that did not keep its weights
                remove(self.store.trial(trial.key))
        origins |= {t.folder: self.store.trial(t.key) for t in read_trials(out) if not t.error}
        self.store.note_origins(out, origins)

    def _plan(self, inputs: Inputs, out: Path, origins: dict[Path, Path]) -> Iterator[tuple[Variant, Job]]:
        jobs = self._jobs(inputs)
        for variant, job in zip(self.variants, jobs, strict=True):
            if variant.search:
                folder = out / variant.name / "search"
                origins[folder] = self._search(job, SearchSettings(**variant.search), jobs)
                link_tree(origins[folder], folder)
                job = job.changed(nested(read_json(folder / SEARCH)["winner"]))
            for seed in variant.seeds:
                name = f"{variant.name} seed {seed}" if variant.seeded else variant.name
                yield variant, replace(job, name=name, seed=seed)

    def _assemble(self, planned: Sequence[tuple[Variant, Job]], out: Path, best_by: str | None) -> list[Trial]:
        """Train and link the trials. Returns those whose weights are wanted and are not in the store."""
        errors, index = self._train([job for _, job in planned]), []
        for variant, job in planned:
            entry = {"variant": variant.name, "model": variant.model, "parent": variant.parent, "seed": job.seed}
            index.append(entry | {"seeded": variant.seeded, "key": job.key, "error": errors.get(job.key)})
            remove(folder := trial_folder(out, variant.name, job.seed))
            if not errors.get(job.key):
                link_tree(self.store.trial(job.key), folder)
        if all(entry["error"] for entry in index):
            raise IcdlabError(f"every trial failed; the first because: {index[0]['error']}")
        write_json(out / "index.json", index)
        trials = [trial for trial in read_trials(out) if not trial.error]
        kept = best_trials(trials, best_by) if best_by else trials
        for folder in {trial.folder for trial in trials} - {trial.folder for trial in kept}:
            remove(folder / "model")
        return [trial for trial in kept if not trial.model_folder]

    def _jobs(self, inputs: Inputs) -> list[Job]:
        share, index = self.store.share, read_json(inputs.features / "index.json")
        corpus = share(inputs.corpus, f"inputs/{hash_folder(inputs.corpus)}")
        concepts = share(inputs.concepts, f"inputs/{hash_folder(inputs.concepts)}")

        def features(variant: Variant) -> dict[str, Path]:
            keys = {role: index[hash_value(description)] for role, description in variant.features.items()}
            return {role: share(inputs.features / key, f"features/{key}") for role, key in keys.items()}

        def job(v: Variant) -> Job:
            own = concepts if v.uses_concepts else None
            return Job(v.name, v.name, v.model, v.settings, 0, v.code, corpus, own, features(v))

        return list(map(job, self.variants))

    def _search(self, job: Job, settings: SearchSettings, jobs: Sequence[Job]) -> Path:
        def search(folder: Path) -> None:
            for other in jobs:  # a request that cannot be met fails now, and not after the search
                self._runner.request(other)
            write_json(folder / SEARCH, self._runner.search(job, settings, self.site))

        return build_once(self.store.search(hash_value(job.key, settings.model_dump(mode="json"))), search)

    def _train(self, jobs: Sequence[Job]) -> Mapping[str, str | None]:
        missing = {job.key: job for job in jobs if not self.site.collect(job.key)}
        self.say(f"Training {len(missing)} of {len(jobs)} trials; the others are in the store.")
        queue = sorted(missing.values(), key=lambda job: -recipe(job.model, job.settings).effort())
        errors = self._runner.train(queue, self.site) if queue else []
        for error in filter(None, errors):
            if error.startswith((DISK_FULL, STORAGE_FAILED)):  # no fault of the trial's, so the stage must run again
                raise IcdlabError(error)
        self.site.forget_checkpoints(set(missing))
        return {job.key: error for job, error in zip(queue, errors, strict=True)}

    @cached_property
    def _runner(self) -> "Runner":
        folder = self.enter_context(cluster(self.resources.address))
        from icdlab.experiments.tuning import Runner

        searched = ((variant.search or {}).get("trials", 0) for variant in self.variants)
        return Runner(folder, self.resources, max(sum(len(v.seeds) for v in self.variants), *searched), self.say)
