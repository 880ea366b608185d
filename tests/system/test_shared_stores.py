"""A restricted study on an MLflow server with PostgreSQL and S3, and a DVC remote, as two colleagues would share it."""

import json
import re

import pytest
import servers
from building import TOYS
from pipelines import CHEAP, IDENTITY, MARKER, change, init, stages_run, write_table
from processes import free_port, run

from icdlab.workspace.layout import Workspace

pytestmark = pytest.mark.system
NOTE = "Known hypertension."


@pytest.fixture(scope="module")
def stores():
    with (
        servers.s3("mlflow", "dvc") as (client, variables),
        servers.postgres() as database,
        servers.mlflow_server(database, "mlflow", variables) as address,
    ):
        yield client, variables, address


def stored(client, bucket):
    return [client.get_object(Bucket=bucket, Key=key)["Body"].read() for key in servers.objects(client, bucket)]


def runs(folder):
    with Workspace(folder).tracker.open() as client:
        found = client.search_runs([client.get_experiment_by_name("study").experiment_id])
        return sorted((run.info.run_name, run.info.status, run.data.metrics.get("test_map")) for run in found)


def predict(folder):
    (folder.parent / "note.txt").write_text(NOTE)
    return json.loads(run(folder, "icdlab", "predict", "../note.txt", "--top=3"))


@pytest.fixture(scope="module")
def first(stores, tmp_path_factory):
    """Trained, tracked on the server and pushed. The raw table is then gone, as it is from a colleague's machine."""
    client, variables, address = stores
    top = tmp_path_factory.mktemp("shared")
    settings = CHEAP | {"models.caml": TOYS["caml"], "sweep.seeds": 2, "tracking.name": "study"}
    folder = init(top / "first", write_table(top / "notes.csv"), "tfidf,caml", settings)
    run(folder, "dvc", "remote", "add", "--default", "lab", "s3://dvc/study")
    change(Workspace(folder), {"tracking.uri": address})
    assert "set sharing.tracker to true" in run(folder, "dvc", "repro", status=1)
    change(Workspace(folder), {"sharing.tracker": True})
    run(folder, "dvc", "repro")
    run(folder, "dvc", "push", "--run-cache", **variables)
    pushed_by_default = stored(client, "dvc")
    change(Workspace(folder), {"sharing.dvc_remote": True})
    assert stages_run(run(folder, "dvc", "repro")) == ["fingerprint", "prepare", "plan"]
    run(folder, "dvc", "push", **variables)
    run(folder, "git", "add", ".")
    run(folder, "git", "commit", "-m", "First run", **IDENTITY)
    (top / "notes.csv").unlink()
    return folder, pushed_by_default


def clone(first, name, variables):
    run(first.parent, "git", "clone", first, name)
    run(first.with_name(name), "dvc", "pull", **variables)
    return first.with_name(name)


def test_restricted_outputs_are_pushed_only_after_the_setting(first, stores):
    def kinds(contents):
        return {kind for content in contents for kind in (b"PAR1", b"probabilities") if kind in content}

    assert not kinds(first[1]) and sum(map(len, first[1])) < 20_000
    assert len(kinds(stored(stores[0], "dvc"))) == 2


def test_runs_and_models_are_on_the_server_and_no_note_is(first, stores):
    assert [status for _, status, _ in runs(first[0])] == ["FINISHED"] * 6 and not (first[0] / "mlflow.db").exists()
    assert any(key.endswith("weights.safetensors") for key in servers.objects(stores[0], "mlflow"))
    assert not any(MARKER.encode() in content for content in stored(stores[0], "mlflow"))
    assert predict(first[0])["codes"][0]["code"] == "I10"
    assert stores[2] in run(first[0], "icdlab", "ui")


def test_a_clone_rebuilds_runs_and_champion_in_a_store_of_its_own(first, stores):
    folder = clone(first[0], "offline", stores[1])
    change(Workspace(folder), {"tracking.uri": None})
    assert stages_run(run(folder, "dvc", "repro")) == ["fingerprint", "prepare", "plan", "extract", "register"]
    assert runs(folder) == runs(first[0]) and predict(folder) == predict(first[0])


def test_a_clone_trains_only_what_is_new_and_respects_a_colleagues_promotion(first, stores):
    folder = clone(first[0], "second", stores[1])
    assert stages_run(run(folder, "dvc", "repro")) == ["fingerprint", "prepare", "extract"]
    assert runs(folder) == runs(first[0]) and predict(folder) == predict(first[0])
    best = json.loads((folder / "results/evaluation.json").read_text())["best_on_validation"]
    [other] = {"tfidf", "caml"} - {best}
    run(first[0], "icdlab", "promote", other, "--force")
    change(Workspace(folder), {"sweep.seeds": 3})
    output = run(folder, "dvc", "repro")
    assert "Training 1 of 4 trials" in output and re.search(rf"Champion: version \d, {other}@.*another clone", output)


def test_a_server_that_is_down_costs_no_trial_and_is_filled_in_later(first, stores):
    folder = clone(first[0], "cut-off", stores[1])
    change(Workspace(folder), {"tracking.uri": f"http://127.0.0.1:{free_port()}", "sweep.seeds": [0, 7]})
    output = run(folder, "dvc", "repro", status=1, MLFLOW_HTTP_REQUEST_MAX_RETRIES="0")
    assert "will be filled in later" in output and "Error: tracking.uri: http://127.0.0.1" in output
    change(Workspace(folder), {"tracking.uri": stores[2]})
    assert "train" not in stages_run(run(folder, "dvc", "repro"))
    with Workspace(folder).tracker.open() as client:
        [late] = client.search_runs([client.get_experiment_by_name("study").experiment_id], "run_name = 'caml seed 7'")
        assert late.info.status == "FINISHED" and len(client.get_metric_history(late.info.run_id, "curve/val_map")) == 6
