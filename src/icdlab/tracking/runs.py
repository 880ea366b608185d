"""MLflow's runs. There is one for each key, ever: a sweep refers to its runs by a tag, and copies none."""

import json
import shutil
import time
from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import accumulate
from pathlib import Path
from typing import Any
from urllib.parse import quote

from icdlab.files.atomic import scratch_path
from icdlab.files.hashing import hash_value
from icdlab.report.links import for_a_sandbox
from icdlab.report.wording import as_markdown
from icdlab.tracking.colours import colour_of
from icdlab.tracking.descriptions import Dataset, Kind, Metrics, RunDescription
from icdlab.tracking.tracker import Tracker

Run = Any  # MLflow's
RECORD = "record"  # the folder of a run's artifacts from which it can be repeated
APART = {"search": "-searches", "evaluation": "-evaluations"}  # these kinds have experiments of their own
DESCRIPTION_LENGTH = 7900  # MLflow allows a tag 8,000 characters
DESCRIBED = "icdlab.described"  # set last, so a run without it is described again
TAGS_VERSION = "2"  # its value; a run with an earlier one gets today's tags when it is next opened
DIRTY = "dirty_tree"  # the UI shows none of its own tags for git but the commit


def sweep_tag(sweep: str) -> str:
    return f"sweep.{sweep}"


def run_link(run: Run) -> str:
    """Within MLflow's UI."""
    return f"#/experiments/{run.info.experiment_id}/runs/{run.info.run_id}"


def artifact_link(run: Run, path: str) -> str:
    return f"{run_link(run)}/artifacts/{quote(path, safe='/@+')}"


