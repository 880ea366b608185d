"""Ray: a private cluster on this machine, loopback only and behind a token, or one that is already running."""

import logging
import os
import secrets
import shutil
import socket
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from icdlab.allocation import DEFAULTS
from icdlab.errors import IcdlabError
from icdlab.files.atomic import remove_abandoned
from icdlab.offline import TELEMETRY_OFF

PREFIX = "icdlab-"
MAX_TEMP_PATH = 12  # Ray's sockets lie about 90 characters below it, and a socket's path ends at 107
PRIVATE_CLUSTER = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # binds loopback, on Linux too
    "RAY_AUTH_MODE": "token",
    "RAY_AUTH_TOKEN": secrets.token_hex(32),
    # When Ray's own monitor kills a worker, Tune ends every trial. When the kernel does, it retries that one.
    "RAY_memory_monitor_refresh_ms": "0",
}
TUNE = {
    "RAY_ACCEL_ENV_VAR_OVERRIDE_ON_ZERO": "1",  # a trial without a GPU sees none
    "RAY_AIR_NEW_OUTPUT": "0",  # the other output ignores `verbose`
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",
    "TUNE_DISABLE_SIGINT_HANDLER": "1",  # checkpoints are the trainer's, so Ctrl-C may stop at once
    "TUNE_WARN_EXCESSIVE_EXPERIMENT_CHECKPOINT_SYNC_THRESHOLD_S": "0",
}
QUIET = {"log_to_driver": False, "logging_level": logging.ERROR}


@contextmanager
def connect(address: str | None) -> Iterator[Path]:
    """Start Ray or join it, and yield a private folder that is deleted afterwards."""
    os.environ.update(TUNE | ({} if address else PRIVATE_CLUSTER))  # Ray reads some of these on import
    import ray

    short = len(tempfile.gettempdir()) <= MAX_TEMP_PATH
    temporary = Path(tempfile.gettempdir() if short or address else "/tmp")
    remove_abandoned(temporary, PREFIX)
    folder = Path(tempfile.mkdtemp(prefix=f"{PREFIX}{os.getpid()}-", dir=temporary))
    try:
        _join(address) if address else _start(folder)
        yield folder
    finally:
        ray.shutdown()
        shutil.rmtree(folder, ignore_errors=True)


def _start(folder: Path) -> None:
    import ray

    # Even with statistics off, Ray's head asks the clouds' metadata services where it runs,
    # unless it finds this file in the home folder.
    (folder / "ray_bootstrap_config.yaml").write_text("{}")
    workers = {"env_vars": {"HOME": str(Path.home())}}
    with _environment({"HOME": str(folder)}):
        options = {"include_dashboard": False, "object_store_memory": 200 * 2**20, "_temp_dir": str(folder)}
        ray.init(address="local", runtime_env=workers, **options, **QUIET)


def _join(address: str) -> None:
    """The nodes are sent this very copy of icdlab, so that none trains with other code than a trial's key says."""
    import ray
    from ray.exceptions import AuthenticationError

    workers = {"py_modules": [str(Path(__file__).parents[1])], "env_vars": TELEMETRY_OFF | DEFAULTS | TUNE}
    host, _, port = (os.environ.get("RAY_ADDRESS", "") if address == "auto" else address).rpartition(":")
    try:
        if port.isdigit():  # Ray itself would keep trying for many minutes
            socket.create_connection((host, int(port)), timeout=10).close()
        ray.init(address=address, runtime_env=workers, **QUIET)
    except AuthenticationError:
        raise IcdlabError(
            "the cluster refused this login; set RAY_AUTH_MODE and RAY_AUTH_TOKEN as it has them"
        ) from None
    except OSError, RuntimeError:
        raise IcdlabError(
            f"resources.address: no Ray cluster could be joined at {address}. "
            "Run this on one of its nodes, with its versions of Python and Ray"
        ) from None


@contextmanager
def _environment(changes: Mapping[str, str]) -> Iterator[None]:
    before = dict(os.environ)
    os.environ.update(changes)
    try:
        yield
    finally:
        for name in changes:
            del os.environ[name]
        os.environ.update({name: before[name] for name in changes if name in before})
