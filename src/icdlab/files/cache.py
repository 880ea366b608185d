"""Where icdlab keeps what it builds from public knowledge, for all of a user's workspaces. No note goes there."""

import os
from pathlib import Path


def cache_folder() -> Path:
    home = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    return Path(os.environ.get("ICDLAB_CACHE") or Path(home) / "icdlab")
