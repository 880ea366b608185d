"""Where reviewed notes go. Their codes lean towards what a model suggested, so they never test one."""

import pandas as pd

from icdlab.data.extract import BLIND, REVIEWED
from icdlab.data.sources.reviewed import PREFIX
from icdlab.data.split_memory import SplitMemory
from icdlab.data.splits import Assignment, SplitSettings, assign_splits
from icdlab.errors import IcdlabError
from icdlab.files.ids import loose_id


def is_reviewed(admissions: pd.DataFrame) -> pd.Series:
    return admissions["split"].isin([REVIEWED, BLIND])


def assign_with_reviewed(admissions: pd.DataFrame, settings: SplitSettings, memory: SplitMemory) -> Assignment:
    """The split is missing for a note that has to be left out."""
    reviewed, own = admissions[is_reviewed(admissions)], admissions[~is_reviewed(admissions)]
    if reviewed.empty:
        return assign_splits(admissions, settings, memory)
    if own.empty:
        return _assign_reviewed_alone(reviewed, settings, memory)
    assignment = assign_splits(own, settings, memory)
    kept = reviewed[~_is_tied(reviewed, own[assignment.splits != "train"])]
    # A review of one of the study's training notes takes its place.
    again = set(zip(map(loose_id, kept.index.str.removeprefix(PREFIX)), kept["twins"], strict=True))
    stays = [note not in again for note in zip(map(loose_id, own.index), own["twins"], strict=True)]
    splits = pd.concat([assignment.splits[stays], pd.Series("train", kept.index)]).reindex(admissions.index)
    notice = f"{len(kept):,} reviewed notes are added to train."
    return Assignment(splits, [*assignment.notices, notice], assignment.record)


def _assign_reviewed_alone(reviewed: pd.DataFrame, settings: SplitSettings, memory: SplitMemory) -> Assignment:
    is_blind = reviewed["split"] == BLIND
    if is_blind.all() or not is_blind.any():
        raise IcdlabError(
            "with reviewed notes alone, those that were coded without suggestions are the test set, and the others "
            "train. Both kinds are needed; `icdlab review --blind 0.2` hides suggestions for a fifth of the patients"
        )
    kept = reviewed[is_blind | ~_is_tied(reviewed, reviewed[is_blind])]
    assignment = assign_splits(
        kept.assign(split=kept["split"].map({BLIND: "test", REVIEWED: "train"})), settings, memory
    )
    notice = (
        "The test notes were coded without suggestions. The validation notes were not, which flatters their scores."
    )
    return Assignment(assignment.splits.reindex(reviewed.index), [*assignment.notices, notice], assignment.record)


def _is_tied(notes: pd.DataFrame, held_out: pd.DataFrame) -> pd.Series:
    return notes["patient"].isin(held_out["patient"]) | notes["twins"].isin(held_out["twins"])
