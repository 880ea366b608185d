import os
from functools import cache

import pytest
import torch
from building import Bench, make_cohort
from hypothesis import settings

settings.register_profile("quick", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("quick")
torch.set_num_threads(1)
os.environ["HF_HUB_OFFLINE"] = "1"


@pytest.fixture(scope="session")
def bench(tmp_path_factory):
    """A small synthetic cohort, on which models are fitted once each."""
    folder = tmp_path_factory.mktemp("bench")
    source = {"kind": "demo", "system": "icd10", "sensitivity": "synthetic", "patients": 300}
    return Bench(folder, make_cohort(folder, source, {"labels": {"top": 6, "exclude": ["Z87.891"]}}))


@pytest.fixture(scope="session")
def fitted(bench):
    return cache(bench.fit)
