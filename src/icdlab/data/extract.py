"""The Parquet tables that every source is turned into."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from icdlab.data.source_settings import IdSettings, SourceSettings
from icdlab.errors import IcdlabError
from icdlab.files.dates import DateStyle
from icdlab.files.hashing import hash_file
from icdlab.files.ids import Ids
from icdlab.files.records import Record
from icdlab.settings import Sensitivity

EXTRACT_RECORD = "source.json"
TABLES = ("notes.parquet", "codes.parquet", "titles.parquet", "spans.parquet")
TEXT = pa.string()
# `order` sorts the notes of one admission. `split` is null unless the source brings its own.
NOTES = pa.schema(dict(note_id=TEXT, admission=TEXT, patient=TEXT, order=TEXT, split=TEXT, text=pa.large_string()))
CODES = pa.schema(dict(admission=TEXT, code=TEXT, system=TEXT, procedure=pa.bool_()))
TITLES = pa.schema(dict(code=TEXT, system=TEXT, title=TEXT))
# A span of gold evidence may come in pieces. Offsets are into the note.
SPANS = pa.schema(dict(note_id=TEXT, code=TEXT, starts=pa.list_(pa.int64()), ends=pa.list_(pa.int64())))

REVIEWED, BLIND = "reviewed", "blind"  # in place of a split, for notes from the review page
# What else is known of an admission: its groups, and under `DATE` its date as it was written. Format 1 has none.
TRAITS, TRAITS_TABLE, DATE = pa.schema(dict(admission=TEXT, name=TEXT, value=TEXT)), "traits.parquet", ""
# The other spellings of patients' ids, by which a workspace may remember them. It is absent if there are none.
SPELLINGS_TABLE = "spellings.parquet"


class ExtractRecord(Record):
    kind: str
    system: str
    language: str
    sensitivity: Sensitivity
    files: dict[str, str]  # name to SHA-256
    dropped: dict[str, int]  # note rows, by reason
    notices: list[str]
    has_patients: bool = True  # if not, each admission stands in for a patient
    made_from: str = ""  # a hash of the settings and the files
    ids: IdSettings = IdSettings()  # these two are settings that the cohort needs as well
    dates: DateStyle = "auto"


@dataclass(frozen=True)
class SourceIds:
    """Every id that a source's files hold. Readers pass each through here."""

    patients: Ids
    encounters: Ids
    notes: Ids

    @classmethod
    def new(cls, settings: IdSettings) -> SourceIds:
        return cls(settings.new("patient"), settings.new("encounter"), settings.new("note"))

    def settle(self) -> list[str]:
        """Returns a notice for each kind of which some id has several spellings."""
        counts = {ids.what: len(set(ids.settle().values())) for ids in (self.patients, self.encounters, self.notes)}
        return [
            f"{count:,} {what} ids are written in more than one way; each is read as one {what}."
            for what, count in counts.items()
            if count
        ]


@dataclass
class Extract:
    """What a reader fills. Notes go to disk as they come; the rest is small."""

    folder: Path
    ids: SourceIds
    codes: list[pa.Table] = field(default_factory=list)
    titles: list[pa.Table] = field(default_factory=list)
    traits: list[pa.Table] = field(default_factory=list)
    spans: list[dict[str, Any]] = field(default_factory=list)
    reviewed: list[dict[str, Any]] = field(default_factory=list)  # notes, which follow the source's
    dropped: Counter[str] = field(default_factory=Counter)  # note rows, by reason
    files: dict[str, str] = field(default_factory=dict)  # name to SHA-256
    notices: list[str] = field(default_factory=list)
    has_patients: bool = True
    conflict: IcdlabError | None = None  # between two rows, which the spelling of their ids may yet explain

    def add_file(self, path: Path) -> None:
        """By its name, with its folder's if that is taken."""
        self.files[f"{path.parent.name}/" * (path.name in self.files) + path.name] = hash_file(path)

    def write_notes(self, batches: Iterable[pa.Table]) -> None:
        path = self.folder / "notes.parquet"
        with pq.ParquetWriter(path, NOTES, use_dictionary=False, write_statistics=False) as writer:
            for batch in chain(batches, [pa.Table.from_pylist(self.reviewed, NOTES)] * bool(self.reviewed)):
                writer.write_table(batch.select(NOTES.names).cast(NOTES))

    def finish(self, settings: SourceSettings, made_from: str) -> ExtractRecord:
        for name, tables, schema in (
            ("codes", self.codes, CODES),
            ("titles", self.titles, TITLES),
            ("traits", self.traits, TRAITS),
        ):
            parts = [table.select(schema.names).cast(schema) for table in tables]
            pq.write_table(pa.concat_tables(parts or [schema.empty_table()]), self.folder / f"{name}.parquet")
        pq.write_table(pa.Table.from_pylist(self.spans, SPANS), self.folder / "spans.parquet")
        stand_ins = {} if self.has_patients else self.ids.notes.respelled | self.ids.encounters.respelled
        if respelled := dict(sorted((stand_ins | self.ids.patients.respelled).items())):
            spellings = {"spelling": list(respelled), "patient": list(respelled.values())}
            pq.write_table(pa.table(spellings), self.folder / SPELLINGS_TABLE)
        record = ExtractRecord(
            kind=settings.kind,
            system=settings.system,
            language=settings.language,
            sensitivity=settings.sensitivity,
            files=self.files,
            dropped=self.dropped,
            notices=self.notices,
            has_patients=self.has_patients,
            made_from=made_from,
            ids=settings.ids,
            dates=settings.dates,
        )
        record.write(self.folder / EXTRACT_RECORD)
        return record


def read_spellings(extract: Path) -> dict[str, list[str]]:
    """By patient."""
    path, spellings = extract / SPELLINGS_TABLE, dict[str, list[str]]()
    for row in pq.read_table(path).to_pylist() if path.exists() else ():
        spellings.setdefault(row["patient"], []).append(row["spelling"])
    return spellings
