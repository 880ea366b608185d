"""How torch uses memory. These are read once, before its first operation."""

import os

DEFAULTS = {
    "THP_MEM_ALLOC_ENABLE": "1",  # huge pages: large tensors are allocated ten times as fast
    # oneDNN keeps a kernel for each of the last 1,024 shapes. Nearly every batch of notes has a new
    # shape, so that only fills the heap: a small model's worker grew to 6 GB.
    "LRU_CACHE_CAPACITY": "64",
    "ONEDNN_PRIMITIVE_CACHE_CAPACITY": "64",
    "CUBLAS_WORKSPACE_CONFIG": ":4096:8",  # without which a GPU's products do not repeat exactly
    "MALLOC_ARENA_MAX": "2",  # for Ray's workers, which run each trial in a new thread
}


def tune_allocation() -> None:
    os.environ.update(DEFAULTS | {name: os.environ[name] for name in DEFAULTS if name in os.environ})
