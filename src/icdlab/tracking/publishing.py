"""A finished sweep into MLflow: whatever its trials' runs lack, a row per variant, the sweep's own run, and versions.

All of it comes from the pipeline's outputs, so it also fills an empty store. The champion is not touched here.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from icdlab.data.cohort_record import CohortRecord
from icdlab.errors import IcdlabError
from icdlab.evaluation.results import HEADLINE, Evaluation
from icdlab.evaluation.trials import MODEL, Trial, TrialRecord, best_trials, by_variant
from icdlab.explain.results import Explanation
from icdlab.files.hashing import hash_folder, hash_value
from icdlab.models.manifest import read_manifest
from icdlab.models.saved import OWN_CODE
from icdlab.report.deployment import broken_promises
from icdlab.report.links import DATA_DOCS_COPY, INDEX
from icdlab.report.model_paths import CARD, model_report
from icdlab.settings import flat
from icdlab.tracking.delivery import deliver_left_behind
from icdlab.tracking.descriptions import Dataset, Metrics, RunDescription, curve_metrics, summary_metrics, with_bounds
from icdlab.tracking.registry import Registry
from icdlab.tracking.runs import DIRTY, Run, Runs, artifact_link, run_link, sweep_tag
from icdlab.tracking.tracker import Tracker
from icdlab.tracking.trial_runs import describe_trial
from icdlab.tracking.writers import hold_open
from icdlab.trials.provenance import Provenance

RESULTS = "results"  # the folder of a trial's run that holds its own part of the report


@dataclass(frozen=True)
class SweepRecord:
    name: str  # by which its runs are tagged
    cohort: CohortRecord
    trials: list[Trial]
    promoted: list[Trial]  # the one that a person chose, which may be of another sweep
    evaluation: Evaluation
    explanation: Explanation
    report: Path
    params: dict[str, Any]
    provenance: Provenance  # of the workspace now

    @property
    def dataset(self) -> Dataset:
        return Dataset.of(self.cohort)


class Publisher:
    def __init__(self, sweep: SweepRecord, tracker: Tracker, client: Any) -> None:
        self.sweep, self.tracker, self.client = sweep, tracker, client
        self.runs, self.registry = Runs(client, tracker), Registry(client, tracker)

    def publish(self) -> None:
        deliver_left_behind(self.runs)
        for trial in self.sweep.trials:
            self._trial(trial)
        for trial in self.sweep.promoted:
            if not self.registry.with_key(trial.key):  # a colleague's, from a sweep that this store never saw
                self._promoted(trial)
        self._sweep({name: self._variant(name, trials) for name, trials in by_variant(self.sweep.trials).items()})

    def _trial(self, trial: Trial) -> None:
        run = self._finished_run(trial, self.sweep.dataset, self.sweep.name)
        if trial.error:
            return
        tested = self.sweep.evaluation.models[trial.variant].trials[trial.seed].metrics
        self.runs.log(run, {**with_bounds("test_", tested), **self._interpretability(trial)})
        if trial.model_folder:
            own = model_report(self.sweep.report, trial.variant, trial.key)
            if run.data.tags.get("icdlab.results") != (results := hash_folder(own)):
                self.runs.log_pages(run, own, RESULTS)
                self.runs.tag(run, {"icdlab.results": results})
            self._register(trial, run, own / CARD, {f"test_{name}": tested[name].value for name in HEADLINE})

    def _promoted(self, trial: Trial) -> None:
        sensitivity = read_manifest(trial.folder / MODEL).sensitivity
        dataset = Dataset(**trial.record.task.as_json(), kind=self.sweep.cohort.kind, sensitivity=sensitivity)
        card = model_report(trial.sweep_folder, trial.variant, trial.key) / CARD
        self._register(trial, self._finished_run(trial, dataset, None), card, {})

    def _finished_run(self, trial: Trial, dataset: Dataset, sweep: str | None) -> Run:
        """With all that it would have been told live, had it been trained here and MLflow been up."""
        if trial.error:
            description = describe_trial(trial, {}, dataset, self.sweep.provenance, None, sweep)
            with self._open(description) as run:
                if run.info.status != "FAILED":
                    self.runs.close(run, trial.error)
            return run
        record, provenance = trial.record, Provenance.of_trial(trial.folder)
        description = describe_trial(trial, record.settings, dataset, provenance, _own_code(trial), sweep)
        with self._open(description, record.started) as run:
            for point in record.curve:
                self.runs.log_once(run, curve_metrics(point), int(point["epoch"]))
            self.runs.log(run, summary_metrics(record))
            own = {"device": record.device, "cores": record.cores, "computation": record.computation}
            self.runs.set_params(run, own | flat({"library": record.libraries}))
            self.runs.tag(run, {"still_improving": str(record.still_improving).lower(), **_lineage(record)})
            if run.info.status != "FINISHED":
                self.runs.close(run, at=record.started and record.started + record.seconds)
        return run

    def _interpretability(self, trial: Trial) -> Metrics:
        found = self.sweep.explanation.models[trial.variant]
        if found.seed != trial.seed:
            return {}
        intervals = dict(found.concepts)
        for method, own in found.faithfulness.items():
            intervals |= {
                f"{method}/comprehensiveness": own.comprehensiveness,
                f"{method}/sufficiency": own.sufficiency,
            }
        for method, spans in found.plausibility.items():
            intervals |= {f"{method}/span_overlap": spans.overlap, f"{method}/span_f1": spans.f1}
        return {f"explain/{name}": bounds.value for name, bounds in intervals.items()}

    def _register(self, trial: Trial, run: Run, card: Path, tested: Metrics) -> None:
        metric, record = self.sweep.evaluation.metric, trial.record
        validation = {f"val_{metric}": record.score(metric)}
        tags = {"threshold": record.threshold, "still_improving": str(record.still_improving).lower(), **validation}
        tags |= {
            "sensitivity": read_manifest(trial.folder / MODEL).sensitivity,
            **record.task.as_json(),
            **_lineage(record),
        }
        if model_id := self.registry.register(trial, run, card, tags):
            self.runs.log(run, {**validation, **tested}, model_id)

    def _variant(self, name: str, trials: list[Trial]) -> Run:
        evaluation, first = self.sweep.evaluation, trials[0]
        result, seeds = evaluation.models[name], f"mean of {len(trials)} seeds" if trials[1:] else "one trial"
        description = RunDescription(
            key=hash_value(name, sorted(trial.key for trial in trials)),
            kind="variant",
            name=f"{name} ({seeds})",
            variant=name,
            params={"variant": name, "model": first.model, "seeds": [t.seed for t in trials]}
            | flat(first.record.settings),
            dataset=self.sweep.dataset,
            provenance=None,  # each of its trials has its own
            sweep=self.sweep.name,
        )
        with self._open(description) as run:
            tested = {metric: result.metrics[metric] for metric in (evaluation.metric, *HEADLINE)}
            spread = {f"test_{evaluation.metric}_sd": tested[evaluation.metric].sd}
            self.runs.log(
                run, {f"val_{evaluation.metric}": result.validation, **with_bounds("test_", tested), **spread}
            )
            is_dirty = any(own and own.dirty for own in (Provenance.of_trial(trial.folder) for trial in trials))
            flags = {"still_improving": result.still_improving, DIRTY: is_dirty}
            self.runs.tag(run, {tag: str(flag).lower() for tag, flag in flags.items()})
            if run.info.status != "FINISHED":
                self.runs.close(run)
        return run

    def _sweep(self, variants: dict[str, Run]) -> None:
        sweep, evaluation = self.sweep, self.sweep.evaluation
        size = f"{len(evaluation.models)} models, {len(sweep.trials)} trials"
        description = RunDescription(
            key=hash_value(sweep.name, hash_folder(sweep.report), sweep.params),
            kind="sweep",
            name=f"{sweep.provenance.experiment or sweep.params['preset']} ({sweep.cohort.sensitivity}): {size}",
            params=flat({name: section for name, section in sweep.params.items() if name != "models"}),
            dataset=sweep.dataset,
            provenance=sweep.provenance,
            sweep=sweep.name,
        )
        if opened := os.environ.get("MLFLOW_RUN_ID"):  # by `mlflow run`, which also closes it
            self._fill_sweep(self._opened_run(opened, description), variants)
            return
        with self._open(description) as run:
            if run.info.status != "FINISHED":
                self._fill_sweep(run, variants)
                self.runs.close(run)

    def _opened_run(self, run_id: str, description: RunDescription) -> Run:
        from mlflow.exceptions import MlflowException

        try:
            run = self.client.get_run(run_id)
        except MlflowException:
            raise IcdlabError(
                f"`mlflow run` opened its run in another store; set MLFLOW_TRACKING_URI={self.tracker.uri}"
            ) from None
        self.runs.describe(run, description)
        self.runs.tag(run, {sweep_tag(self.sweep.name): description.kind})
        self.client.update_run(run_id, name=description.name)
        return run

    def _fill_sweep(self, run: Run, variants: dict[str, Run]) -> None:
        evaluation, report = self.sweep.evaluation, self.sweep.report
        self.runs.log(run, {f"val_{evaluation.metric}": evaluation.models[evaluation.best_on_validation].validation})
        self.runs.log_pages(run, report, "report")
        pages = {"Report": report / INDEX}
        pages |= {
            f"Data Docs of {own.stem}": own for own in sorted((report / DATA_DOCS_COPY).glob("*")) if own.name != INDEX
        }
        for trial in best_trials(self.sweep.trials, evaluation.metric):
            pages[f"page of {trial.variant}"] = model_report(report, trial.variant, trial.key) / INDEX
        links = {words: artifact_link(run, f"report/{page.relative_to(report)}") for words, page in pages.items()}
        links |= {f"run of {name}": run_link(row) for name, row in variants.items()}
        said = [*(pair.sentence for pair in evaluation.verdicts), *broken_promises(evaluation.deployments)]
        self.runs.set_description(run, links, said)

    @contextmanager
    def _open(self, description: RunDescription, started: float | None = None) -> Iterator[Run]:
        """If this process is killed or fails within the block, the next command closes the run."""
        run = self.runs.open(description, started)
        marker = hold_open(self.tracker.journal, run.info.run_id, os.getpid())
        yield run
        marker.unlink()


def _lineage(record: TrialRecord) -> dict[str, str]:
    return {"started_from": record.started_from} if record.started_from else {}


def _own_code(trial: Trial) -> str | None:
    """Of a user's model. It is saved with the weights, which may have been kept for another of its seeds only."""
    saved = next(trial.folder.parent.glob(f"*/{MODEL}/{OWN_CODE}"), None)
    return saved.read_text(encoding="utf-8") if saved else None
