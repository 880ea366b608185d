"""Any source to the same Parquet tables."""

from icdlab.files.atomic import atomic_folder
from icdlab.terminal import say
from icdlab.workspace import layout as at
from icdlab.workspace.extracts import make_extract
from icdlab.workspace.layout import Workspace


def run(workspace: Workspace) -> None:
    with atomic_folder(workspace / at.EXTRACT) as out:
        extract = make_extract(workspace, out)
    say(f"Read {extract.sensitivity} data: {', '.join(extract.files)}.")
