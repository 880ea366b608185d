"""Training what the store lacks, and linking the planned trials into the pipeline's output."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from icdlab.errors import DISK_FULL, IcdlabError
from icdlab.evaluation.trials import best_trials, read_trials, trial_folder
from icdlab.experiments.cluster import local_cluster, per_trial
from icdlab.experiments.plan import Variant
from icdlab.experiments.resources import ResourceSettings
from icdlab.experiments.space import SearchSettings
from icdlab.experiments.store import Store
from icdlab.experiments.trial import Job
from icdlab.files.atomic import link_tree, read_json, remove, write_json
from icdlab.files.hashing import hash_folder, hash_value
from icdlab.settings import nested

if TYPE_CHECKING:
    from icdlab.experiments.tuning import Runner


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

    def run(self, inputs: Inputs, out: Path) -> None:
        planned = []
        for variant, job in zip(self.variants, self._jobs(inputs), strict=True):
            if variant.search:
                found = self._search(job, SearchSettings(**variant.search))
                write_json(out / variant.name / "search.json", found)
                job = job.changed(nested(found["winner"]))
            for seed in variant.seeds:
                name = f"{variant.name} seed {seed}" if variant.seeded else variant.name
                planned.append((variant, replace(job, name=name, seed=seed)))
        errors = self._train([job for _, job in planned])
        index = []
        for variant, job in planned:
            entry = {
                "variant": variant.name,
                "model": variant.model,
                "parent": variant.parent,
                "seed": job.seed,
            }
            index.append(entry | {"seeded": variant.seeded, "key": job.key, "error": errors.get(job.key)})
            if not index[-1]["error"]:
                link_tree(self.store.trial(job.key), trial_folder(out, variant.name, job.seed))
        if all(entry["error"] for entry in index):
            raise IcdlabError(f"every trial failed; the first because: {index[0]['error']}")
        write_json(out / "index.json", index)

    def _jobs(self, inputs: Inputs) -> list[Job]:
        share, index = self.store.share, read_json(inputs.features / "index.json")
        corpus = share(inputs.corpus, f"inputs/{hash_folder(inputs.corpus)}")
        concepts = share(inputs.concepts, f"inputs/{hash_folder(inputs.concepts)}")

        def features(variant: Variant) -> dict[str, Path]:
            keys = {role: index[hash_value(description)] for role, description in variant.features.items()}
            return {role: share(inputs.features / key, f"features/{key}") for role, key in keys.items()}

        return [
            Job(
                v.name,
                v.model,
                v.settings,
                v.seeds[0],
                v.code,
                corpus,
                concepts if v.uses_concepts else None,
                features(v),
            )
            for v in self.variants
        ]

    def _search(self, job: Job, settings: SearchSettings) -> dict[str, Any]:
        job = replace(job, seed=0)
        path = self.store.search(hash_value(job.key, settings.model_dump(mode="json")))
        if not path.exists():
            write_json(path, self._runner.search(job, settings))
        return dict(read_json(path))

    def _train(self, jobs: Sequence[Job]) -> Mapping[str, str | None]:
        missing = {key: job for job in jobs if not self.store.trial(key := job.key).exists()}
        self.say(f"Training {len(missing)} of {len(jobs)} trials; the others are in the store.")
        queue = sorted(missing, key=lambda key: _effort(missing[key]), reverse=True)
        errors = self._runner.train([missing[key] for key in queue], self.store) if queue else []
        if DISK_FULL in errors:  # unlike a trial's own failure, this one must leave the stage to be run again
            raise IcdlabError(DISK_FULL)
        self.store.forget_checkpoints(set(missing))
        return dict(zip(queue, errors, strict=True))

    @cached_property
    def _runner(self) -> "Runner":
        folder = self.enter_context(local_cluster())
        import ray

        from icdlab.experiments.tuning import Runner

        trials = max(
            sum(len(v.seeds) for v in self.variants),
            *((v.search or {}).get("trials", 0) for v in self.variants),
        )
        return Runner(folder, per_trial(self.resources, ray.cluster_resources(), trials), self.say)


def drop_spare_weights(out: Path, metric: str) -> None:
    """Keep only each variant's best model in the output. The store still has them all."""
    trials = read_trials(out)
    best = {trial.folder for trial in best_trials(trials, metric)}
    for trial in trials:
        if trial.folder not in best:
            remove(trial.folder / "model")


def _effort(job: Job) -> tuple[bool, int]:
    """A rough order of cost, so that the longest trials start first."""
    return "encoder" in job.settings, job.settings.get("training", {}).get("epochs", 0)
