"""A cohort's folder, as every later stage reads it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from scipy.sparse import csr_array

from icdlab.data.cohort_record import COHORT_RECORD, CohortRecord, Task
from icdlab.data.given_splits import SPLITS
from icdlab.data.rare_words import StorableWords
from icdlab.errors import IcdlabError
from icdlab.files.hashing import hash_file
from icdlab.knowledge.codes import CodeSystem
from icdlab.knowledge.systems import SYSTEMS

GROUPS_TABLE = "groups.parquet"
Pieces = tuple[tuple[int, int], ...]  # one span of evidence, in order


def indicator(members: Sequence[Sequence[str]], columns: Sequence[str]) -> csr_array:
    """A boolean matrix with a row per list. Members that are not among `columns` are left out."""
    place = {name: index for index, name in enumerate(columns)}
    rows = [sorted({place[name] for name in names if name in place}) for names in members]
    indices = np.fromiter((index for row in rows for index in row), np.int32)
    bounds = np.cumsum([0, *map(len, rows)], dtype=np.int32)
    return csr_array((np.ones(len(indices), bool), indices, bounds), shape=(len(rows), len(columns)))


@dataclass(frozen=True)
class Corpus:
    folder: Path
    shows_spans: bool = True  # False for a trial whose key leaves them out

    @cached_property
    def record(self) -> CohortRecord:
        return CohortRecord.read(self.folder / COHORT_RECORD)

    @property
    def system(self) -> CodeSystem:
        return SYSTEMS[self.record.system]

    @property
    def labels(self) -> list[str]:
        return list(self.record.labels)

    @cached_property
    def ids(self) -> list[str]:
        return list(self._column("id").to_pylist())

    @cached_property
    def patients(self) -> np.ndarray:
        """A number per patient, for each row."""
        return np.asarray(self._column("patient").combine_chunks().dictionary_encode().indices)

    @cached_property
    def splits(self) -> np.ndarray:
        return np.array(self._column("split").to_pylist())

    @cached_property
    def twins(self) -> np.ndarray:
        """A number for each row, which it shares with the notes that are nearly the same."""
        path = self.folder / "twins.npy"
        return np.load(path) if path.exists() else np.arange(len(self.splits))  # format 1 did not look for any

    def has_earlier_twin(self, split: str) -> np.ndarray:
        """For each row of a split: whether it has a twin in a split that models meet earlier."""
        earlier = np.isin(self.splits, SPLITS[: SPLITS.index(split)])
        return np.isin(self.twins[self.splits == split], self.twins[earlier])

    @cached_property
    def codes(self) -> list[list[str]]:
        """All gold codes, whether or not they are labels."""
        return list(self._column("codes").to_pylist())

    @cached_property
    def targets(self) -> csr_array:
        return indicator(self.codes, self.labels)

    @cached_property
    def spans(self) -> dict[tuple[int, str], list[Pieces]]:
        """Gold evidence by (row, code), for the gold codes that have any."""
        if not self.shows_spans:
            raise IcdlabError("a recipe that reads gold spans must set `uses_spans`")
        spans: dict[tuple[int, str], list[Pieces]] = {}
        for span in pq.read_table(self.folder / "spans.parquet").to_pylist():
            if span["code"] in self.codes[span["row"]]:
                pieces = tuple(zip(span["starts"], span["ends"], strict=True))
                spans.setdefault((span["row"], span["code"]), []).append(pieces)
        return spans

    def groups(self, rows: np.ndarray) -> dict[str, list[str]]:
        """These rows' groups, by the name of what they go by."""
        path = self.folder / GROUPS_TABLE
        return pq.read_table(path).take(rows).to_pydict() if path.exists() else {}

    @cached_property
    def patient_ids(self) -> list[str]:
        return list(self._column("patient").to_pylist())

    def is_task_of(self, trained: Task) -> bool:
        """Format 1 hashed the notes' file, and not their content."""
        if (trained.label_hash, trained.split_hash) != (self.record.label_hash, self.record.split_hash):
            return False
        return trained.data_hash == self.record.data_hash or hash_file(self.folder / "notes.parquet").startswith(
            trained.data_hash
        )

    def rows(self, split: str) -> np.ndarray:
        return np.flatnonzero(self.splits == split)

    def texts(self, rows: np.ndarray | None = None) -> Iterator[str]:
        """The notes of these rows, or of all, streamed in the order of the file."""
        wanted = np.full(len(self.splits), rows is None)
        wanted[rows if rows is not None else slice(0)] = True
        start = 0
        file = pq.ParquetFile(self.folder / "notes.parquet", pre_buffer=False)  # or all that was read stays in memory
        for batch in file.iter_batches(512, columns=["text"]):
            yield from batch["text"].filter(wanted[start : start + len(batch)]).to_pylist()
            start += len(batch)

    def min_patients(self, wanted: int) -> int:
        """In how many patients' notes a word must occur before a model may store it."""
        return max(wanted, 5) if self.record.sensitivity == "restricted" else wanted

    def may_store(self, phrase: str) -> bool:
        """Besides `min_patients`, which protects nobody where patients are not known."""
        return self.record.has_patients or self.record.sensitivity != "restricted" or phrase in self._storable

    @cached_property
    def _storable(self) -> StorableWords:
        return StorableWords(self.texts(self.rows("train")), self.record.titles.values(), self.record.language)

    def _column(self, name: str) -> pa.ChunkedArray:
        return pq.read_table(self.folder / "notes.parquet", columns=[name])[name]
