"""Real PostgreSQL, S3, MLflow and Ray on loopback, each with fresh secrets."""

import json
import os
import secrets
import shutil
import subprocess
import sys
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import pytest
from processes import free_port, run, serving, started, wait_for

# With these Ray listens on loopback only, and reports to nobody.
RAY_GUARDS = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_AUTH_MODE": "token", "RAY_memory_monitor_refresh_ms": "0"}


@contextmanager
def short_folder():
    """For sockets, whose paths end at 107 characters."""
    with tempfile.TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True) as folder:
        yield Path(folder)


@contextmanager
def postgres():
    """Yields a database's URI."""
    found = [*sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb")), *filter(None, [shutil.which("initdb")])]
    if not found:
        pytest.skip("PostgreSQL is not installed")
    programs, port, password = Path(found[0]).resolve().parent, free_port(), secrets.token_hex(16)
    user = ["setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups"] if os.geteuid() == 0 else []
    with short_folder() as folder:
        (folder / "password").write_text(password)
        for path in (folder, folder / "password") if user else ():
            shutil.chown(path, "nobody")
        run(
            folder, *user, programs / "initdb", "-N", "-U", "mlflow", "-A", "scram-sha-256", "--pwfile=password", "data"
        )
        with started(
            folder, *user, programs / "postgres", "-D", "data", "-F", "-h", "127.0.0.1", "-p", port, "-k", folder
        ) as server:
            wait_for(lambda: "accepting" in run(folder, programs / "pg_isready", "-h", folder, "-p", port, status=None))
            yield f"postgresql+psycopg2://mlflow:{password}@127.0.0.1:{port}/postgres"
            server.send_signal(3)  # its children leave the process group, so it must end them itself
            server.wait(30)


@contextmanager
def s3(*buckets):
    """Yields a client, and the variables by which others reach the same store."""
    import boto3
    from botocore.config import Config
    from botocore.exceptions import BotoCoreError, ClientError

    if not shutil.which("weed"):
        pytest.skip("SeaweedFS's `weed` is not on PATH")
    key, secret = secrets.token_hex(8), secrets.token_hex(16)
    ports = {
        f"{part}.port{kind}": free_port() for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")
    }
    endpoint = f"http://127.0.0.1:{ports['s3.port']}"
    variables = {"AWS_ACCESS_KEY_ID": key, "AWS_SECRET_ACCESS_KEY": secret}
    with short_folder() as folder:
        options = ["-ip=127.0.0.1", "-dir=.", "-s3", "-s3.port.iceberg=0", "-master.telemetry=false"]
        options += [
            "-master.volumeSizeLimitMB=64",
            "-volume.max=100",
            "-volume.minFreeSpace=100MiB",
            "-master.raftHashicorp",
        ]
        options += [f"-{part}.localSocket={folder / part}.sock" for part in ("filer", "s3")]
        options += [f"-{name}={port}" for name, port in ports.items()]
        with started(folder, "weed", "server", *options, **variables):
            credentials = {name.lower(): value for name, value in variables.items()}
            client = boto3.client(
                "s3", "us-east-1", endpoint_url=endpoint, config=Config(retries={"max_attempts": 0}), **credentials
            )
            for bucket in buckets:

                def made(bucket=bucket):
                    with suppress(BotoCoreError, ClientError):
                        return client.create_bucket(Bucket=bucket)

                wait_for(made)
            assert httpx.get(f"{endpoint}/{buckets[0]}").status_code == 403
            yield client, variables | {"AWS_ENDPOINT_URL": endpoint, "AWS_DEFAULT_REGION": "us-east-1"}


def objects(client, bucket):
    pages = client.get_paginator("list_objects_v2").paginate(Bucket=bucket)
    return [entry["Key"] for page in pages for entry in page.get("Contents", []) if not entry["Key"].endswith("/")]


@contextmanager
def mlflow_server(database, bucket, variables):
    """With the options of infra/compose.yaml. Yields its address."""
    command = ["mlflow", "server", f"--backend-store-uri={database}", f"--artifacts-destination=s3://{bucket}"]
    quiet = {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false", "MLFLOW_ENABLE_AI_GATEWAY": "false"}
    with (
        short_folder() as folder,
        serving(folder, *command, "--host=127.0.0.1", "--workers=1", **variables, **quiet) as (address, _),
    ):
        yield address


@contextmanager
def ray_nodes(sizes, hidden, variables):
    """Yields the address, each node's Ray process by node id, the variables that log in, and the nodes' /tmp.

    Where a mount namespace can be had, the nodes cannot see into the folder `hidden`.
    """
    login = RAY_GUARDS | {"RAY_AUTH_TOKEN": secrets.token_hex(32)}
    command = [sys.executable, __file__, json.dumps(sizes)]
    if shutil.which("unshare") and not subprocess.run(["unshare", "-m", "true"]).returncode:
        command = ["unshare", "-m", "sh", "-c", 'mount -t tmpfs none "$0" && exec "$@"', hidden, *command]
    with short_folder() as folder:
        (folder / "ray_bootstrap_config.yaml").write_text("{}")  # or the head asks cloud metadata services
        own = {"HOME": str(folder), "TMPDIR": str(folder)}
        own["RAY_USAGE_STATS_REPORT_URL"] = f"http://127.0.0.1:{free_port()}"
        with started(folder, *command, **variables, **login, **own) as process:
            wait_for(lambda: process.poll() is not None or (folder / "nodes.json").exists())
            yield *json.loads((folder / "nodes.json").read_text()), login, folder


def _run_nodes(sizes):
    import signal

    from ray.cluster_utils import Cluster

    from icdlab.files.atomic import write_json

    impatient = {
        "health_check_initial_delay_ms": 0,
        "health_check_period_ms": 1000,
        "health_check_failure_threshold": 8,
    }
    cluster = Cluster(True, head_node_args=sizes[0] | {"include_dashboard": False, "_system_config": impatient})
    nodes = [cluster.head_node, *(cluster.add_node(**size) for size in sizes[1:])]
    raylets = {node.node_id[:6]: node.all_processes["raylet"][0].process.pid for node in nodes}
    write_json(Path("nodes.json"), [cluster.address, raylets])
    signal.pause()


if __name__ == "__main__":
    _run_nodes(json.loads(sys.argv[1]))
