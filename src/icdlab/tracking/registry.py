"""The registered model: a version per kept trial, and the `champion` alias."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from icdlab.evaluation.trials import MODEL, Trial
from icdlab.files.atomic import build_once, scratch_path
from icdlab.models.manifest import model_name
from icdlab.tracking.packaging import save_pyfunc
from icdlab.trials.selection import ModelRef

CHAMPION = "champion"
ARTIFACT = "model"
CARD = "card.md"  # written last, so a model without it did not arrive whole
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
    def of(cls, found: Any) -> "Version":
        tags = {"key": found.run_id, "variant": "unnamed", "seed": "0"} | found.tags  # if registered by hand
        model = ModelRef(key=tags["key"], variant=tags["variant"], seed=tags["seed"])
        return cls(str(found.version), found.run_id, found.source, model)


class Registry:
    def __init__(self, client: Any, name: str) -> None:
        self.client, self.name = client, name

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
        download = partial(self.client.download_artifacts, version.run_id, ARTIFACT)
        return build_once(downloads / version.run_id, lambda folder: download(str(folder))) / ARTIFACT

    def register(self, trial: Trial, run_id: str, card: str, tags: Mapping[str, Any], scratch: Path) -> None:
        """A trial becomes a version once, however many sweeps it is part of."""
        if not self._registered():
            self.client.create_registered_model(self.name, description="ICD coders. For research use only.")
        version = self.with_key(trial.key)
        run_id = version.run_id if version else run_id
        if f"{ARTIFACT}/{CARD}" not in [file.path for file in self.client.list_artifacts(run_id, ARTIFACT)]:
            with scratch_path(scratch / ARTIFACT) as folder:
                save_pyfunc(trial.folder / MODEL, model_name(trial.variant, trial.key), folder)
                self.client.log_artifacts(run_id, str(folder), ARTIFACT)
            self.client.log_text(run_id, card, f"{ARTIFACT}/{CARD}")
        if version is None:
            source = f"{self.client.get_run(run_id).info.artifact_uri}/{ARTIFACT}"
            tags = {"key": trial.key, "variant": trial.variant, "seed": trial.seed, **tags}
            self.client.create_model_version(self.name, source, run_id, tags, description=card[:5000])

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
