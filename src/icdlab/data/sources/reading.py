"""Picks the reader for a source."""

from pathlib import Path

from icdlab.data.extract import Extract
from icdlab.data.source_settings import SourceSettings
from icdlab.data.sources.codiesp import read_codiesp
from icdlab.data.sources.demo import write_demo
from icdlab.data.sources.mdace import read_mdace
from icdlab.data.sources.mimic import read_mimic_iii, read_mimic_iv
from icdlab.data.sources.table import read_plain_table, read_titles


def extract_source(settings: SourceSettings, folder: Path) -> Extract:
    paths, extract = settings.existing_paths(), Extract(folder)
    match settings.kind:
        case "demo":
            write_demo(folder / "synthetic-physionet", settings.patients)
            read_mimic_iv([folder / "synthetic-physionet"], extract)
        case "mimic-iv":
            read_mimic_iv(paths, extract)
        case "mimic-iii":
            read_mimic_iii(paths, extract)
        case "codiesp":
            read_codiesp(paths[0], settings.language, extract)
        case "table":
            read_plain_table(settings, extract)
    if settings.titles:
        read_titles(settings.titles, settings.system, extract)
    if settings.evidence:
        read_mdace(settings.evidence, extract)
    extract.finish(settings)
    return extract
