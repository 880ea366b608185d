"""The one exception that users are meant to read."""

import traceback
from pathlib import Path


class IcdlabError(Exception):
    """A problem that the user can fix. The message names the cause and never quotes a note."""


def describe(error: BaseException) -> str:
    """Say what went wrong in words that are safe to log.

    Other libraries' messages may repeat their input, which may be a note, so only their type
    and origin are given.
    """
    if isinstance(error, IcdlabError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return f"{error.strerror}: {error.filename}" if error.filename else error.strerror
    if isinstance(error, MemoryError) or "OutOfMemory" in type(error).__name__:
        return "out of memory"
    frames = traceback.extract_tb(error.__traceback__)[-4:]
    places = " > ".join(f"{Path(frame.filename).name}:{frame.lineno}" for frame in frames)
    return f"unexpected {type(error).__name__} at {places} (ICDLAB_DEBUG=1 shows the traceback)"
