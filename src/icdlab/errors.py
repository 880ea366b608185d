"""The one exception that users are meant to read."""

import traceback
from pathlib import Path

DISK_FULL = "the disk is full. Free some space and run this again; finished work is kept"


class IcdlabError(Exception):
    """A problem that the user can fix. The message names the cause and never quotes a note."""


def describe(error: BaseException) -> str:
    """Say what went wrong in words that are safe to log.

    Other libraries' messages may repeat their input, which may be a note, so only their type
    and origin are given.
    """
    if isinstance(error, IcdlabError):
        return str(error)
    causes = [str(cause) for cause in (error, error.__context__)]
    if any(sign in cause for cause in causes for sign in ("No space left", "disk is full", "quota exceeded")):
        return DISK_FULL
    if isinstance(error, OSError) and error.strerror:
        return f"{error.strerror}: {error.filename}" if error.filename else error.strerror
    if isinstance(error, MemoryError) or "OutOfMemory" in type(error).__name__ or "can't allocate memory" in causes[0]:
        return "out of memory; lower training.pass_tokens or max_tokens, or set encoder.checkpointing"
    frames = traceback.extract_tb(error.__traceback__)[-4:]
    places = " > ".join(f"{Path(frame.filename).name}:{frame.lineno}" for frame in frames)
    return f"unexpected {type(error).__name__} at {places} (ICDLAB_DEBUG=1 shows the traceback)"
