"""Train, compare and serve explainable ICD coders."""

from typing import TYPE_CHECKING, Any

from icdlab.errors import IcdlabError
from icdlab.offline import silence_telemetry

if TYPE_CHECKING:
    from icdlab.coder import Coder

__all__ = ["Coder", "IcdlabError"]

silence_telemetry()


def __getattr__(name: str) -> Any:
    # Imported on demand, so that the command line starts without numpy or torch.
    if name == "Coder":
        from icdlab.coder import Coder

        return Coder
    raise AttributeError(f"module 'icdlab' has no attribute {name!r}")
