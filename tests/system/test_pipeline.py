"""One restricted workspace, in a deep path with spaces, driven through DVC, Ray and MLflow as a user would."""

import json
import os
import re
import shutil
import signal
import sqlite3
import subprocess
import sys
import zipfile
from pathlib import Path

import httpx
import psutil
import pytest
import yaml
from building import REPOSITORY, TOYS, WORDS
from pipelines import CHEAP, IDENTITY, MARKER, init, stages_run, write_table
from playwright.sync_api import expect
from processes import environment, marked_processes, run, serving, started, wait_for

from icdlab.workspace.lock import locked_stages

pytestmark = pytest.mark.system
SETTINGS = CHEAP | {
    "source.system": "icd10",
    "models.caml": TOYS["caml"],
    "models.ledger": TOYS["ledger"] | {"near_matches": True},
    "models.shifamind": TOYS["shifamind"] | {"training": {"epochs": 1}},
    "models.diverging": {"extends": "caml", "training": {"lr": 1e38, "warmup": 0, "weight_decay": 1e9}},
    "search.caml": {"trials": 4, "grace_epochs": 1, "space": {"training.lr": {"log": [1e-5, 0.03]}}},
}
# DVC keeps the notes, as it must. Everything else is searched for the marker.
HOLDS_NOTES = re.compile(r"notes\.parquet$|data/linked/|\.dvc/cache/|case-studies\.restricted")


def query(workspace, sql):
    return sqlite3.connect(workspace / "mlflow.db").execute(sql).fetchall()


@pytest.fixture(scope="module")
def first_run(tmp_path_factory):
    """Where it can, this runs with no network but loopback and with every connection traced."""
    top = tmp_path_factory.mktemp("pipeline")
    folder = init(
        top / ("a deep folder " * 6).strip() / "my work",
        write_table(top / "notes.csv"),
        "tfidf,ledger,caml,caml+mcda,shifamind,diverging",
        SETTINGS,
    )
    command = ["dvc", "repro"]
    if all(map(shutil.which, ("unshare", "ip", "strace"))) and not subprocess.run(["unshare", "-n", "true"]).returncode:
        trace = f"strace -f --seccomp-bpf -qq -e trace=connect,sendto,sendmmsg,bind -e signal=none -s 0 -o {top}/trace"
        command = ["unshare", "-n", "sh", "-c", f"ip link set lo up && {trace} dvc repro"]
    return folder, run(folder, *command, TMPDIR=str(folder.parent), ICDLAB_TEST=str(top)), top


@pytest.fixture
def workspace(first_run):
    return first_run[0]


def test_it_ends_with_a_leaderboard_and_what_to_try(first_run):
    workspace, output, top = first_run
    assert all(
        part in output
        for part in ("Leaderboard", "Champion: version", "icdlab predict", "FAILED, and in no figure: diverging")
    )
    assert "Traceback" not in output
    wait_for(lambda: not marked_processes("ICDLAB_TEST", str(top)), 5)
    search = json.loads((workspace / "results/trials/caml/search/search.json").read_text())
    trained = json.loads((workspace / "results/trials/caml/seed-0/trial.json").read_text())
    assert len(search["trials"]) == 4 and trained["settings"]["training"]["lr"] == search["winner"]["training.lr"]
    assert query(workspace, "select count(*) from tags where key = 'kind' and value = 'search'") == [(4,)]
    assert search["winner"] == max(search["trials"], key=lambda trial: trial["score"])["settings"]


def test_no_address_but_loopback_is_tried_or_listened_on(first_run):
    trace = first_run[2] / "trace"
    if not trace.exists():
        pytest.skip("this needs strace, ip and the right to make a network namespace")
    calls = re.findall(
        r'(\w+)\(.*?sin6?_port=htons\((\d+)\).*?(?:inet_addr\(|inet_pton\(AF_INET6, )"([^"]+)"', trace.read_text()
    )
    addresses = {
        address for call, port, address in calls if (call, port) != ("bind", "0")
    }  # that one only picks a free port
    assert "127.0.0.1" in addresses and addresses <= {"127.0.0.1", "::1", "::ffff:127.0.0.1"}


