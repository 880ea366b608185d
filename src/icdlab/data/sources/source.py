"""What every kind of source offers."""

from abc import ABC, abstractmethod
from pathlib import Path

from icdlab.data.extract import Extract
from icdlab.data.source_settings import SourceSettings
from icdlab.errors import IcdlabError


class Source(ABC):
    # Every admission was billed, so one without codes was coded in another system. Elsewhere, no code is a decision.
    billed = False
    reads_whole_folders = False

    @abstractmethod
    def read(self, settings: SourceSettings, extract: Extract) -> None: ...

    @abstractmethod
    def files(self, path: Path) -> list[Path]:
        """The files that it reads at or below one of `source.paths`."""

    def check(self, settings: SourceSettings) -> None:
        """Refuse settings that cannot fit this source, before any file is read."""
        if not settings.code_system.has_rules:
            raise IcdlabError(f"source.system: the codes of {settings.kind} have a system; set icd10 or icd9")

    def reviews(self, settings: SourceSettings) -> list[Path]:
        """Those of its files that come from the review page."""
        return []

    def preview(self, settings: SourceSettings) -> list[str]:
        """What it takes the files for, after a glance at them. It stops if it cannot tell."""
        return []

    def require_files(self, settings: SourceSettings) -> None:
        if not settings.paths:
            raise IcdlabError("source.paths is empty; name your data in params.yaml, or with `init --data`")
        for path in settings.paths:
            if not path.exists():
                raise IcdlabError(f"source.paths: {path} does not exist")
