"""The table of sources. A new one is an object and a line here."""

from pathlib import Path

from icdlab.data.extract import Extract, ExtractRecord
from icdlab.data.source_settings import SourceSettings
from icdlab.data.sources.codiesp import CodiEsp
from icdlab.data.sources.demo import Demo
from icdlab.data.sources.evidence import read_evidence
from icdlab.data.sources.mimic import Mimic3, Mimic4
from icdlab.data.sources.reviewed import read_reviewed
from icdlab.data.sources.source import Source
from icdlab.data.sources.table import PlainTable, read_titles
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
    source, extract = source_of(settings), Extract(folder)
    source.require_files(settings)
    read_reviewed([*settings.reviewed, *source.reviews(settings)], settings.code_system, extract)
    source.read(settings, extract)
    if any(note["patient"] == note["note_id"] for note in extract.reviewed):
        extract.has_patients = False
    if settings.titles:
        read_titles(settings.titles, settings.code_system, extract)
    if settings.evidence:
        read_evidence(settings.evidence, settings.code_system, extract)
    return extract.finish(settings, made_from)
