"""Sweeps on Ray nodes that have declared GPUs and cannot see the workspace. The tests run in order, and lose nodes."""

import json
import re
import shutil
from collections import Counter
from contextlib import suppress

import psutil
import pytest
import servers
from building import TOYS, save_tiny_encoder, write_rows
from pipelines import CHEAP, MARKER, change, init, write_table
from processes import free_port, run, started, wait_for
from studies import MINE

from icdlab.workspace.layout import Workspace

pytestmark = pytest.mark.system
SHARES = {"plm-icd": 1, "caml": 0.5, "tfidf": 0, "ledger": 0}
SETTINGS = CHEAP | {
    "models.caml": TOYS["caml"],
    "models.caml.training.epochs": 30,
    "models.ledger": {"steps": 20, "folds": 2, "vocabulary": "terms.csv"},
    "models.plm-icd": {"encoder": {"name": "bert", "chunk": 32}, "training": {"epochs": 1}},
    "sweep.seeds": 2,
    "resources": {"cpus": 1, "checkpoint_seconds": 0.2},
}
NODES = [{"num_cpus": 2, "num_gpus": 1}, {"num_cpus": 3, "num_gpus": 2}, {"num_cpus": 4}]
# The nodes' cards are only declared, so the driver is told that torch can use them.
WITH_CARDS = """
from contextlib import contextmanager
from icdlab import cli
from icdlab.cluster import sweep
from icdlab.training.device import Card

@contextmanager
def connect(*arguments, connect=sweep.connect):
    with connect(*arguments) as joined:
        from icdlab.cluster import nodes
        nodes.smallest_card = lambda say: Card("declared", 2**36)
        yield joined

sweep.connect = connect
cli.main()
"""
TRAIN_WITH_CARDS = ("python", "-c", WITH_CARDS, "stage", "train")
LINE = re.compile(r"(\S+)(?: seed (\d))?: (started|\d+ s) on node (\w+)(?: with GPU (\d))?")


@pytest.fixture(scope="module")
def top(tmp_path_factory):
    return tmp_path_factory.mktemp("driver")


@pytest.fixture(scope="module")
def alone(top):
    """The sweep on one machine. It names a vocabulary and an encoder by relative paths."""
    folder = init(top / "alone", write_table(top / "notes.csv"), ",".join(reversed(SHARES)), SETTINGS)
    write_rows(folder / "terms.csv", [("term", "code"), ("raised pressure", "I10")])
    save_tiny_encoder(folder / "bert")
    run(folder, "dvc", "repro", "train")
    return folder


@pytest.fixture(scope="module")
def cluster(top, alone):
    with (
        servers.s3("cluster") as (client, variables),
        servers.ray_nodes(NODES, top, variables) as found,
    ):
        yield *found[:2], variables | found[2], client, found[3]


def copy_of(alone, name, settings):
    folder = shutil.copytree(alone, alone.with_name(name))
    shutil.rmtree(folder / ".icdlab/store/trials")
    change(Workspace(folder), settings)
    return folder


def predictions(folder):
    return {path.parts[-3:]: path.read_bytes() for path in folder.glob("results/trials/*/*/test.safetensors")}


def kill_node(raylet):
    for member in [psutil.Process(raylet), *psutil.Process(raylet).children(recursive=True)]:
        with suppress(psutil.NoSuchProcess):
            member.kill()


def test_what_cannot_work_is_refused_at_once(alone, cluster, top):
    address, _, variables, client, _ = cluster
    folder = copy_of(alone, "refused", {"resources.address": address, "resources.storage": "s3://cluster/refused"})
    for settings, message in [
        ({}, "set sharing.cluster to true"),
        ({"sharing.cluster": True, "resources.cpus": 4}, "asks for 4 CPUs and 0.125 GPUs, and no node has that"),
        ({"resources.cpus": 1, "resources.address": f"127.0.0.1:{free_port()}"}, "no Ray cluster could be joined"),
    ]:
        change(Workspace(folder), settings)
        assert message in run(folder, *TRAIN_WITH_CARDS, status=1, **variables)
    assert not servers.objects(client, "cluster")


