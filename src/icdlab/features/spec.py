"""A feature is described by its settings and built into a folder."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar

from icdlab.data.corpus import Corpus
from icdlab.files.hashing import hash_value
from icdlab.files.named import NamedFiles
from icdlab.settings import Settings


@dataclass(frozen=True)
class FeatureInputs:
    corpus: Corpus
    articles: Path | None = None
    files: NamedFiles = field(default_factory=NamedFiles)
    cores: int = 1


class FeatureSpec(Settings):
    version: ClassVar[int] = 1  # goes up when the same settings come to build something else

    @abstractmethod
    def build(self, inputs: FeatureInputs, needed: Mapping[str, Path], out: Path) -> None: ...

    def needs(self) -> dict[str, FeatureSpec]:
        """Features that must be built first."""
        return {}

    def also_reads(self, inputs: FeatureInputs) -> Any:
        """Hashes and versions of whatever it reads besides the notes and their split."""
        return None

    def key(self, inputs: FeatureInputs) -> str:
        cohort = inputs.corpus.record
        return hash_value(
            [type(self).__name__, self.version, self.model_dump(mode="json")],
            [cohort.data_hash, cohort.split_hash, cohort.privacy],
            [spec.key(inputs) for spec in self.needs().values()],
            self.also_reads(inputs),
        )
