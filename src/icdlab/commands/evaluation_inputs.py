"""What `icdlab evaluate` takes from its models, and from the workspace that it runs in, if there is one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from icdlab.coder import Coder
from icdlab.data.cohort_record import COHORT_RECORD
from icdlab.data.corpus import Corpus
from icdlab.data.labels import LabelSettings
from icdlab.data.source_settings import SourceSettings
from icdlab.data.sources.reading import SOURCES
from icdlab.errors import IcdlabError
from icdlab.evaluation.labelled import Labelled
from icdlab.evaluation.model_evaluation import ModelEvaluation
from icdlab.evaluation.scope import Scope
from icdlab.evaluation.scores import Scores
from icdlab.evaluation.settings import EvaluationSettings
from icdlab.files.tables import find_header
from icdlab.files.text import open_bytes
from icdlab.report.links import DATA_DOCS_COPY, INDEX
from icdlab.report.model_paths import model_report
from icdlab.settings import merge, nested, parse
from icdlab.terminal import warn
from icdlab.tracking.descriptions import Dataset
from icdlab.tracking.evaluations import log_evaluation
from icdlab.workspace import layout as at
from icdlab.workspace.columns import columns_here
from icdlab.workspace.layout import Workspace
from icdlab.workspace.references import Found, trial_folders
from icdlab.workspace.results import recorded_scope
from icdlab.workspace.sharing import require_tracker


@dataclass(frozen=True)
class TestedModel:
    found: Found
    coder: Coder

    @property
    def is_trained(self) -> bool:
        return self.coder.manifest.model != "starter"

    @cached_property
    def recorded_scope(self) -> Scope | None:
        return self.coder.manifest.scope or recorded_scope(self.found.folder)

    @cached_property
    def scope(self) -> Scope:
        """Without a record, its labels count. Having none, or titles of other codes, shows that all codes do."""
        labels = list(self.coder.model.labels)
        scope = self.recorded_scope or Scope(
            labels=labels, all_codes=not labels or bool(self.coder.manifest.other_titles)
        )
        return scope.replace(procedures=scope.procedures or any(map(self.coder.system.is_procedure, scope.labels)))


@dataclass(frozen=True)
class Study:
    workspace: Workspace | None

    @classmethod
    def here(cls) -> Study:
        return cls(Workspace.find(Path()))

    @property
    def root(self) -> Path:
        return self.workspace.root if self.workspace else Path()

    @cached_property
    def corpus(self) -> Corpus | None:
        is_built = self.workspace and (self.root / at.COHORT / COHORT_RECORD).exists()
        return Corpus(self.root / at.COHORT) if is_built else None

    @property
    def evaluation(self) -> EvaluationSettings:
        if self.workspace is None:
            return EvaluationSettings(metric="micro_f1")
        return self.workspace.section("evaluation", EvaluationSettings)

    def corpus_of(self, models: Sequence[TestedModel]) -> Corpus | None:
        """The study's notes, if any of the models was trained on them."""
        is_theirs = self.corpus and any(self.corpus.is_task_of(own.coder.manifest) for own in models)
        return self.corpus if is_theirs else None

    def own_notes(self, split: str, by: Sequence[str], models: Sequence[TestedModel]) -> Labelled:
        if split not in ("val", "test"):
            raise IcdlabError("--split is val or test")
        if self.corpus is None:
            raise IcdlabError("name a table of labelled notes, or run `dvc repro` in a workspace first")
        for own in models:
            if own.is_trained and not self.corpus_of([own]):
                raise IcdlabError(
                    f"{own.coder.name} was trained on other notes or another split, and may have seen these. "
                    "Name a table of notes that are new to it"
                )
            if own.coder.level != self.corpus.record.level and not self.corpus_of([own]):
                raise IcdlabError(
                    f"{own.coder.name} gives full codes, and this study's are cut to categories. "
                    "Add it to sweep.run, or name a table of notes"
                )
        notes = Labelled.of_study(self.corpus, split)
        if missing := [name for name in by if name not in notes.groups]:
            raise IcdlabError(f"add {missing[0]} to source.groups and run `dvc repro`; nothing is trained again")
        return replace(notes, groups={name: notes.groups[name] for name in by or notes.groups})

    def external_notes(
        self,
        paths: Sequence[Path],
        models: Sequence[TestedModel],
        by: Sequence[str],
        changes: Mapping[str, Any],
        scratch: Path,
    ) -> Labelled:
        """They are restricted unless `changes` say otherwise, whatever the study's own are."""
        if other := [key for key in changes if not key.startswith("source.")]:
            raise IcdlabError(f"--set {other[0]}: only settings under `source` apply to outside notes")
        manifest, columns, header = models[0].coder.manifest, columns_here(), list[str]()
        for file in (file for path in paths for file in SOURCES["table"].files(path)):
            with open_bytes(file) as stream:
                header += find_header(stream, str(file), columns.count_known)
        source: dict[str, Any] = {
            "kind": "table",
            "paths": paths,
            "system": manifest.system,
            "language": manifest.language,
        }
        source |= {"columns": columns.for_header(header).model_dump(), "groups": by}
        settings = parse(SourceSettings, merge(source, nested(changes).get("source", {})), "--set source")
        return Labelled.read(settings, _label_settings(models), scratch)

    def saved_scores(self, model: TestedModel, notes: Labelled) -> Scores | None:
        """A model that learned from the validation notes too has scored them out of fold."""
        if notes.is_external or not (self.workspace and model.is_trained):
            return None
        folders = trial_folders(self.workspace, model.found.model) if model.found.model else []
        if not folders and notes.split == "val" and model.coder.manifest.settings.get("fit_on_validation"):
            raise IcdlabError(f"{model.coder.name} has learned from the validation notes; name it by its variant")
        return Scores.load(folders[0], notes.split) if folders else None

    def pages(self, models: Sequence[TestedModel]) -> dict[str, Path]:
        """Of the study's report, by the words of a link to each."""
        if self.workspace is None:
            return {}
        report = self.workspace / at.REPORT
        pages = {"The study's report": report / INDEX, "Data Docs": report / DATA_DOCS_COPY / INDEX}
        refs = [own.found.model for own in models if own.found.model]
        pages |= {ref.name: model_report(report, ref.variant, ref.key) / INDEX for ref in refs}
        return {words: page for words, page in pages.items() if page.is_file()}

    def log(self, result: ModelEvaluation, notes: Labelled, report: Path, precision: float | None) -> None:
        """The files are written already, so a tracker that cannot be used costs nothing."""
        if self.workspace is None:
            return
        hashes = dict.fromkeys(("data_hash", "label_hash", "split_hash"), notes.digest)
        dataset = Dataset(**hashes, kind=result.name, sensitivity=result.data)
        try:
            require_tracker(self.workspace, result.data)
            log_evaluation(self.workspace.tracker, result, dataset, precision, report)
        except IcdlabError as error:
            warn(f"It is not logged to MLflow: {error}")


def _label_settings(models: Sequence[TestedModel]) -> LabelSettings:
    """Gold codes are cut to the models' level, and those that their scope excludes are left out."""
    levels, scope = {own.coder.level for own in models}, Scope.shared([own.scope for own in models])
    if len(levels) > 1:
        raise IcdlabError("some of these models give categories and some full codes; evaluate them one at a time")
    return LabelSettings(level=levels.pop(), procedures=scope.procedures, exclude=scope.excluded)
