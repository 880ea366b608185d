"""Where each kept model's own part of a report is."""

from pathlib import Path

from icdlab.models.manifest import model_name

MODELS, CARD = "models", "card.md"


def model_report(report: Path, variant: str, key: str) -> Path:
    return report / MODELS / model_name(variant, key)
