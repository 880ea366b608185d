"""What the trials in the store say about the ones that are planned."""

from collections.abc import Iterable, Iterator

from icdlab.evaluation.trials import MODEL
from icdlab.models.recipes import model_versions
from icdlab.models.saved import OWN_CODE
from icdlab.models.table import SOURCE_HASHES
from icdlab.trials.job import Job
from icdlab.trials.key import KEY_RECORD, TrialKey
from icdlab.trials.plan import Variant
from icdlab.trials.store import Store


def reasons_to_train_again(store: Store, jobs: Iterable[Job]) -> dict[str, list[str]]:
    """By variant, why it is trained although the store has a trial of the same task, settings and seed."""
    stored, found = list(_stored_keys(store)), {}
    for job in jobs:
        if reasons := [job.declared.reasons(key) for key in stored if key.is_same_request(job.declared)]:
            found[job.variant.name] = min(reasons, key=len)
    return {variant: reasons for variant, reasons in found.items() if reasons}


def with_stored_code_hash(store: Store, variant: Variant) -> Variant:
    """A user's model that extends one of icdlab's keeps the trials that icdlab 0.2 stored for it.

    That release hashed the two sources together, so the hash can only be had from a trial of the same file.
    """
    versions = model_versions(variant.model, variant.own_code)
    if not (variant.own_code and versions and SOURCE_HASHES.keys() >= set(versions)):
        return variant
    for key in _stored_keys(store):
        file = store.trial(key.hash) / MODEL / OWN_CODE
        is_candidate = key.model == variant.model and key.code != variant.code_hash and file.exists()
        if is_candidate and file.read_text(encoding="utf-8") == variant.own_code.source:
            return variant.replace(code_hash=key.code)
    return variant


def _stored_keys(store: Store) -> Iterator[TrialKey]:
    return map(TrialKey.read, sorted(store.root.glob(f"trials/[!.]*/{KEY_RECORD}")))
