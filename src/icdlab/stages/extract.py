"""Any source to the same Parquet tables."""

from icdlab.data.source_settings import SourceSettings
from icdlab.data.sources.reading import extract_source
from icdlab.files.atomic import atomic_folder
from icdlab.terminal import say
from icdlab.workspace import layout as at
from icdlab.workspace.layout import Workspace


def run(workspace: Workspace) -> None:
    settings = workspace.section("source", SourceSettings)
    with atomic_folder(workspace / at.EXTRACT) as out:
        extract = extract_source(settings, out)
    say(f"Read {settings.sensitivity} data: {', '.join(extract.files)}.")