def test_a_second_run_does_nothing_and_dvc_shows_metrics_and_plots(workspace):
    lock = (workspace / "dvc.lock").read_text()
    assert (
        stages_run(run(workspace, "dvc", "repro")) == ["fingerprint", "prepare"]
        and (workspace / "dvc.lock").read_text() == lock
    )
    assert "val.ledger" in run(workspace, "dvc", "metrics", "show", "--md")
    run(workspace, "dvc", "plots", "show")
    assert "caml+mcda" in (workspace / "dvc_plots/index.html").read_text()


def test_an_experiment_in_a_temporary_copy_trains_only_its_new_trials(workspace):
    run(workspace, "git", "add", ".")
    run(workspace, "git", "commit", "-m", "First run", **IDENTITY)
    changes = ["-S", "sweep.seeds=2", "-S", "sweep.run=[tfidf,caml]"]
    output = run(workspace, "dvc", "exp", "run", "--temp", "--name", "more-seeds", *changes, **IDENTITY)
    assert "Training 1 of 3 trials" in output and "caml seed 1" in output and "extract" not in stages_run(output)
    assert query(workspace, "select count(*) from runs where name like 'more-seeds%'") == [(1,)]
    trained = "select name from runs join tags using (run_uuid) where value = 'dvc exp run --name more-seeds'"
    assert [name for (name,) in query(workspace, trained) if "seed " in name] == ["caml seed 1"]
    assert query(workspace, "select count(*) from runs where name = 'caml seed 0'") == [(1,)]


def test_the_run_that_mlflow_opens_records_the_sweep(workspace):
    trials = query(workspace, "select run_uuid from tags where key = 'kind' and value = 'trial'")
    output = run(workspace, "mlflow", "run", ".", "--env-manager", "local")
    [opened] = set(re.findall(r"\b[0-9a-f]{32}\b", output))
    assert stages_run(output) == ["fingerprint", "prepare", "register"]
    params = dict(query(workspace, f"select key, value from params where run_uuid = '{opened}'"))
    assert params["source.system"] == "icd10" and "shifamind" in params["sweep.run"]
    [(artifacts,)] = query(workspace, f"select artifact_uri from runs where run_uuid = '{opened}'")
    assert Path(artifacts, "report/index.html").exists() and Path(artifacts).is_relative_to(workspace)
    assert query(workspace, "select run_uuid from tags where key = 'kind' and value = 'trial'") == trials
    assert not query(workspace, "select * from runs where status = 'RUNNING'")


def test_mlflow_serves_a_model_in_an_environment_that_it_builds_from_the_model_alone(workspace, tmp_path):
    if not shutil.which("uv", path=environment()["PATH"]):
        pytest.skip("uv is not on PATH")
    [(source,)] = query(
        workspace,
        "select source from model_versions join model_version_tags using (name, version) where value = 'ledger'",
    )
    model = shutil.copytree(Path(source), tmp_path / "model")
    command = ("mlflow", "models", "serve", "-m", model, "--env-manager", "uv")
    with (
        (tmp_path / "log").open("w") as log,
        serving(tmp_path, *command, log=log, MLFLOW_ENV_ROOT=str(tmp_path / "built")) as (address, _),
    ):
        answer = httpx.post(f"{address}/invocations", json={"inputs": {"text": ["Known hypertension."]}}, timeout=60)
    assert answer.json()["predictions"][0]["codes"][0]["code"] == "I10"
    assert list(tmp_path.glob("built/**/site-packages/icdlab"))


