"""A model from a user's own file. The file's text travels with its trials and is saved with the model."""

import linecache
import sys
import traceback
from functools import cache
from types import ModuleType
from typing import TYPE_CHECKING

from icdlab.errors import IcdlabError
from icdlab.files.hashing import hash_value
from icdlab.files.records import Record

if TYPE_CHECKING:
    from icdlab.models.base import Recipe


class OwnCode(Record):
    file: str  # for messages
    source: str

    @property
    def hash(self) -> str:
        return hash_value(self.source)

    def recipe_class(self, name: str) -> type[Recipe]:
        """This runs the file."""
        from icdlab.models.base import Recipe

        found = getattr(_run(self), name, None)
        if not (isinstance(found, type) and issubclass(found, Recipe)):
            raise IcdlabError(f"{self.file} has no class {name} that extends icdlab's Recipe")
        if found.__abstractmethods__:
            raise IcdlabError(f"{self.file}: {name} lacks the methods {', '.join(sorted(found.__abstractmethods__))}")
        return found


@cache
def _run(code: OwnCode) -> ModuleType:
    module = ModuleType(f"icdlab_own_{code.hash}")
    sys.modules[module.__name__] = module  # where pydantic and dataclasses look up a class's annotations
    linecache.cache[code.file] = (len(code.source), None, code.source.splitlines(keepends=True), code.file)
    try:
        exec(compile(code.source, code.file, "exec"), vars(module))
    except Exception as error:  # no note has been read, so the message can be shown
        raise IcdlabError(_describe(error, code.file)) from None
    return module


def _describe(error: Exception, file: str) -> str:
    lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == file]
    place = f"{file}, line {lines[-1]}" if lines else file
    advice = ". A model is one file, and imports installed packages only" if isinstance(error, ImportError) else ""
    return f"{place}: {type(error).__name__}: {error}{advice}"
