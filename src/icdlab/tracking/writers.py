"""The processes that have left something for MLflow in the journal's folder. A file's name begins with its writer's."""

from contextlib import suppress
from pathlib import Path

import psutil


def process_name(pid: int) -> str:
    """Its id may later be another's, but not with the same time of birth."""
    return f"{pid}-{round(psutil.Process(pid).create_time() - psutil.boot_time())}"


def is_being_written(file: Path) -> bool:
    name = file.name.partition(".")[0]
    with suppress(psutil.NoSuchProcess):
        pid = int(name.partition("-")[0])
        return process_name(pid) == name and psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    return False


def left_behind(folder: Path) -> list[Path]:
    """By processes that have ended."""
    return [file for file in sorted(folder.glob("[0-9]*")) if not is_being_written(file)]


def hold_open(folder: Path, run_id: str, pid: int) -> Path:
    """Say that a run is to be closed as killed, if it is still running when that process has ended."""
    folder.mkdir(parents=True, exist_ok=True)
    marker = folder / f"{process_name(pid)}.{run_id}.open"
    marker.touch()
    return marker
