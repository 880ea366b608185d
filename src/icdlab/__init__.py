"""Train, compare and serve explainable ICD coders."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from icdlab.allocation import tune_allocation
from icdlab.errors import IcdlabError
from icdlab.offline import silence_telemetry

if TYPE_CHECKING:
    from icdlab.coder import Coder
    from icdlab.files.notes import Note

__all__ = ["Coder", "IcdlabError", "Note"]

silence_telemetry()
tune_allocation()


def __getattr__(name: str) -> Any:
    # Imported on demand, so that the command line starts without numpy or torch.
    if module := {"Coder": "icdlab.coder", "Note": "icdlab.files.notes"}.get(name):
        return getattr(import_module(module), name)
    raise AttributeError(f"module 'icdlab' has no attribute {name!r}")
