"""A feature is described by its settings and built into a folder."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from icdlab.data.corpus import Corpus
from icdlab.files.hashing import hash_modules, hash_value
from icdlab.settings import Settings


@dataclass(frozen=True)
class Material:
    corpus: Corpus
    articles: Path | None = None
    home: Path = Path()

    def locate(self, path: Path | str) -> Path:
        """Relative paths count from the workspace."""
        return self.home / Path(path).expanduser()


class FeatureSpec(Settings):
    @abstractmethod
    def build(self, material: Material, needed: Mapping[str, Path], out: Path) -> None: ...

    def needs(self) -> dict[str, "FeatureSpec"]:
        """Features that must be built first."""
        return {}

    def outside_inputs(self, material: Material) -> str:
        """A hash of what is read besides the corpus."""
        return ""

    def key(self, material: Material) -> str:
        return hash_value(
            type(self).__name__,
            self.model_dump(mode="json"),
            [material.corpus.facts[name] for name in ("data_hash", "sensitivity")],
            [spec.key(material) for spec in self.needs().values()],
            self.outside_inputs(material),
            hash_modules(type(self).__module__),
        )
