"""The table of features, and building each once."""

from functools import partial
from pathlib import Path
from typing import Any

from icdlab.features.articles import ArticleSpec, TopicSpec
from icdlab.features.given import FileSpec
from icdlab.features.pieces import PieceSpec
from icdlab.features.spec import FeatureSpec, Material
from icdlab.features.words import WordSpec
from icdlab.files.atomic import build_once

SPECS: dict[str, type[FeatureSpec]] = {s.__name__: s for s in (WordSpec, PieceSpec, ArticleSpec, TopicSpec, FileSpec)}


def describe_spec(spec: FeatureSpec) -> dict[str, Any]:
    return {"kind": type(spec).__name__, "settings": spec.model_dump(mode="json")}


def spec_from(description: dict[str, Any]) -> FeatureSpec:
    return SPECS[description["kind"]](**description["settings"])


def build_feature(spec: FeatureSpec, material: Material, cache: Path) -> Path:
    """The feature's folder under `cache`, built now unless it is there."""
    needed = {name: build_feature(other, material, cache) for name, other in spec.needs().items()}
    return build_once(cache / spec.key(material), partial(spec.build, material, needed))
