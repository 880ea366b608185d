"""No patient moves."""

from collections import Counter

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from icdlab.data.split_memory import SplitMemory
from icdlab.data.splits import SplitSettings, assign_splits


def divide(patients, memory, given_split=None, **settings):
    """As the cohort stage does it."""
    rows = pd.DataFrame(
        {"patient": [f"p{n}" for n in patients], "split": given_split, "codes": [[n % 7] for n in patients]}
    ).assign(twins=range(len(patients)))
    assignment = assign_splits(rows, SplitSettings(**settings), memory)
    memory.remember(assignment.record.rule, assignment.record.patients)
    return dict(zip(patients, assignment.splits, strict=True))


@given(
    cohorts=st.lists(st.lists(st.integers(0, 120), min_size=3, max_size=90, unique=True), min_size=2, max_size=5),
    method=st.sampled_from(["patients", "stratified-patients"]),
    given_split=st.sampled_from([None, "train"]),
    shuffles_first=st.booleans(),
)
def test_whoever_comes_and_goes_nobody_moves(cohorts, method, given_split, shuffles_first, tmp_path_factory):
    memory, seen = SplitMemory(tmp_path_factory.mktemp("memory"), shuffles_first), {}
    for patients in cohorts:
        for patient, split in divide(patients, memory, given_split, method=method).items():
            assert seen.setdefault(patient, split) == split


def test_separate_workspaces_agree_on_every_patient_that_they_share():
    before, after = (divide(range(count), SplitMemory()) for count in (1652, 1656))
    assert before.items() < after.items()
    shares = {split: count / 20_000 for split, count in Counter(divide(range(20_000), SplitMemory()).values()).items()}
    assert shares == pytest.approx({"train": 0.7, "val": 0.15, "test": 0.15}, abs=0.01)


@pytest.mark.parametrize("seed", range(20))
def test_chance_leaves_no_split_of_a_small_cohort_short(seed):
    sizes = Counter(divide(range(67), SplitMemory(), seed=seed).values())
    assert min(sizes.values()) >= 10


def test_other_settings_divide_anew_and_the_old_ones_restore_their_split(tmp_path):
    memory, method = SplitMemory(tmp_path), "stratified-patients"
    first = divide(range(200), memory, method=method)
    assert divide(range(200), memory, method=method, seed=1) != first
    assert first.items() < divide(range(300), memory, method=method).items()


def test_a_cohort_carries_the_splits_of_patients_who_have_left_to_a_colleague(tmp_path):
    ours, theirs, method = SplitMemory(tmp_path / "ours"), SplitMemory(tmp_path / "theirs"), "stratified-patients"
    first = divide(range(200), ours, method=method)
    rows = pd.DataFrame(
        {"patient": [f"p{n}" for n in range(100)], "twins": range(100), "split": None, "codes": [[0]] * 100}
    )
    assign_splits(rows, SplitSettings(method=method), ours).record.write(tmp_path / "splits.json")
    theirs.adopt(tmp_path)
    assert divide(range(200), theirs, method=method) == first
