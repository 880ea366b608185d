"""`start_from`: the exported model that a fit goes on from."""

from pathlib import Path

from icdlab.errors import IcdlabError
from icdlab.features.given import FolderSpec
from icdlab.features.spec import FeatureSpec
from icdlab.models.base import Model, Recipe, TrainingData
from icdlab.models.manifest import MANIFEST, read_manifest
from icdlab.models.overlap import Overlap, SeenNotes, check_overlap

START = "start"


class Continuable(Recipe):
    start_from: Path | None = None  # a folder that `icdlab export` wrote

    def start_features(self) -> dict[str, FeatureSpec]:
        return {START: FolderSpec(path=self.start_from)} if self.start_from else {}

    def earlier_model(self, data: TrainingData) -> Model | None:
        from icdlab.models.recipes import recipe  # which imports the models that import this

        if not self.start_from:
            return None
        folder, cohort = data.features[START], data.corpus.record
        if not (folder / MANIFEST).is_file():
            raise IcdlabError(f"start_from: {self.start_from} is not a saved model; `icdlab export` writes one")
        earlier = read_manifest(folder)
        if earlier.has_own_code or "+" in earlier.model or type(recipe(earlier.model)) is not type(self):
            raise IcdlabError(f"start_from: {earlier.name} must be the same built-in model, without +ksi or +mcda")
        if earlier.sensitivity == "restricted" and cohort.sensitivity != "restricted":
            raise IcdlabError(f"start_from: {earlier.name} is restricted, so source.sensitivity must be too")
        if (earlier.system, earlier.language) != (cohort.system, cohort.language):
            raise IcdlabError(f"start_from: {earlier.name} has another code system or language")
        return recipe(earlier.model, earlier.settings).load(folder)


def overlap_with_start(data: TrainingData) -> Overlap:
    folder = data.features.get(START)
    if folder is None or not (folder / MANIFEST).is_file():  # which `earlier_model` complains of
        return check_overlap(data.corpus)
    return check_overlap(data.corpus, read_manifest(folder), SeenNotes.load(folder))


def started_from(data: TrainingData) -> str | None:
    return read_manifest(data.features[START]).name if START in data.features else None