class Runs:
    def __init__(self, client: Any, tracker: Tracker) -> None:
        self.client, self.tracker = client, tracker
        self._steps: dict[tuple[str, str], set[int]] = {}  # that each run has of each metric

    @cached_property
    def experiment(self) -> str:
        return self.tracker.experiment(self.client)

    def find(self, key: str, kind: Kind = "trial") -> Run | None:
        """One that somebody deleted is restored, since it is needed again."""
        from mlflow.entities import ViewType

        found = self.client.search_runs([self._experiment_of(kind)], f"tags.`icdlab.key` = '{key}'", ViewType.ALL, 1)
        if found and found[0].info.lifecycle_stage == "deleted":
            self.client.restore_run(found[0].info.run_id)
        return found[0] if found else None

    def open(self, description: RunDescription, started: float | None = None) -> Run:
        """The run of this key, made now unless it exists."""
        run = self.find(description.key, description.kind)
        if run is None:
            start, tags = _milliseconds(started), {"icdlab.key": description.key}
            run = self.client.create_run(self._experiment_of(description.kind), start, tags, description.name)
        if DESCRIBED not in run.data.tags:
            self.describe(run, description)
        elif run.data.tags[DESCRIBED] != TAGS_VERSION:
            self._set_tags(run, description)
        if description.sweep:
            self.tag(run, {sweep_tag(description.sweep): description.kind})
        return run

    def describe(self, run: Run, description: RunDescription) -> None:
        from mlflow.entities import DatasetInput

        run_id, provenance = run.info.run_id, description.provenance
        self.set_params(run, description.params)
        self.client.log_inputs(run_id, [DatasetInput(_as_mlflow(description.dataset))])
        files = {"params.yaml": provenance.params, "dvc.lock": provenance.lock} if provenance else {}
        files |= {"recipe.py": description.own_code} if description.own_code else {}
        files |= {"settings.json": json.dumps(description.settings, indent=1)} if description.kind == "trial" else {}
        for name, text in files.items():
            self.client.log_text(run_id, text, f"{RECORD}/{name}")
        self._set_tags(run, description)

    def _set_tags(self, run: Run, description: RunDescription) -> None:
        """Once, so that a colour which somebody picks stays."""
        variant = description.variant
        colour = {"mlflow.runColor": colour_of(variant, self.client, self.experiment)} if variant else {}
        self.tag(run, _tags(description) | colour)
        self.tag(run, {DESCRIBED: TAGS_VERSION})

    def set_params(self, run: Run, params: Mapping[str, Any]) -> None:
        """Values are JSON, but for text. MLflow allows no change of one, and no plus sign in a name."""
        from mlflow.entities import Param

        texts = {
            name.replace("+", "_"): own if isinstance(own, str) else json.dumps(own) for name, own in params.items()
        }
        new = [Param(name, text[:6000]) for name, text in texts.items() if name not in run.data.params]
        if new:
            self.client.log_batch(run.info.run_id, params=new)

    def tag(self, run: Run, tags: Mapping[str, str]) -> None:
        from mlflow.entities import RunTag

        if changed := [RunTag(name, value) for name, value in tags.items() if run.data.tags.get(name) != value]:
            self.client.log_batch(run.info.run_id, tags=changed)

    def log(self, run: Run, metrics: Metrics, model_id: str | None = None) -> None:
        """Those that are new or have changed."""
        changed = {name: value for name, value in metrics.items() if model_id or run.data.metrics.get(name) != value}
        self._write(run, changed, 0, None, model_id)

    def log_once(self, run: Run, metrics: Metrics, step: int, at: float | None = None) -> None:
        """A resumed trial repeats the epochs since its checkpoint. Samples of usage are told apart by their time."""
        name = min(metrics)
        if name.startswith("curve/"):
            if (run.info.run_id, name) not in self._steps:
                history = self.client.get_metric_history(run.info.run_id, name)
                self._steps[run.info.run_id, name] = {point.step for point in history}
            if step in self._steps[run.info.run_id, name]:
                return
            self._steps[run.info.run_id, name].add(step)
        elif name.startswith("system/") and at:
            step = round(at - run.info.start_time / 1000)  # in seconds, so that a resumed trial's follow on
        self._write(run, metrics, step, at)

    def log_pages(self, run: Run, folder: Path, place: str) -> None:
        """A folder of a report, whose pages lose their links to other files. `set_description` gives some that work."""
        with scratch_path(self.tracker.private / "pages") as copy:
            shutil.copytree(folder, copy, copy_function=shutil.copyfile)
            for page in copy.rglob("*.html"):
                page.write_text(for_a_sandbox(page.read_text(encoding="utf-8")), encoding="utf-8")
            self.client.log_artifacts(run.info.run_id, str(copy), place)

    def set_description(self, run: Run, links: Mapping[str, str], sentences: Sequence[str]) -> None:
        """The first link, the sentences and the other links, as far as they fit whole."""
        first, *others = (f"[{as_markdown(words)}]({address})" for words, address in links.items())
        parts = [
            f"{first}\n\n",
            *(f"- {as_markdown(own)}\n" for own in sentences),
            "\n",
            *(f"{own} · " for own in others),
        ]
        ends = accumulate(map(len, parts))
        kept = [part for part, end in zip(parts, ends, strict=True) if end <= DESCRIPTION_LENGTH]
        rest = "\n\nThe report has the rest." * (len(kept) < len(parts))
        self.tag(run, {"mlflow.note.content": "".join(kept).rstrip("· \n") + rest})

    def close(self, run: Run, error: str | None = None, at: float | None = None) -> None:
        if error:
            self.tag(run, {"error": error})
        elif "error" in run.data.tags:
            self.client.delete_tag(run.info.run_id, "error")
        self.client.set_terminated(run.info.run_id, "FAILED" if error else "FINISHED", _milliseconds(at))

    def close_if_running(self, run_id: str) -> None:
        from mlflow.exceptions import MlflowException

        try:
            info = self.client.get_run(run_id).info
        except MlflowException as error:
            if error.error_code != "RESOURCE_DOES_NOT_EXIST":
                raise
            return
        if info.status == "RUNNING" and info.lifecycle_stage == "active":
            self.client.set_terminated(run_id, "KILLED")

    def _experiment_of(self, kind: Kind) -> str:
        return self.tracker.experiment(self.client, APART[kind]) if kind in APART else self.experiment

    def _write(self, run: Run, metrics: Metrics, step: int, at: float | None, model_id: str | None = None) -> None:
        from mlflow.entities import Metric

        now = _milliseconds(at)
        if points := [Metric(name, value, now, step, model_id) for name, value in metrics.items() if value is not None]:
            self.client.log_batch(run.info.run_id, points)


def _tags(description: RunDescription) -> dict[str, str]:
    tags = {DIRTY: str(description.provenance.dirty).lower()} if description.provenance else {}
    tags |= {"kind": description.kind, "sensitivity": description.dataset.sensitivity}
    tags |= description.dataset.task.as_json()
    tags |= {"variant": description.variant} if description.variant else {}
    if own := description.provenance:
        tags |= {"icdlab.version": own.icdlab, "mlflow.source.git.dirty": str(own.dirty).lower()}
        tags |= {"mlflow.source.git.commit": own.commit} if own.commit else {}
        tags["mlflow.source.name"] = f"dvc exp run --name {own.experiment}" if own.experiment else "dvc repro"
    return tags


def _as_mlflow(dataset: Dataset) -> Any:
    from mlflow.entities import Dataset as MlflowDataset

    digest, source = hash_value(dataset.task.as_json()), json.dumps({"tags": dataset.as_json()})
    return MlflowDataset(f"{dataset.kind} ({dataset.sensitivity})", digest, "code", source)


def _milliseconds(seconds: float | None) -> int:
    return round(1000 * (time.time() if seconds is None else seconds))