def test_the_champion_through_the_command_line_and_through_mlflow(workspace):
    text, uri = f"Known hypertension. {MARKER}", "models:/icdlab@champion"
    (workspace.parent / "new.txt").write_text(text)
    codes = json.loads(run(workspace, "icdlab", "predict", workspace.parent / "new.txt"))["codes"]
    assert codes[0]["code"] == "I10"
    script = f"import json, mlflow; model = mlflow.pyfunc.load_model({uri!r}); "
    script += f"print(json.dumps(model.predict({{'text': [{text!r}]}})['codes'][0]))"
    assert json.loads(run(workspace, sys.executable, "-c", script).splitlines()[-1]) == codes
    with (
        (workspace / "serve.log").open("w") as log,
        serving(workspace, "mlflow", "models", "serve", "-m", uri, "--env-manager", "local", log=log) as (address, _),
    ):
        answer = httpx.post(f"{address}/invocations", json={"dataframe_records": [{"text": text}]}, timeout=60)
        bodies = [
            {"dataframe_records": rows}
            for rows in ([{"note": text}], [{"text": text}, {"text": 7}], [{"text": {"a": text}}])
        ]
        bodies += [
            {"inputs": [text, 7]},
            {"inputs": {"text": [text], "other": [1, 2]}},
            {"dataframe_split": {"data": [[text]]}},
        ]
        refusals = [httpx.post(f"{address}/invocations", json=body) for body in bodies]
    assert answer.json()["predictions"][0]["codes"] == codes
    assert [(refusal.is_success, MARKER in refusal.text) for refusal in refusals[:4]] == [(False, False)] * 4
    assert not [
        body for body, answer in zip(bodies, refusals, strict=True) if answer.is_error and MARKER in answer.text
    ]


def test_mlflows_ui_lists_the_runs(workspace, browser):
    [(experiment,)] = query(workspace, "select experiment_id from experiments where name = 'icdlab'")
    with serving(workspace, "icdlab", "ui") as (address, _), browser.new_page() as page:
        page.set_viewport_size({"width": 2000, "height": 900})
        page.goto(
            f"{address}/#/experiments/{experiment}/runs?workflowType=machine_learning&viewStateShareKey=leaderboard"
        )
        expect(page.get_by_role("link", name="shifamind seed 0").first).to_be_visible(timeout=60_000)
        expect(page.get_by_role("grid")).to_contain_text("test_micro_f1_tuned")
        [(sweep,)] = query(workspace, "select run_uuid from tags where key = 'kind' and value = 'sweep' limit 1")
        page.goto(f"{address}/#/experiments/{experiment}/runs/{sweep}/artifacts/report/index.html")
        report = page.frame_locator("iframe#html")
        report.get_by_role("link", name="Cost").click(timeout=60_000)
        expect(report.locator("h2#cost")).to_be_in_viewport()


def test_a_failed_expectation_stops_the_pipeline(workspace):
    params = (workspace / "params.yaml").read_text()
    (workspace / "params.yaml").write_text(params.replace("min_split_size: 10", "min_split_size: 100"))
    output = run(workspace, "dvc", "repro", status=1)
    (workspace / "params.yaml").write_text(params)
    (workspace / "failed.log").write_text(output)
    assert "notes in val: expected at least 100, observed 48. Too few notes" in output
    assert stages_run(output) == ["fingerprint", "prepare", "plan", "validate"] and "Traceback" not in output


def test_one_patients_word_is_nowhere_but_in_the_notes(first_run):
    workspace, output, _ = first_run
    files = [path for path in workspace.rglob("*") if path.is_file() and not HOLDS_NOTES.search(path.as_posix())]
    assert len(files) > 200 and MARKER not in output
    assert not [path for path in files if MARKER.encode() in path.read_bytes()]
    tracked = run(workspace, "git", "ls-files", "--cached", "--others", "--exclude-standard").split()
    assert {name.partition("/")[0] for name in tracked} <= {
        ".dvc",
        ".dvcignore",
        ".gitignore",
        "MLproject",
        "data",
        "dvc.lock",
        "dvc.yaml",
        "metrics.json",
        "params.yaml",
    }
    assert [name for name in tracked if name.startswith("data")] == ["data/README.md"]
    assert workspace.stat().st_mode & 0o077 == 0


