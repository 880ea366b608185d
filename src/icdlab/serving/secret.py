"""The secret in the address of `icdlab review`. It outlasts a restart, so that an open tab recovers."""

import hmac
import os
import secrets
import stat
import sys
from contextlib import suppress
from pathlib import Path

from icdlab.files.atomic import atomic, open_private

KEY_BYTES = 32


def review_secret(journal: Path, port: int) -> str:
    """Each port has its own, so a program on one port cannot pass a tab's challenge on to the server on another."""
    path = journal.with_name(f".{journal.name}.key")
    if not _is_sound(path):
        with atomic(path) as scratch, open_private(scratch, "wb") as file:
            file.write(secrets.token_bytes(KEY_BYTES))
    return hmac.digest(path.read_bytes(), str(port).encode(), "sha256").hex()


def proof(secret: str, challenge: str) -> str:
    """That this server has the secret. The page asks for it before it sends anything."""
    return hmac.digest(secret.encode(), challenge.encode(), "sha256").hex()


def make_output_private() -> None:
    """The address may be going to a log, which the shell made readable by everyone."""
    with suppress(OSError):  # it is no file, or not this user's
        if stat.S_ISREG(os.fstat(sys.stdout.fileno()).st_mode):
            os.fchmod(sys.stdout.fileno(), 0o600)


def _is_sound(path: Path) -> bool:
    """A key that another user wrote, or could have read, is no secret."""
    if not path.exists():
        return False
    status = path.lstat()
    return (status.st_mode, status.st_uid, status.st_size) == (stat.S_IFREG | 0o600, os.getuid(), KEY_BYTES)
