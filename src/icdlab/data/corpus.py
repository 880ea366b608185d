"""A cohort's folder, as every later stage reads it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from scipy.sparse import csr_array

from icdlab.files.atomic import read_json

TASK = ("data_hash", "label_hash", "split_hash")  # models can be compared only where these facts agree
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

    @cached_property
    def facts(self) -> dict[str, Any]:
        return dict(read_json(self.folder / "cohort.json"))

    @property
    def labels(self) -> list[str]:
        return list(self.facts["labels"])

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
    def codes(self) -> list[list[str]]:
        """All gold codes, whether or not they are labels."""
        return list(self._column("codes").to_pylist())

    @cached_property
    def targets(self) -> csr_array:
        return indicator(self.codes, self.labels)

    @cached_property
    def spans(self) -> dict[tuple[int, str], list[Pieces]]:
        """Gold evidence by (row, code), for the gold codes that have any."""
        spans: dict[tuple[int, str], list[Pieces]] = {}
        for span in pq.read_table(self.folder / "spans.parquet").to_pylist():
            if span["code"] in self.codes[span["row"]]:
                pieces = tuple(zip(span["starts"], span["ends"], strict=True))
                spans.setdefault((span["row"], span["code"]), []).append(pieces)
        return spans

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
        return max(wanted, 5) if self.facts["sensitivity"] == "restricted" else wanted

    def _column(self, name: str) -> pa.ChunkedArray:
        return pq.read_table(self.folder / "notes.parquet", columns=[name])[name]