def test_a_killed_run_leaves_no_process_and_resumes_to_the_same_result(tmp_path):
    slow = CHEAP | {"models.caml": TOYS["caml"], "models.caml.training.epochs": 60}
    resources = {"resources": {"cpus": 1, "checkpoint_seconds": 0.2}}
    workspace = init(tmp_path / "w", write_table(tmp_path / "notes.csv"), "caml", slow | resources)
    checkpoints = workspace / ".icdlab/store/running"

    def alive():
        return marked_processes("ICDLAB_TEST", str(tmp_path))

    def saved():
        return {path.stat().st_mtime_ns for path in checkpoints.glob("*/checkpoint.pt")}

    for victim in ("dvc", "everything, by Ctrl-C", "the worker, as for lack of memory"):
        known = saved()
        with started(workspace, "dvc", "repro", "train", ICDLAB_TEST=str(tmp_path)) as process:
            wait_for(lambda known=known: saved() - known and (workspace / "mlflow.db").exists())
            if victim == "dvc":
                process.kill()
            elif "Ctrl-C" in victim:
                os.killpg(process.pid, signal.SIGINT)
            else:
                family = psutil.Process(process.pid).children(recursive=True)
                next(child for child in family if child.name().startswith("ray::Implicit")).kill()
                assert process.wait(300) == 0
            wait_for(lambda: not alive(), 30)
        run(workspace, "icdlab", "status")
        assert not query(workspace, "select * from runs where status = 'RUNNING'")
    assert query(workspace, "select status from runs") == [("FINISHED",)]
    steps = [step for (step,) in query(workspace, "select step from metrics where key = 'curve/val_map'")]
    assert sorted(steps) == list(range(1, 61))
    trial = workspace / "results/trials/caml/seed-0"
    resumed, record = ((trial / "test.safetensors").read_bytes(), json.loads((trial / "trial.json").read_text()))
    assert record["resumed"] and not list(checkpoints.glob("*/*")) and not list(workspace.rglob(".partial-*"))
    shutil.rmtree(workspace / ".icdlab/store/trials")
    run(workspace, "icdlab", "stage", "train")
    assert (
        not json.loads((trial / "trial.json").read_text())["resumed"]
        and (trial / "test.safetensors").read_bytes() == resumed
    )


def test_a_curve_grows_in_the_ui_during_the_first_sweep(tmp_path, browser):
    endless = CHEAP | {"models.caml": TOYS["caml"], "models.caml.training.epochs": 10**5, "resources.cpus": 1}
    workspace = init(tmp_path / "w", write_table(tmp_path / "notes.csv"), "caml", endless)
    with (
        serving(workspace, "icdlab", "ui") as (address, _),
        started(workspace, "dvc", "repro", "train"),
        browser.new_page() as page,
    ):
        logged = "select distinct run_uuid from metrics where key = '{}'"
        [(run_id,)] = wait_for(lambda: query(workspace, logged.format("curve/val_map")), 300)
        [(experiment, status)] = query(workspace, "select experiment_id, status from runs")

        def epochs_drawn():
            page.goto("about:blank")
            page.goto(f"{address}/#/experiments/{experiment}/runs/{run_id}/model-metrics")
            page.locator(".js-plotly-plot .js-line").first.wait_for(timeout=60_000)
            return page.evaluate("document.querySelector('.js-plotly-plot:has(.js-line)').data[0].x.length")

        first = epochs_drawn()
        wait_for(lambda: epochs_drawn() > first)
        assert status == "RUNNING" and query(workspace, logged.format("curve/notes_per_second"))
        wait_for(lambda: query(workspace, logged.format("system/cpu_utilization_percentage")))


