"""Running icdlab and its tools as users do: in processes of their own."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import psutil
import pytest


def environment(**extra):
    return os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"} | extra


def run(folder, *command, status=0, **extra):
    result = subprocess.run(
        list(map(str, command)),
        cwd=folder,
        env=environment(**extra),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=900,
    )
    assert status is None or bool(result.returncode) == bool(status), result.stdout[-4000:]
    return result.stdout


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.1)
    return value


@contextmanager
def started(folder, *command, log=subprocess.DEVNULL, **extra):
    process = subprocess.Popen(
        list(map(str, command)),
        cwd=folder,
        env=environment(**extra),
        stdout=log,
        stderr=log,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a shell's background job ignores it
    )
    try:
        yield process
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


@contextmanager
def serving(folder, *command, ready="/health", **options):
    """Yields the address of a server that is given a free loopback port, and its process."""
    port = free_port()
    with started(folder, *command, "--port", port, **options) as process:

        def answers():
            assert process.poll() is None, "the server has ended"
            with suppress(httpx.TransportError):
                return httpx.get(f"http://127.0.0.1:{port}{ready}").is_success

        wait_for(answers)
        yield f"http://127.0.0.1:{port}", process


def marked_processes(name, value):
    """The live processes that inherited an environment variable."""
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.status() != psutil.STATUS_ZOMBIE and process.environ().get(name) == value:
                found.append(process)
    return found


def latex_problems(tables, folder):
    """What pdflatex says sticks out of an article that has these tables."""
    if not shutil.which("pdflatex"):
        pytest.skip("pdflatex is not on PATH")
    body = "".join(f"\\input{{{table}}}\\clearpage\n" for table in tables)
    opening = r"\documentclass{article}\usepackage{booktabs}\begin{document}"
    (folder / "paper.tex").write_text(f"{opening}\n{body}\\end{{document}}\n")
    log = run(folder, "pdflatex", "-interaction=nonstopmode", "-halt-on-error", "paper.tex")
    return [line for line in log.splitlines() if "Overfull" in line or "too large" in line]
