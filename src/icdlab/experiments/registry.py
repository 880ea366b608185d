"""The registered model: a version per kept trial, and the `champion` alias."""

import re
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from icdlab.errors import IcdlabError
from icdlab.evaluation.trials import Trial
from icdlab.files.atomic import build_once, scratch_path

CHAMPION = "champion"
ARTIFACT = "model"
CARD = f"{ARTIFACT}/card.md"  # written last, so a model without it did not arrive whole
MODEL_FOLDER = "data/model"  # where MLflow puts the saved model within a version


class Registry:
    def __init__(self, client: Any, name: str) -> None:
        self.client, self.name = client, name

    def versions(self) -> list[Any]:
        """Newest first."""
        found = self.client.search_model_versions(f"name = '{self.name}'", max_results=100_000)
        return sorted(found, key=lambda version: -int(version.version))

    def with_key(self, key: str) -> Any | None:
        return next((version for version in self.versions() if version.tags.get("key") == key), None)

    def aliased(self, alias: str) -> Any | None:
        """Asked for directly, since a search leaves aliases out."""
        from mlflow.exceptions import MlflowException

        try:
            return self.client.get_model_version_by_alias(self.name, alias)
        except MlflowException as error:
            if error.error_code in ("RESOURCE_DOES_NOT_EXIST", "INVALID_PARAMETER_VALUE"):
                return None
            raise  # a server that fails must not pass for one without a champion

    def resolve(self, ref: str) -> Any:
        """From an alias, a version number or a variant, each with or without `models:/NAME` before it."""
        short = re.sub(rf"^(models:/)?{re.escape(self.name)}([@/]|$)|^@", "", ref) or CHAMPION
        versions = self.versions()
        number = self._tags().get(_current(short), short.removeprefix("v"))
        found = self.aliased(short) or next((version for version in versions if str(version.version) == number), None)
        if found is None:
            variants = ", ".join(sorted({version.tags.get("variant", "") for version in versions})) or "none yet"
            raise IcdlabError(f"'{ref}' is no folder, alias, version or registered variant (there are: {variants})")
        return found

    def folder(self, version: Any) -> Path:
        return Path(version.source) / MODEL_FOLDER

    def download(self, version: Any, cache: Path) -> Path:
        """The saved model of a version on a server, fetched once."""
        fetch = partial(self.client.download_artifacts, version.run_id, ARTIFACT)
        return build_once(cache / version.run_id, lambda folder: fetch(str(folder))) / ARTIFACT / MODEL_FOLDER

    def register(self, trial: Trial, run_id: str, card: str, tags: Mapping[str, Any], scratch: Path) -> Any:
        """A trial becomes a version once, however many sweeps it is part of."""
        from icdlab.experiments.pyfunc import save_pyfunc

        if not self._registered():
            self.client.create_registered_model(self.name, description="ICD coders. For research use only.")
        version = self.with_key(trial.key)
        run_id = version.run_id if version else run_id
        if CARD not in [file.path for file in self.client.list_artifacts(run_id, ARTIFACT)]:
            with scratch_path(scratch / ARTIFACT) as folder:
                save_pyfunc(trial.folder / "model", folder)
                self.client.log_artifacts(run_id, str(folder), ARTIFACT)
        self.client.log_text(run_id, card, CARD)
        source = f"{self.client.get_run(run_id).info.artifact_uri}/{ARTIFACT}"
        tags = {"key": trial.key, "variant": trial.variant, "seed": trial.seed, **tags}
        if version is None:
            return self.client.create_model_version(self.name, source, run_id, tags, description=card[:5000])
        for name, value in tags.items():
            self.client.set_model_version_tag(self.name, version.version, name, value)
        self.client.update_model_version(self.name, version.version, card[:5000])
        return self.client.get_model_version(self.name, version.version)

    def mark_current(self, versions: Mapping[str, Any]) -> None:
        """Say which version each variant's name stands for."""
        for variant, version in versions.items():
            self.client.set_registered_model_tag(self.name, _current(variant), version)

    def crown(self, version: Any, why: str, decided: str = "") -> None:
        """`decided` is when a person chose it."""
        if decided:
            self.client.set_registered_model_tag(self.name, "decided", decided)
        self.client.set_registered_model_alias(self.name, CHAMPION, version.version)
        self.client.set_model_version_tag(self.name, version.version, "champion_because", why)
        self.client.set_registered_model_tag(self.name, "crowned", version.version)

    def chosen_in_mlflow(self) -> bool:
        """Whether somebody has moved the alias with MLflow's own tools."""
        champion = self.aliased(CHAMPION)
        crowned = self._tags().get("crowned")
        return bool(champion and crowned and crowned != str(champion.version))

    def last_decision(self) -> str:
        """When anybody last promoted a version, in this clone or another."""
        return self._tags().get("decided", "")

    def _registered(self) -> list[Any]:
        return list(self.client.search_registered_models(f"name = '{self.name}'"))

    def _tags(self) -> dict[str, str]:
        return {name: value for model in self._registered() for name, value in model.tags.items()}


def _current(variant: str) -> str:
    return f"current/{variant.replace('+', ' ')}"  # MLflow allows no plus sign in a key


def label(version: Any) -> str:
    return f"version {version.version} ({version.tags.get('variant')}, seed {version.tags.get('seed')})"
