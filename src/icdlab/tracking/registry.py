"""The registered model: a version per kept trial, and the `champion` alias."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from icdlab.evaluation.trials import MODEL, Trial
from icdlab.files.atomic import build_once, scratch_path
from icdlab.models.manifest import model_name
from icdlab.report.model_paths import CARD
from icdlab.tracking.packaging import save_pyfunc
from icdlab.tracking.tracker import Tracker
from icdlab.trials.selection import ModelRef

CHAMPION = "champion"
# Tags of the registered model, as stores of every format have them.
ALIAS_SET_TO = "crowned"  # the versions at which icdlab has left the alias; anywhere else, a person has put it
PROMOTED_AT = "decided"  # when a person chose the alias's version, if one did


@dataclass(frozen=True)
class Version:
    number: str
    run_id: str
    source: str
    model: ModelRef

    @classmethod
    def of(cls, found: Any) -> Version:
        tags = {"key": found.run_id, "variant": "unnamed", "seed": "0"} | found.tags  # if registered by hand
        model = ModelRef(key=tags["key"], variant=tags["variant"], seed=tags["seed"])
        return cls(str(found.version), found.run_id, found.source, model)


class Registry:
    def __init__(self, client: Any, tracker: Tracker) -> None:
        self.client, self.tracker, self.name = client, tracker, tracker.name

    def versions(self) -> list[Version]:
        """Newest first."""
        found = self.client.search_model_versions(f"name = '{self.name}'", max_results=100_000)
        return sorted(map(Version.of, found), key=lambda version: -int(version.number))

    def with_key(self, key: str) -> Version | None:
        return next((version for version in self.versions() if version.model.key == key), None)

    def aliased(self, alias: str) -> Version | None:
        """Asked for directly, since a search leaves aliases out."""
        from mlflow.exceptions import MlflowException

        try:
            return Version.of(self.client.get_model_version_by_alias(self.name, alias))
        except MlflowException as error:
            if error.error_code in ("RESOURCE_DOES_NOT_EXIST", "INVALID_PARAMETER_VALUE"):
                return None
            raise  # a server that fails must not pass for one without a champion

    def find(self, ref: str) -> Version | None:
        """By its number, its model's name or an alias."""
        named = (v for v in self.versions() if ref in (v.number, f"v{v.number}", v.model.name))
        return next(named, None) or self.aliased(ref)

    def fetch(self, version: Version, downloads: Path) -> Path:
        """The version's folder, with its card and its saved model. From a server it is downloaded, once."""
        if Path(version.source).is_dir():
            return Path(version.source)
        return build_once(downloads / version.model.key, partial(self._download, version.source))

    def register(self, trial: Trial, run: Any, card: Path, tags: Mapping[str, Any]) -> str | None:
        """A trial becomes a logged model and a version once. Returns the logged model's id, if that is now."""
        from mlflow.entities import LoggedModelOutput

        if version := self.with_key(trial.key):  # its tags and description are the user's to edit
            self._upload(trial, card, version.source)
            return None
        if not self._registered():
            self.client.create_registered_model(self.name, description="ICD coders. For research use only.")
        run_id, experiment = run.info.run_id, run.info.experiment_id
        tags = {"key": trial.key, "variant": trial.variant, "seed": trial.seed, **tags}
        begun = self.client.search_logged_models([experiment], f"tags.key = '{trial.key}'")
        name, own = re.sub(r"\W", "-", trial.name), {"variant": trial.variant, "seed": str(trial.seed)}
        logged = (
            begun[0] if begun else self.client.create_logged_model(experiment, name, run_id, {"key": trial.key}, own)
        )
        self._upload(trial, card, logged.artifact_location)
        self.client.finalize_logged_model(logged.model_id, "READY")
        if not begun:
            self.client.log_outputs(run_id, [LoggedModelOutput(logged.model_id, 0)])
        page = f"#/experiments/{experiment}/runs/{run_id}/artifacts/results/index.html"
        description = f"[Its intervals, codes and interpretability]({page})\n\n{card.read_text(encoding='utf-8')}"
        self.client.create_model_version(
            self.name, logged.artifact_location, run_id, tags, description=description[:5000], model_id=logged.model_id
        )
        return str(logged.model_id)

    def _upload(self, trial: Trial, card: Path, source: str) -> None:
        """Unless it is there. The card goes last, so a model without it did not arrive whole."""
        artifacts = self._artifacts(source)
        if CARD not in [file.path for file in artifacts.list_artifacts()]:
            with scratch_path(self.tracker.private / "model") as folder:
                save_pyfunc(trial.folder / MODEL, model_name(trial.variant, trial.key), folder)
                artifacts.log_artifacts(str(folder))
            artifacts.log_artifact(str(card))

    def _download(self, source: str, folder: Path) -> None:
        self._artifacts(source).download_artifacts("", str(folder))

    def _artifacts(self, source: str) -> Any:
        from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

        return get_artifact_repository(source, tracking_uri=self.tracker.uri)

    def chosen_in_mlflow(self) -> Version | None:
        """The alias's version, if somebody has put it there with MLflow's own tools."""
        version = self.aliased(CHAMPION)
        return version if version and version.number not in self._tags().get(ALIAS_SET_TO, "").split() else None

    def promoted_at(self) -> str:
        """Empty if the alias follows a sweep."""
        return self._tags().get(PROMOTED_AT, "")

    def move_alias(self, version: Version | None, because: str, promoted_at: str) -> None:
        """To a version, or to none. A kill on the way does not pass for a person's choice."""
        current = self.aliased(CHAMPION)
        if not (current or version):
            return
        self._set_tag(ALIAS_SET_TO, " ".join(own.number for own in (current, version) if own))
        if version:
            self.client.set_registered_model_alias(self.name, CHAMPION, version.number)
            self.client.set_model_version_tag(self.name, version.number, "champion_because", because)
        else:
            self.client.delete_registered_model_alias(self.name, CHAMPION)
        self._set_tag(ALIAS_SET_TO, version.number if version else "")
        self._set_tag(PROMOTED_AT, promoted_at)

    def _registered(self) -> list[Any]:
        return list(self.client.search_registered_models(f"name = '{self.name}'"))

    def _tags(self) -> dict[str, str]:
        return {name: value for model in self._registered() for name, value in model.tags.items()}

    def _set_tag(self, name: str, value: str) -> None:
        if value:
            self.client.set_registered_model_tag(self.name, name, value)
        elif name in self._tags():
            self.client.delete_registered_model_tag(self.name, name)