def test_a_search_through_a_mounted_folder(alone, cluster, tmp_path):
    """Of a user's own model, whose file the nodes cannot see."""
    search = {"trials": 2, "space": {"inverse_penalty": {"choice": [1.0, 100.0]}}}
    resources = {"address": cluster[0], "storage": str(tmp_path)}
    settings = {
        "resources": resources,
        "sharing.cluster": True,
        "sweep": {"run": ["mine"], "seeds": 1},
        "search.mine": search,
    }
    folder = copy_of(alone, "mounted", settings | {"models.mine.recipe": "mine.py:Mine"})
    (folder / "mine.py").write_text(MINE)
    output = run(folder, "dvc", "repro", "train", **cluster[2])
    assert "on node" in output and "Torch cannot use the GPUs" in output and "with GPU" not in output
    assert len(json.loads((folder / "results/trials/mine/search/search.json").read_text())["trials"]) == 2
    assert [path.stat().st_mode & 0o077 for path in tmp_path.glob("trials/*")] == [0]


def test_losing_the_only_node_that_would_do_ends_the_stage(alone, cluster, tmp_path):
    resources = {"address": cluster[0], "storage": str(tmp_path), "cpus": 4, "gpus": 0}
    folder = copy_of(alone, "stranded", {"resources": resources, "sharing.cluster": True})
    script = "from icdlab import cli; from icdlab.cluster import tuning; tuning.PATIENCE_SECONDS = 3; cli.main()"
    with (
        (folder / "log").open("w") as log,
        started(folder, "python", "-c", script, "stage", "train", log=log, **cluster[2]) as process,
    ):
        wait_for(lambda: process.poll() is not None or "started on" in (folder / "log").read_text())
        kill_node(list(cluster[1].values())[2])
        assert process.wait(120) == 1
    assert "Error: the cluster has lost every node with 4 CPUs" in (folder / "log").read_text()


def test_a_sweep_survives_a_node_and_gives_the_single_machines_results(alone, cluster):
    address, raylets, variables, client, nodes_folder = cluster
    resources = {"address": address, "storage": "s3://cluster/study", "gpus": {"caml": 0.5, "plm-icd": 1}}
    folder = copy_of(alone, "spread", {"resources": resources, "sharing.cluster": True, "sweep.seeds": 3})
    log, (head, other, _) = folder / "log", raylets

    def caml_has_a_checkpoint_on_the_other_node():
        keys = [name.rpartition("/")[2] for name in servers.objects(client, "cluster") if "/running/" in name]
        there = [key for key in keys if any(nodes_folder.glob(f"icdlab-node-{raylets[other]}-*/running/{key}/*.pt"))]
        return there and re.search(rf"caml seed \d: started on node {other}", log.read_text())

    run(folder, "icdlab", "stage", "plan")
    with log.open("w") as file, started(folder, *TRAIN_WITH_CARDS, log=file, **variables) as process:
        wait_for(lambda: process.poll() is not None or caml_has_a_checkpoint_on_the_other_node(), 300)
        kill_node(raylets[other])
        assert process.wait(600) == 0, log.read_text()
    output = log.read_text()
    assert "node was lost; resuming" in output and "FAILED" not in output
    assert predictions(alone).items() < predictions(folder).items() and len(predictions(folder)) == 8
    assert any(json.loads(path.read_text())["resumed"] for path in folder.glob("results/trials/*/*/trial.json"))

    with Workspace(folder).tracker.open() as tracker:
        [live] = tracker.search_runs(
            [tracker.get_experiment_by_name("icdlab").experiment_id], "run_name = 'caml seed 2'"
        )
        assert len(tracker.get_metric_history(live.info.run_id, "curve/val_map")) == 30

    loads, peaks = Counter(), Counter()
    for model, _, event, node, gpu in LINE.findall(output):
        assert bool(gpu) == bool(SHARES[model])
        loads[node, gpu] += SHARES[model] * (1 if event == "started" else -1)
        peaks[model] = max(peaks[model], loads[node, gpu])
    assert max(peaks.values()) == peaks["caml"] == 1, output
    assert {place for place in loads if place[1]} == {(head, "0"), (other, "0"), (other, "1")}

    assert not [name for name in servers.objects(client, "cluster") if "/running/" in name]
    assert not list(nodes_folder.glob(f"icdlab-node-{raylets[head]}-*"))
    assert not [p for p in nodes_folder.glob("ray/**/*") if p.is_file() and MARKER.encode() in p.read_bytes()]
    shutil.rmtree(folder / ".icdlab/store/trials")
    assert "Training 0 of 8" in run(folder, "icdlab", "stage", "train", **variables)
