"""The table of sources. A new one is an object and a line here."""

from pathlib import Path

import pyarrow.parquet as pq

from icdlab.data.extract import Extract, ExtractRecord, SourceIds
from icdlab.data.source_settings import SourceSettings
from icdlab.data.sources.codiesp import CodiEsp
from icdlab.data.sources.demo import Demo
from icdlab.data.sources.evidence import read_evidence
from icdlab.data.sources.mimic import Mimic3, Mimic4
from icdlab.data.sources.reviewed import read_reviewed
from icdlab.data.sources.source import Source
from icdlab.data.sources.table import PlainTable, read_titles
from icdlab.data.suffixes import read_suffixes
from icdlab.errors import IcdlabError

SOURCES: dict[str, Source] = {
    "demo": Demo(),
    "mimic-iv": Mimic4(),
    "mimic-iii": Mimic3(),
    "codiesp": CodiEsp(),
    "table": PlainTable(),
}


def source_of(settings: SourceSettings) -> Source:
    if settings.kind not in SOURCES:
        raise IcdlabError(f"source.kind: choose from {', '.join(SOURCES)}")
    SOURCES[settings.kind].check(settings)
    return SOURCES[settings.kind]


def extract_source(settings: SourceSettings, folder: Path, made_from: str = "") -> ExtractRecord:
    """The files are read a second time if some id turns out to have several spellings."""
    source, ids = source_of(settings), SourceIds.new(settings.ids)
    source.require_files(settings)
    extract = _read(source, settings, Extract(folder, ids))
    if notices := ids.settle():
        extract = _read(source, settings, Extract(folder, ids, notices=notices))
    if extract.conflict:
        raise extract.conflict
    if isinstance(source, PlainTable) and settings.system != "icd9":
        read_suffixes(extract, settings)
    return extract.finish(settings, made_from)


def _read(source: Source, settings: SourceSettings, extract: Extract) -> Extract:
    read_reviewed([*settings.reviewed, *source.reviews(settings)], settings.code_system, extract)
    source.read(settings, extract)
    if not isinstance(source, PlainTable) and (extract.reviewed or settings.evidence):
        _add_published_ids(extract, settings.kind)
    if any(note["patient"] == note["note_id"] for note in extract.reviewed):
        extract.has_patients = False
    if settings.titles:
        read_titles(settings.titles, settings.code_system, extract)
    if settings.evidence:
        read_evidence(settings.evidence, settings.code_system, extract)
    return extract


def _add_published_ids(extract: Extract, corpus: str) -> None:
    """A published corpus writes each id in one way, but the user's files that refer to it may not."""
    notes = pq.read_table(extract.folder / "notes.parquet", columns=["note_id", "patient"])
    own = notes.slice(0, len(notes) - len(extract.reviewed))
    extract.ids.notes.add_all(own["note_id"].to_pylist(), corpus, is_own=True)
    extract.ids.patients.add_all(own["patient"].to_pylist(), corpus, is_own=True)
