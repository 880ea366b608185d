"""The labelled notes that models are tested on: a split of the study, or tables from outside."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np

from icdlab.data.cohort import build_outside
from icdlab.data.corpus import Corpus
from icdlab.data.labels import LabelSettings
from icdlab.data.source_settings import SourceSettings
from icdlab.data.sources.reading import extract_source
from icdlab.files.hashing import hash_value
from icdlab.settings import Sensitivity


def name_of(paths: Sequence[Path]) -> str:
    return paths[0].name.partition(".")[0] or "notes"


@dataclass(frozen=True)
class Labelled:
    name: str
    corpus: Corpus  # whose record is not read, since outside tables have none
    split: str
    sensitivity: Sensitivity
    has_patients: bool
    is_external: bool
    digest: str
    groups: dict[str, list[str]] = field(default_factory=dict)
    notices: Sequence[str] = ()  # of what was left out when they were read

    @classmethod
    def of_study(cls, corpus: Corpus, split: str) -> Labelled:
        record, groups = corpus.record, corpus.groups(corpus.rows(split))
        digest = hash_value(record.task.as_json(), split)
        return cls(split, corpus, split, record.sensitivity, record.has_patients, False, digest, groups)

    @classmethod
    def read(cls, source: SourceSettings, labels: LabelSettings, scratch: Path) -> Labelled:
        """`scratch` gets a copy of the notes."""
        extract, cohort = scratch / "extract", scratch / "cohort"
        for folder in (extract, cohort):
            folder.mkdir(parents=True)
        record = extract_source(source, extract)
        notices = build_outside(extract, labels, cohort)
        corpus, name = Corpus(cohort), name_of(source.paths)
        digest = hash_value(record.files, source.model_dump(mode="json", exclude={"paths"}), labels.model_dump())
        groups = corpus.groups(corpus.rows("test"))
        return cls(name, corpus, "test", record.sensitivity, record.has_patients, True, digest, groups, notices)

    @cached_property
    def rows(self) -> np.ndarray:
        return self.corpus.rows(self.split)

    @cached_property
    def ids(self) -> list[str]:
        return [self.corpus.ids[row] for row in self.rows]

    @cached_property
    def codes(self) -> list[list[str]]:
        return [self.corpus.codes[row] for row in self.rows]

    @property
    def patients(self) -> np.ndarray:
        return np.asarray(self.corpus.patients[self.rows])

    def texts(self, notes: Sequence[int] | None = None) -> Iterator[str]:
        """Of these places among its notes, in their order there."""
        return self.corpus.texts(self.rows if notes is None else self.rows[list(notes)])
