"""What an audit takes from the workspace that it runs in, if there is one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from icdlab.audit.notes import Labelled
from icdlab.audit.results import Audit
from icdlab.coder import Coder
from icdlab.data.cohort import CohortSettings
from icdlab.data.cohort_record import COHORT_RECORD
from icdlab.data.corpus import Corpus
from icdlab.data.labels import LabelSettings
from icdlab.data.source_settings import SourceSettings
from icdlab.data.sources.reading import SOURCES
from icdlab.errors import IcdlabError
from icdlab.evaluation.scores import Scores
from icdlab.evaluation.settings import EvaluationSettings
from icdlab.files.tables import find_header
from icdlab.files.text import open_bytes
from icdlab.settings import merge, nested, parse
from icdlab.terminal import warn
from icdlab.tracking.audits import log_audit
from icdlab.tracking.descriptions import Dataset
from icdlab.workspace import layout as at
from icdlab.workspace.columns import columns_here
from icdlab.workspace.layout import Workspace
from icdlab.workspace.references import Found, trial_folders
from icdlab.workspace.sharing import require_tracker


@dataclass(frozen=True)
class Candidate:
    found: Found
    coder: Coder

    @property
    def is_trained(self) -> bool:
        return self.coder.manifest.model != "starter"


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

    @property
    def counts_all_codes(self) -> bool:
        return bool(self.corpus and self.corpus.record.score_all_codes)

    def corpus_of(self, models: Sequence[Candidate]) -> Corpus | None:
        """The study's notes, if any of the models was trained on them."""
        is_theirs = self.corpus and any(self.corpus.is_task_of(own.coder.manifest) for own in models)
        return self.corpus if is_theirs else None

    def own_notes(self, split: str, by: Sequence[str], models: Sequence[Candidate]) -> Labelled:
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
        notes = Labelled.of_study(self.corpus, split)
        if missing := [name for name in by if name not in notes.groups]:
            raise IcdlabError(f"add {missing[0]} to source.groups and run `dvc repro`; nothing is trained again")
        return replace(notes, groups={name: notes.groups[name] for name in by or notes.groups})

    def outside_notes(
        self,
        paths: Sequence[Path],
        models: Sequence[Candidate],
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
        return Labelled.read(settings, self._labels(models), scratch)

    def saved_scores(self, model: Candidate, notes: Labelled) -> Scores | None:
        """A model that learned from the validation notes too has scored them out of fold."""
        if notes.is_outside or not (self.workspace and model.is_trained):
            return None
        folders = trial_folders(self.workspace, model.found.model) if model.found.model else []
        if not folders and notes.split == "val" and model.coder.manifest.settings.get("fit_on_validation"):
            raise IcdlabError(f"{model.coder.name} has learned from the validation notes; name it by its variant")
        return Scores.load(folders[0], notes.split) if folders else None

    def log(self, audit: Audit, notes: Labelled, report: Path) -> None:
        """The files are written already, so a tracker that cannot be used costs nothing."""
        if self.workspace is None:
            return
        hashes = dict.fromkeys(("data_hash", "label_hash", "split_hash"), notes.digest)
        dataset = Dataset(**hashes, kind=audit.name, sensitivity=audit.data)
        figures = {name: model.metrics for name, model in audit.models.items()}
        try:
            require_tracker(self.workspace, audit.data)
            log_audit(self.workspace.tracker, audit.name, dataset, {"notes": audit.notes}, figures, report)
        except IcdlabError as error:
            warn(f"It is not logged to MLflow: {error}")

    def _labels(self, models: Sequence[Candidate]) -> LabelSettings:
        """Gold codes are cut to the models' level. Those that the study excludes are left out here too."""
        own = (
            self.workspace.section("cohort", CohortSettings).labels
            if self.workspace and self.corpus_of(models)
            else None
        )
        levels = {
            model.coder.manifest.level or (own.level if own and model.is_trained else model.coder.level)
            for model in models
        }
        if len(levels) > 1:
            raise IcdlabError("some of these models give categories and some full codes; evaluate them one at a time")
        procedures = any(model.coder.system.is_procedure(code) for model in models for code in model.coder.model.labels)
        return LabelSettings(level=levels.pop(), procedures=procedures, exclude=own.exclude if own else ())
