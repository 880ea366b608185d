"""A cohort's concepts: every mention, and which concepts each note affirms."""

from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import batched
from pathlib import Path
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from pydantic import Field
from scipy.sparse import csr_array

from icdlab.concepts.mentions import MentionFinder
from icdlab.concepts.vocabulary import read_vocabulary
from icdlab.data.corpus import Corpus, indicator
from icdlab.files.hashing import hash_rows
from icdlab.files.records import Record
from icdlab.parallel import spread
from icdlab.settings import Settings
from icdlab.text.language import NEGEX, RuleSet

CONCEPT_RECORD = "concepts.json"
NOTES_AT_ONCE = 500
TEXT, NUMBER = pa.string(), pa.int32()
MENTIONS = pa.schema(
    dict(row=NUMBER, concept=TEXT, start=NUMBER, end=NUMBER, assertion=TEXT)
    | dict(trigger=TEXT, trigger_start=NUMBER, trigger_end=NUMBER)
)


class ConceptSettings(Settings):
    vocabulary: Path | None = None  # ShifaMind's 160 concepts unless given
    min_prevalence: float = Field(0.01, ge=0, le=1)  # among training notes; 0 keeps the vocabulary fixed
    assertions: Literal["context", "negex"] = "context"


class ConceptRecord(Record):
    names: list[str]
    prevalence: list[float]  # among training notes
    rules: RuleSet
    affirmed_per_note: float
    share_not_affirmed: float  # of the concepts that notes name
    labels_hash: str = ""  # of all that a model learns from: the names, the rules and what each note affirms
    made_from: str = ""  # a hash of the cohort, the settings and the vocabulary


@dataclass(frozen=True)
class Concepts:
    names: list[str]
    rule_set: str
    affirmed: csr_array  # notes x concepts

    @classmethod
    def load(cls, folder: Path) -> Concepts:
        record = ConceptRecord.read(folder / CONCEPT_RECORD)
        affirmed = pq.read_table(folder / "affirmed.parquet")["concepts"].to_pylist()
        return cls(record.names, record.rules, indicator(affirmed, record.names))


@dataclass(frozen=True)
class _Annotated:
    """Some notes."""

    mentions: pa.Table | None
    affirmed: list[list[str]]
    named: int  # concepts, each counted once a note


def _annotate(terms: tuple[str, ...], rule_set: str, notes: list[tuple[int, str]]) -> _Annotated:
    found = {row: _finder(terms, rule_set).find(text) for row, text in notes}
    rows = [(row, *mention) for row, mentions in found.items() for mention in mentions]
    return _Annotated(
        mentions=pa.table(list(zip(*rows, strict=True)), schema=MENTIONS) if rows else None,
        affirmed=[sorted({m.concept for m in mentions if m.assertion == "affirmed"}) for mentions in found.values()],
        named=sum(len({m.concept for m in mentions}) for mentions in found.values()),
    )


_finder = lru_cache(1)(MentionFinder)


def annotate(corpus: Corpus, settings: ConceptSettings, out: Path, made_from: str = "", cores: int = 1) -> None:
    rule_set = NEGEX if settings.assertions == "negex" else corpus.record.language
    terms = tuple(read_vocabulary(settings.vocabulary))
    affirmed: list[list[str]] = []
    named, batches = 0, batched(enumerate(corpus.texts()), NOTES_AT_ONCE)
    with pq.ParquetWriter(out / "mentions.parquet", MENTIONS) as writer:
        for part in spread(partial(_annotate, terms, rule_set), batches, cores):
            affirmed += part.affirmed
            named += part.named
            if part.mentions:
                writer.write_table(part.mentions)
    pq.write_table(pa.table({"concepts": pa.array(affirmed, pa.list_(TEXT))}), out / "affirmed.parquet")

    training = corpus.rows("train")
    prevalence = indicator(affirmed, terms)[training].sum(axis=0) / max(1, len(training))
    kept = np.flatnonzero(prevalence >= settings.min_prevalence)
    names = [terms[index] for index in kept]
    ConceptRecord(
        names=names,
        prevalence=prevalence[kept].tolist(),
        rules=rule_set,
        affirmed_per_note=sum(map(len, affirmed)) / len(affirmed),
        share_not_affirmed=1 - sum(map(len, affirmed)) / max(1, named),
        labels_hash=hash_rows([names, rule_set, *(sorted(set(own).intersection(names)) for own in affirmed)]),
        made_from=made_from,
    ).write(out / CONCEPT_RECORD)
