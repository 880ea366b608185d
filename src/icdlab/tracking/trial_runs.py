"""The description of a trial's run, which is the same whether it is told live or afterwards."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from icdlab.evaluation.trials import Trial
from icdlab.settings import flat
from icdlab.tracking.descriptions import Dataset, RunDescription
from icdlab.tracking.journal import Journal
from icdlab.trials.job import Job
from icdlab.trials.provenance import Provenance


def describe_trial(
    trial: Trial,
    settings: Mapping[str, Any],
    dataset: Dataset,
    provenance: Provenance | None,
    own_code: str | None,
    sweep: str | None,
) -> RunDescription:
    study = provenance.study if provenance else {}
    return RunDescription(
        key=trial.key,
        kind="trial",
        name=trial.name,
        variant=trial.variant,
        params=flat(settings) | {"variant": trial.variant, "model": trial.model, "seed": trial.seed} | flat(study),
        settings=dict(settings),
        dataset=dataset,
        provenance=provenance,
        own_code=own_code,
        sweep=sweep,
    )


@dataclass(frozen=True)
class SweepLog:
    """Where a running sweep's trials are recorded, and how they are described."""

    journal: Journal
    name: str
    dataset: Dataset

    def of_trial(self, job: Job) -> RunDescription:
        code = job.variant.own_code.source if job.variant.own_code else None
        return describe_trial(job.trial, job.variant.settings, self.dataset, job.provenance, code, self.name)

    def of_search(self, job: Job, proposed: Mapping[str, Any], attempt: str) -> RunDescription:
        whole = self.of_trial(job)
        key, name = f"{job.key}-{attempt}", f"{job.variant.name} search {attempt}"
        return whole.replace(key=key, kind="search", name=name, params=whole.params | dict(proposed))
