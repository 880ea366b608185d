import os
import tempfile
from functools import cache
from pathlib import Path

import pytest
import torch
from building import demo_bench
from hypothesis import settings

settings.register_profile("quick", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("quick")
torch.set_num_threads(1)
os.environ["HF_HUB_OFFLINE"] = "1"
os.environ["ICDLAB_STARTER_ENCODER"] = "none"
os.environ.setdefault("ICDLAB_CACHE", str(Path(tempfile.gettempdir()) / f"icdlab-tests-{os.getuid()}"))


@pytest.fixture(scope="session")
def bench(tmp_path_factory):
    """A small synthetic cohort, on which models are fitted once each."""
    return demo_bench(tmp_path_factory.mktemp("bench"))


@pytest.fixture(scope="session")
def fitted(bench):
    return cache(bench.fit)


@pytest.fixture
def lab(tmp_path, monkeypatch):
    from studies import Lab  # which a bare GPU host cannot import

    return Lab(tmp_path, monkeypatch)
