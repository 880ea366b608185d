"""Sixteen clients for a minute against `icdlab serve` on loopback: `python -m benchmarks.service MODEL`."""

import json
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from random import Random

import httpx
import numpy as np
import psutil

from icdlab import Coder
from icdlab.data.sources.demo import CONDITIONS, invent_note

CLIENTS, SECONDS = 16, 60


@contextmanager
def served(model: str | Path) -> Iterator[tuple[str, psutil.Popen]]:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    command = [Path(sys.executable).with_name("icdlab"), "serve", "--model", model, f"--port={port}"]
    with psutil.Popen(command, stdout=subprocess.DEVNULL) as server:
        try:
            for _ in range(600):
                with suppress(httpx.TransportError):
                    httpx.get(f"http://127.0.0.1:{port}/health")
                    break
                time.sleep(0.1)
            yield f"http://127.0.0.1:{port}", server
        finally:
            server.terminate()


def client(address: str, number: int, expected: dict[str, list[str]], deadline: float) -> list[tuple[float, bool]]:
    """Each request's latency, and whether the answer was the one for its own note."""
    random, outcomes = Random(number), []
    with httpx.Client(timeout=SECONDS) as session:
        while (started := time.monotonic()) < deadline:
            note = {"id": f"{number}-{len(outcomes)}", "text": random.choice(list(expected))}
            response = session.post(f"{address}/predict", json={"notes": [note]})
            result = response.json()["results"][0] if response.is_success else {"id": None, "codes": []}
            right = (result["id"], [code["code"] for code in result["codes"]]) == (note["id"], expected[note["text"]])
            outcomes.append((time.monotonic() - started, right))
    return outcomes


def main(model: str) -> None:
    texts = [invent_note(Random(seed), Random(seed).sample(list(CONDITIONS), 4)) for seed in range(200)]
    coder = Coder.load(model)
    expected = {text: [code.code for code in coder.predict(text, evidence=False)[0].codes] for text in texts}
    with served(model) as (address, server), ThreadPoolExecutor(CLIENTS) as pool:
        deadline, memory = time.monotonic() + SECONDS, []
        running = [pool.submit(client, address, number, expected, deadline) for number in range(CLIENTS)]
        for _ in range(6):
            time.sleep(SECONDS / 6)
            memory.append(server.memory_info().rss // 2**20)
        latencies, right = np.array([outcome for future in running for outcome in future.result()]).T
    times = {f"p{share}_ms": round(1000 * np.percentile(latencies, share)) for share in (50, 99)}
    counts = {"requests": len(right), "wrong": int((right == 0).sum()), "per_second": round(len(right) / SECONDS)}
    print(json.dumps({"model": coder.manifest.model, **counts, **times, "memory_mb_each_10_s": memory}))


if __name__ == "__main__":
    main(sys.argv[1])
