"""Stops an installation on Windows, before pip has installed anything."""

import sys
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

if sys.platform == "win32":
    sys.exit("icdlab needs Linux or macOS, for their file locks, links and signals. On Windows, install it within WSL.")


class PlatformCheck(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        """Loading this file is the check."""
