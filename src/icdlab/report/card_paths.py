"""Where model cards are kept."""

from pathlib import Path

from icdlab.models.manifest import model_name

CARDS = "cards"


def card_path(folder: Path, variant: str, key: str) -> Path:
    return folder / CARDS / f"{model_name(variant, key)}.md"
