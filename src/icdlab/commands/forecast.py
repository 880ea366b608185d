"""Which trials the next `dvc repro` wants, and why each that the store lacks will be trained."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from icdlab.concepts.annotation import CONCEPT_RECORD, ConceptRecord
from icdlab.data.cohort_record import COHORT_RECORD
from icdlab.data.corpus import Corpus
from icdlab.data.extract import EXTRACT_RECORD, ExtractRecord
from icdlab.evaluation.trials import MODEL, TRIAL_RECORD, Trial, TrialRecord, trial_name
from icdlab.features.spec import FeatureInputs
from icdlab.files.atomic import scratch_path
from icdlab.stages import cohort, concepts
from icdlab.stages.features import feature_inputs
from icdlab.trials.key import KEY_RECORD, TrialKey, trial_key
from icdlab.trials.plan import Variant
from icdlab.trials.space import SEARCH_RECORD, SearchRecord
from icdlab.workspace import layout as at
from icdlab.workspace.adoption import adopt_checked_out
from icdlab.workspace.extracts import extract_key, make_extract
from icdlab.workspace.inputs import hash_inputs
from icdlab.workspace.layout import Workspace
from icdlab.workspace.params import Params, parse_params
from icdlab.workspace.selection import trials_in


@dataclass(frozen=True)
class PlannedTrial:
    name: str
    key: TrialKey  # before a search has run, that of its starting point
    reasons: list[str]  # empty if it is in the store


def forecast(workspace: Workspace) -> list[PlannedTrial]:
    """Data stages that are out of date are run in a scratch folder, so the keys are the very ones to come."""
    params = parse_params(workspace.params)
    adopt_checked_out(workspace)
    hash_inputs(workspace, "features")  # a file that is mistyped stops this as it would the run
    with scratch_path(workspace / at.PRIVATE / "forecast") as scratch:
        corpus = _current_cohort(workspace, scratch)
        sweep = _Forecast(
            workspace, params, feature_inputs(workspace, corpus), _current_concepts(workspace, corpus, scratch)
        )
        return [trial for variant in params.variants(workspace) for trial in sweep.trials_of(variant)]


@dataclass(frozen=True)
class _Forecast:
    workspace: Workspace
    params: Params
    inputs: FeatureInputs
    concepts: ConceptRecord

    def trials_of(self, variant: Variant) -> Iterator[PlannedTrial]:
        searching = []
        if variant.search:
            search = self.workspace.store.search(self._key(variant, 0).search_hash(variant.search))
            if not search.exists():
                searching = [f"a search of {variant.search.trials} trials comes first"]
            else:
                variant = variant.changed(SearchRecord.read(search / SEARCH_RECORD).winner)
        keys = [self._key(variant, seed) for seed in variant.seeds]
        for key in keys:
            name = trial_name(variant.name, key.seed, variant.recipe.seeded)
            yield PlannedTrial(name, key, searching or self._reasons(variant, key, keys))

    def _key(self, variant: Variant, seed: int) -> TrialKey:
        return trial_key(variant, seed, self.inputs, self.concepts)

    def _reasons(self, variant: Variant, key: TrialKey, seeds: list[TrialKey]) -> list[str]:
        stored = self.workspace.store.trial(key.hash)
        if stored.exists():
            is_wanted = not (stored / MODEL).exists() and self._keeps_weights(key, seeds)
            return ["it was pulled without its weights, which are now wanted"] if is_wanted else []
        earlier = [trial for trial in trials_in(self.workspace, at.TRIALS) if trial.variant == variant.name]
        if not earlier:
            return ["it is new to the sweep"]
        if any(trial.key == key.hash and trial.error for trial in earlier):
            return ["it failed, and is tried again whenever the train stage runs"]
        is_new_seed = key.seed not in [trial.seed for trial in earlier]
        return _changes(key, earlier) + ["it is a new seed"] * is_new_seed or ["it is not in the store"]

    def _keeps_weights(self, key: TrialKey, seeds: list[TrialKey]) -> bool:
        """As far as the finished seeds tell."""
        records = {own.seed: self.workspace.store.trial(own.hash) / TRIAL_RECORD for own in seeds}
        scores = {
            seed: TrialRecord.read(path).score(self.params.evaluation.metric)
            for seed, path in records.items()
            if path.exists()
        }
        return self.params.sweep.keep_weights == "all" or key.seed == max(scores, key=scores.__getitem__)


def _changes(key: TrialKey, earlier: list[Trial]) -> list[str]:
    finished = [trial.folder / KEY_RECORD for trial in earlier if not trial.error]
    if not finished:
        return ["it failed before, with other settings or data"]
    return (
        key.reasons(TrialKey.read(finished[0]))
        if finished[0].exists()
        else ["icdlab 0.1 trained it, under another key"]
    )


def _current_cohort(workspace: Workspace, scratch: Path) -> Corpus:
    key, corpus, extract = extract_key(workspace), Corpus(workspace / at.COHORT), workspace / at.EXTRACT
    if (corpus.folder / COHORT_RECORD).exists() and corpus.record.made_from == cohort.made_from(workspace, key):
        return corpus
    if not (extract / EXTRACT_RECORD).exists() or ExtractRecord.read(extract / EXTRACT_RECORD).made_from != key:
        (extract := scratch / "extract").mkdir(parents=True)
        make_extract(workspace, extract)
    (scratch / "cohort").mkdir(parents=True)
    cohort.build(workspace, extract, scratch / "cohort")
    return Corpus(scratch / "cohort")


def _current_concepts(workspace: Workspace, corpus: Corpus, scratch: Path) -> ConceptRecord:
    path = workspace / at.CONCEPTS / CONCEPT_RECORD
    if not path.exists() or ConceptRecord.read(path).made_from != concepts.made_from(workspace, corpus):
        (scratch / "concepts").mkdir(parents=True)
        concepts.build(workspace, corpus, scratch / "concepts")
        path = scratch / "concepts" / CONCEPT_RECORD
    return ConceptRecord.read(path)
