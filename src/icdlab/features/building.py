"""The table of features, and building each once."""

from pathlib import Path
from typing import Any

from icdlab.errors import IcdlabError
from icdlab.features.articles import ArticleSpec, TopicSpec
from icdlab.features.code_index import IndexSpec
from icdlab.features.given import FileSpec, FolderSpec
from icdlab.features.glossary import GlossarySpec
from icdlab.features.pieces import PieceSpec
from icdlab.features.spec import FeatureInputs, FeatureSpec
from icdlab.features.words import WordSpec
from icdlab.files.atomic import build_once
from icdlab.files.records import Record

KINDS: tuple[type[FeatureSpec], ...] = (
    WordSpec,
    PieceSpec,
    ArticleSpec,
    TopicSpec,
    FileSpec,
    FolderSpec,
    IndexSpec,
    GlossarySpec,
)
SPECS = {kind.__name__: kind for kind in KINDS}


class PlannedFeature(Record):
    kind: str
    settings: dict[str, Any]

    @classmethod
    def of(cls, spec: FeatureSpec) -> PlannedFeature:
        if type(spec) not in SPECS.values():
            raise IcdlabError(f"a model's features are among {', '.join(SPECS)}; compute any other in its `fit`")
        return cls(kind=type(spec).__name__, settings=spec.model_dump(mode="json"))

    @property
    def spec(self) -> FeatureSpec:
        return SPECS[self.kind](**self.settings)


def build_feature(spec: FeatureSpec, inputs: FeatureInputs, cache: Path) -> Path:
    """The feature's folder under `cache`, built now unless it is there. It is named by its key."""

    def build(out: Path) -> None:
        spec.build(inputs, {name: build_feature(other, inputs, cache) for name, other in spec.needs().items()}, out)

    return build_once(cache / spec.key(inputs), build)