def test_a_lock_that_dvc_would_refuse_is_recognised_wherever_a_kill_cuts_it_off(workspace):
    from dvc.schema import COMPILED_LOCKFILE_SCHEMA

    whole = (workspace / "dvc.lock").read_text()
    for end in [*range(0, len(whole), 17), *(match.end() for match in re.finditer("\n", whole))]:
        if locked_stages(whole[:end]) is not None:
            COMPILED_LOCKFILE_SCHEMA(yaml.load(whole[:end], yaml.CSafeLoader))
    assert locked_stages(whole)


def test_a_stage_whose_dvc_is_gone_already_does_not_begin(tmp_path):
    with started(tmp_path, "sh", "-c", "(sleep 0.5; exec icdlab stage train 2>log) &", DVC_STAGE="train"):
        wait_for(lambda: (tmp_path / "log").exists() and (tmp_path / "log").read_text())
    assert "DVC ended before" in (tmp_path / "log").read_text()


def test_a_second_run_at_once_is_refused_and_costs_the_first_nothing(tmp_path):
    slow = CHEAP | {"models.caml": TOYS["caml"], "models.caml.training.epochs": 40}
    workspace = init(tmp_path / "w", write_table(tmp_path / "notes.csv"), "caml", slow)
    with started(workspace, "dvc", "repro", "train") as first:
        wait_for(lambda: any(workspace.glob(".icdlab/store/running/*")))
        assert "is busy" in run(workspace, "dvc", "repro", "train", status=1)
        assert first.wait(300) == 0
    assert stages_run(run(workspace, "dvc", "repro", "train")) == ["fingerprint", "prepare"]


def test_the_wheel_holds_every_file_and_trains_a_users_own_model_with_a_search(tmp_path):
    run(REPOSITORY, sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", "--wheel-dir", tmp_path, ".")
    source, wheel = REPOSITORY / "src", zipfile.ZipFile(next(tmp_path.glob("*.whl")))
    files = {
        path.relative_to(source).as_posix()
        for path in source.rglob("*")
        if path.is_file() and "__pycache__" not in path.parts
    }
    assert files <= set(wheel.namelist())

    wheel.extractall(tmp_path / "installed")
    installed = {"PYTHONPATH": str(tmp_path / "installed")}
    assert "installed" in run(tmp_path, sys.executable, "-c", "import icdlab; print(icdlab.__file__)", **installed)
    settings = CHEAP | {"models.gru": {"recipe": "gru.py:Gru", "hidden": 16} | WORDS}
    settings["search.gru"] = {"trials": 2, "space": {"hidden": {"choice": [8, 16]}}}
    folder = init(
        tmp_path / "w", write_table(tmp_path / "notes.csv"), "gru,gru+ksi", settings | {"source.system": "icd10"}
    )
    (folder / "gru.py").write_text(
        re.search(r"```python\n(.*?)```", (REPOSITORY / "docs/own-models.md").read_text(), re.S)[1]
    )
    assert "passes all" in run(folder, "icdlab", "check", "gru", **installed)
    assert "FAILED" not in run(folder, "dvc", "repro", **installed)
    (folder / "note.txt").write_text("Known hypertension.")
    line = json.loads(run(folder, "icdlab", "predict", "note.txt", "--top=1", "--model=gru", **installed))
    assert (
        line["model"].startswith("gru@")
        and len(json.loads((folder / "results/trials/gru/search/search.json").read_text())["trials"]) == 2
    )


def test_a_workspace_inside_another_repository(tmp_path):
    run(tmp_path, "git", "init")
    run(tmp_path, "icdlab", "init", "study")
    assert not (tmp_path / "study/.git").exists() and "extract" in run(tmp_path / "study", "dvc", "stage", "list")
    assert "already has" in run(tmp_path, "icdlab", "init", "study", status=1)
