"""A trial's key: a declaration of everything that decides its result. Equal keys are trained once."""

from collections.abc import Iterator, Mapping
from typing import Any

from icdlab.concepts.annotation import ConceptRecord
from icdlab.features.spec import FeatureInputs
from icdlab.files.hashing import hash_value
from icdlab.files.records import Record
from icdlab.models.table import MODELS
from icdlab.settings import flat
from icdlab.trials.plan import Variant
from icdlab.trials.space import SearchSettings

# Of the code that models share. `tests/test_golden.py` fails until this goes up with a change of its behaviour.
TRAINING_VERSION = 2
REQUEST = ("data", "labels", "split", "model", "settings", "seed")  # the parts of a key that a user chooses
KEY_RECORD = "key.json"
REASONS = {
    "data": "the notes or their codes changed",
    "labels": "the label set changed",
    "split": "the split changed",
    "scoring": "the codes that are scored changed",
    "titles": "the codes' titles changed",
    "language": "source.language changed",
    "sensitivity": "source.sensitivity changed, or whether patients are known",
    "spans": "the gold spans changed",
    "concepts": "the concepts changed",
    "text_tools": "a library or a language file that it reads text with changed",
    "model": "it is another model",
    "training_version": "this icdlab trains differently",
}


class TrialKey(Record):
    # The task
    data: str
    labels: str
    split: str
    scoring: str
    titles: str
    language: str
    sensitivity: str  # restricted data keeps rare words out of a model
    # What this model reads besides
    spans: str | None
    concepts: str | None
    features: dict[str, str]  # their keys, by role
    text_tools: dict[str, str]
    # The model
    model: str
    code: str  # its version, or the hash of a user's file
    settings: dict[str, Any]
    seed: int
    training_version: int

    @property
    def hash(self) -> str:
        return hash_value(self.as_json())

    def search_hash(self, search: SearchSettings) -> str:
        return hash_value(self.hash, search.model_dump(mode="json"))

    def reasons(self, earlier: TrialKey) -> list[str]:
        """Why this is another trial than an earlier one, in words. The seed is left aside."""
        reasons = [words for name, words in REASONS.items() if getattr(self, name) != getattr(earlier, name)]
        reasons += [self._code_reason] * (self.code != earlier.code)
        reasons += _changed_settings(earlier.settings, self.settings) if self.model == earlier.model else ()
        if not reasons and self.features != earlier.features:  # which follow from most of the above
            return ["its features changed, through a file, a library or this icdlab"]
        return reasons

    def is_same_request(self, other: TrialKey) -> bool:
        return all(getattr(self, name) == getattr(other, name) for name in REQUEST)

    @property
    def _code_reason(self) -> str:
        if self.model in MODELS:
            return "this icdlab trains that model differently"
        return "its file changed, or the version of a model that it extends"


def trial_key(variant: Variant, seed: int, inputs: FeatureInputs, concepts: ConceptRecord) -> TrialKey:
    cohort, recipe = inputs.corpus.record, variant.recipe
    return TrialKey(
        data=cohort.data_hash,
        labels=cohort.label_hash,
        split=cohort.split_hash,
        scoring=cohort.scoring_hash,
        titles=hash_value(cohort.all_titles),
        language=cohort.language,
        sensitivity=cohort.privacy,
        spans=cohort.spans_hash if recipe.uses_spans else None,
        concepts=concepts.labels_hash if recipe.uses_concepts else None,
        features={role: spec.key(inputs) for role, spec in recipe.features().items()},
        text_tools=recipe.text_tools(inputs.corpus),
        model=variant.model,
        code=variant.code_hash,
        settings=variant.settings,
        seed=seed,
        training_version=TRAINING_VERSION,
    )


def _changed_settings(earlier: Mapping[str, Any], now: Mapping[str, Any]) -> Iterator[str]:
    before, after = flat(earlier), flat(now)
    for name in sorted(before.keys() | after.keys()):
        if before.get(name) != after.get(name):
            yield f"{name} went from {before.get(name)} to {after.get(name)}"
