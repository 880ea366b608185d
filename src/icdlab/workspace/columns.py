"""The names that a workspace's tables give their columns, for the commands that read other such tables."""

from pathlib import Path

from icdlab.files.columns import Columns
from icdlab.settings import parse
from icdlab.workspace.layout import PARAMS, Workspace


def columns_here() -> Columns:
    """They are looked for first, and then the usual names."""
    workspace = Workspace.find(Path())
    written = (workspace.params.get("source") or {}).get("columns") if workspace else None
    columns: Columns = parse(Columns, written, f"{PARAMS}: source.columns")
    return columns.or_usual()
