"""Any source to the same Parquet tables."""

from icdlab.data.source_settings import SourceSettings
from icdlab.data.sources.reading import source_of
from icdlab.files.atomic import atomic_folder
from icdlab.terminal import say
from icdlab.workspace import layout as at
from icdlab.workspace.extracts import make_extract
from icdlab.workspace.inputs import absent_inputs
from icdlab.workspace.layout import Workspace


def run(workspace: Workspace) -> None:
    with atomic_folder(workspace / at.EXTRACT) as out:
        extract = make_extract(workspace, out)
    source = workspace.section("source", SourceSettings)
    for line in () if absent_inputs(workspace, "extract") else source_of(source).preview(source):
        say(line)
    say(f"Read {extract.sensitivity} data: {', '.join(extract.files)}.")
