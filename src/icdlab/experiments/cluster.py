"""A private Ray cluster on this machine: loopback only, behind a token, and silent."""

import logging
import os
import secrets
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from icdlab.errors import IcdlabError
from icdlab.experiments.resources import ResourceSettings
from icdlab.files.atomic import remove_abandoned

PREFIX = "icdlab-"
MAX_TEMP_PATH = 12  # Ray's sockets lie about 90 characters below it, and a socket's path ends at 107
GUARDS = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # binds loopback, on Linux too
    "RAY_AUTH_MODE": "token",
    "RAY_AUTH_TOKEN": secrets.token_hex(32),
    "RAY_ACCEL_ENV_VAR_OVERRIDE_ON_ZERO": "1",  # a trial without a GPU sees none
    # When Ray's own monitor kills a worker, Tune ends every trial. When the kernel does, it retries that one.
    "RAY_memory_monitor_refresh_ms": "0",
    "RAY_AIR_NEW_OUTPUT": "0",  # the other output ignores `verbose`
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",
    "TUNE_DISABLE_SIGINT_HANDLER": "1",  # checkpoints are the trainer's, so Ctrl-C may stop at once
    "TUNE_WARN_EXCESSIVE_EXPERIMENT_CHECKPOINT_SYNC_THRESHOLD_S": "0",
}


@contextmanager
def local_cluster() -> Iterator[Path]:
    """Start Ray, and yield a private folder that is deleted with it."""
    os.environ.update(GUARDS)  # Ray reads some of these on import
    import ray

    short = len(tempfile.gettempdir()) <= MAX_TEMP_PATH
    temporary = Path(tempfile.gettempdir() if short else "/tmp")
    remove_abandoned(temporary, PREFIX)
    folder = Path(tempfile.mkdtemp(prefix=f"{PREFIX}{os.getpid()}-", dir=temporary))
    # Even with statistics off, Ray's head asks the clouds' metadata services where it runs,
    # unless it finds this file in the home folder.
    (folder / "ray_bootstrap_config.yaml").write_text("{}")
    home = str(Path.home())
    try:
        with _environment({"HOME": str(folder)}):
            ray.init(
                address="local",
                include_dashboard=False,
                log_to_driver=False,
                logging_level=logging.ERROR,
                object_store_memory=200 * 2**20,
                runtime_env={"env_vars": {"HOME": home}},
                _temp_dir=str(folder),
            )
        yield folder
    finally:
        ray.shutdown()
        shutil.rmtree(folder, ignore_errors=True)


def per_trial(settings: ResourceSettings, available: Mapping[str, float], trials: int) -> dict[str, float]:
    """What each trial asks for. Ray would wait for ever on a request that it cannot meet."""
    cpus, gpus = int(available.get("CPU", 0)), available.get("GPU", 0)
    gpu = float(gpus > 0) if settings.gpus is None else settings.gpus
    at_once = min(trials, int(gpus / gpu) if gpu else cpus)
    cpu = settings.cpus or max(1, cpus // max(1, at_once))
    if cpu > cpus or gpu > gpus:
        raise IcdlabError(f"resources: a trial asks for {cpu} CPUs and {gpu:g} GPUs, but there are {cpus} and {gpus:g}")
    return {"cpu": cpu, "gpu": gpu}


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
