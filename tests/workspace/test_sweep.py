"""The stages in this process: what is trained again, what is registered, and who is champion."""

import json
import os
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from building import TOYS
from pipelines import MARKER, InProcess, change, run_stages, write_table, write_workspace
from processes import run, started
from typer.testing import CliRunner

from icdlab import Coder, IcdlabError
from icdlab.cli import app
from icdlab.data.corpus import Corpus
from icdlab.errors import DISK_FULL
from icdlab.evaluation.scores import Scores
from icdlab.stages import prepare
from icdlab.trials.store import Store
from icdlab.workspace.layout import Workspace

pytestmark = pytest.mark.xdist_group("sweep")
SETTINGS = {
    "source.system": "icd10",
    "sweep": {"run": ["tfidf", "caml", "untrained", "diverging"], "seeds": 2},
    "models.caml": TOYS["caml"],
    "models.untrained": {"extends": "caml", "training": {"lr": 1e-9, "epochs": 1}},
    "models.diverging": {"extends": "caml", "training": {"lr": 1e38, "warmup": 0, "weight_decay": 1e9}},
}


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sweep")
    with pytest.MonkeyPatch.context() as monkeypatch:
        InProcess(monkeypatch)
        monkeypatch.chdir(folder)
        run_stages(write_workspace(folder / "w", "table", [write_table(folder / "notes.csv")], SETTINGS))
    return folder / "w"


@pytest.fixture
def workspace(finished, tmp_path, monkeypatch):
    """A copy in another place, so each test is also one of a moved workspace."""
    monkeypatch.chdir(shutil.copytree(finished, tmp_path / "moved here"))
    return Workspace(tmp_path / "moved here")


def command(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)))
    return str(result.exception or result.stdout)


def champion(workspace):
    """The variant that predicts, on which MLflow must agree."""
    variant, key = Coder.load().name.split("@")
    with workspace.tracker.open() as client:
        assert client.get_model_version_by_alias("icdlab", "champion").tags["key"].startswith(key)
    return variant


def test_only_new_trials_are_trained(workspace, monkeypatch):
    runner = InProcess(monkeypatch)
    change(
        workspace, {"sweep.run": ["tfidf", "caml", "untrained"], "sweep.seeds": 3, "models.untrained.training.lr": 1e-8}
    )
    run_stages(workspace, last="train")
    assert sorted(runner.trained) == ["caml seed 2", "untrained seed 0", "untrained seed 1", "untrained seed 2"]
    assert len(list((workspace / "results/trials/caml").glob("*/model"))) == 1


def test_a_failed_trial_is_shown_and_counts_nowhere(workspace):
    evaluation = json.loads((workspace / "results/evaluation.json").read_text())
    assert "diverging" not in evaluation["models"] and "diverged" in evaluation["failed"][0]["error"]
    assert "diverging seed 0 failed" in (workspace / "results/report/index.html").read_text()
    with workspace.tracker.open() as client:
        runs = {
            entry.info.run_name: entry
            for entry in client.search_runs([client.get_experiment_by_name("icdlab").experiment_id])
        }
        assert {v.tags["variant"] for v in client.search_model_versions()} == {"tfidf", "caml", "untrained"}
        assert len(client.get_metric_history(runs["caml seed 1"].info.run_id, "curve/val_map")) == 6
        assert "research use only" in client.get_model_version("icdlab", "1").description
    assert [runs[name].info.status for name in ("diverging seed 1", "caml seed 1")] == ["FAILED", "FINISHED"]
    logged, measured = runs["caml seed 1"].data, evaluation["models"]["caml"]["trials"]["1"]["metrics"]["map"]
    assert (logged.metrics["test_map"], logged.metrics["interval/test_map_low"]) == (measured["value"], measured["low"])
    assert (
        logged.params["filters"] == "24"
        and logged.metrics["peak_memory_mb"] > 0
        and logged.tags["sensitivity"] == "restricted"
    )


def test_predictions_are_those_that_evaluation_saw(workspace):
    corpus, coder = Corpus(workspace / "data/cohort"), Coder.load("caml")
    [model] = (workspace / "results/trials/caml").glob("*/model")
    results = coder.predict(corpus.texts(corpus.rows("test")), top=6, evidence=False)
    ours = [[{c.code: c.probability for c in result.codes}[code] for code in corpus.labels] for result in results]
    np.testing.assert_allclose(ours, Scores.load(model.parent, "test").matrix, atol=1e-6)
    assert coder.threshold == json.loads((model.parent / "trial.json").read_text())["threshold"]


def test_references_and_export(workspace, finished, tmp_path):
    best = json.loads((workspace / "results/evaluation.json").read_text())["best_on_validation"]
    refs = [None, "champion", "icdlab", "icdlab@champion", "models:/icdlab@champion"]
    assert {Coder.load(ref).manifest.model for ref in refs} == {best}
    assert {Coder.load(ref).manifest.model for ref in ("1", "v1", "models:/icdlab/1", "tfidf")} == {"tfidf"}
    with pytest.raises(IcdlabError, match="there are: caml, tfidf, untrained"):
        Coder.load("diverging")
    with workspace.tracker.open() as client:
        assert str(finished) not in client.get_model_version("icdlab", "1").source
    assert "as restricted as that data" in command("export", tmp_path / "portable", "--model", "tfidf")
    assert "already exists" in command("export", tmp_path / "portable")
    os.chdir(tmp_path)
    shutil.rmtree(workspace.root)
    assert Coder.load("portable").predict("Known hypertension.", top=1)[0].codes[0].code == "I10"
    assert "Weak codes" in (tmp_path / "portable/card.md").read_text()


def test_a_persons_champion_outlasts_sweeps_and_the_store(workspace):
    chosen = champion(workspace)
    assert "worse on validation" in command("promote", "untrained") and champion(workspace) == chosen
    command("promote", "untrained", "--force", "--reason", "for the test")
    [decision] = json.loads((workspace / "champion.json").read_text())
    assert decision["reason"].startswith("for the test (worse") and decision["comparison"]["difference"]["value"] < 0
    run_stages(workspace, first="register")
    assert champion(workspace) == "untrained"
    (workspace / "mlflow.db").unlink()
    run_stages(workspace, first="register")
    assert champion(workspace) == "untrained"
    assert "best mean" in command("promote", "--rollback")
    assert champion(workspace) == chosen and "no earlier champion" in command("promote", "--rollback")


def test_the_sweep_that_is_checked_out_decides_unless_a_person_has_moved_the_alias(workspace, monkeypatch):
    InProcess(monkeypatch)
    change(workspace, {"sweep.run": ["untrained"]})
    run_stages(workspace)
    assert champion(workspace) == "untrained"
    with pytest.raises(IcdlabError, match="no variant of the sweep that is checked out"):
        Coder.load("tfidf")
    with workspace.tracker.open() as client:
        client.set_registered_model_alias("icdlab", "champion", "2")
    assert champion(workspace) == "caml"
    change(workspace, {"sweep.run": ["tfidf"]})
    run_stages(workspace)
    assert champion(workspace) == "caml" and "chosen in MLflow" in (workspace / "champion.json").read_text()
    command("promote", "--rollback")
    assert champion(workspace) == "tfidf"


def test_a_champion_no_better_than_prevalence_is_called_so(workspace, monkeypatch, capsys):
    InProcess(monkeypatch)
    assert Coder.load().warning is None
    change(workspace, {"sweep.run": ["blind"], "models.blind": {"extends": "tfidf", "inverse_penalty": 1e-12}})
    run_stages(workspace)
    [card] = workspace.root.glob("results/report/models/*/card.md")
    places = [capsys.readouterr().out, (workspace / "results/report/index.html").read_text(), card.read_text()]
    places += [Coder.load().warning, command("status"), command("export", "portable")]
    assert all("is no better than the prevalence baseline" in place for place in places)


def test_a_reference_that_is_not_in_the_sweep_is_replaced_aloud(workspace, capsys):
    change(workspace, {"evaluation.reference": "diverging"})
    run_stages(workspace, "evaluate")
    for place in (capsys.readouterr().out, (workspace / "results/report/index.html").read_text()):
        assert "evaluation.reference is diverging, which has no finished trial here" in place


def test_a_model_is_never_compared_on_patients_that_it_may_have_trained_on(workspace, monkeypatch):
    InProcess(monkeypatch)
    earlier = Coder.load("tfidf").name
    notes = Path(workspace.params["source"]["paths"][0]).read_bytes()
    (workspace / "swapped.csv").write_bytes(notes.replace(b",val\r", b",TEST\r").replace(b",test\r", b",val\r"))
    change(workspace, {"source.paths": ["swapped.csv"], "sweep.run": ["tfidf"]})
    run_stages(workspace)
    assert "no comparison is possible" in command("promote", earlier) and Coder.load().name != earlier
    command("promote", earlier, "--force")
    [decision] = json.loads((workspace / "champion.json").read_text())
    assert decision["comparison"] is None and Coder.load().name == earlier


def test_predictions_name_their_model_wherever_it_is_loaded_from(workspace, monkeypatch):
    import mlflow

    runner = InProcess(monkeypatch)
    key = Coder.load("tfidf").name.partition("@")[2]
    change(workspace, {"sweep.run": ["renamed"], "models.renamed": {"extends": "tfidf"}})
    run_stages(workspace)
    command("export", "portable")
    (workspace / "note.txt").write_text("Known hypertension.")
    for ref in ("champion", "portable", f"renamed@{key}"):
        assert json.loads(command("predict", "note.txt", "--model", ref))["model"] == f"renamed@{key}"
    with workspace.tracker.open() as client:
        served = mlflow.pyfunc.load_model(client.get_model_version_by_alias("icdlab", "champion").source)
    assert served.predict({"text": ["gout"]})["model"][0].endswith(key) and not runner.trained


def test_the_champion_predicts_while_a_sweep_has_its_results_deleted(workspace):
    before = Coder.load().predict("Known hypertension.")
    for output in ("results/trials", "results/report", "data"):
        shutil.rmtree(workspace / output)
    assert Coder.load().predict("Known hypertension.") == before
    shutil.rmtree(workspace / ".icdlab/store")
    assert Coder.load().predict("Known hypertension.") == before  # from its version in MLflow


def test_a_killed_registration_leaves_no_run_running(workspace, monkeypatch):
    (workspace / "mlflow.db").unlink()
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr("icdlab.tracking.publishing.Publisher._fill_sweep", lambda *_: 1 / 0)
        run_stages(workspace, first="register")
    run_stages(workspace, first="register")
    with workspace.tracker.open() as client:
        statuses = [
            entry.info.status for entry in client.search_runs([client.get_experiment_by_name("icdlab").experiment_id])
        ]
    assert sorted(statuses) == ["FAILED"] * 2 + ["FINISHED"] * 9


def test_restricted_case_studies_stay_out_of_the_report(workspace):
    assert MARKER in (workspace / "results/case-studies.restricted.html").read_text()
    assert not [path for path in (workspace / "results/report").rglob("*.*") if MARKER.encode() in path.read_bytes()]


def test_a_full_disk_stops_the_stage_and_loses_nothing(workspace, monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    runner = InProcess(monkeypatch)
    change(workspace, {"sweep.run": ["caml"], "sweep.seeds": 3})
    with monkeypatch.context() as patch, pytest.raises(IcdlabError, match=DISK_FULL):
        patch.setattr("icdlab.models.neural.save_file", full)
        run_stages(workspace, last="train")
    run_stages(workspace, first="train", last="train")
    assert runner.trained == ["caml seed 2"] * 2 and not list(workspace.root.rglob(".partial-*"))


def test_trials_of_another_split_are_not_ranked(workspace):
    change(workspace, {"cohort.labels.top": 3})
    run_stages(workspace, "cohort", "cohort")
    with pytest.raises(IcdlabError, match="another split or label set"):
        run_stages(workspace, "evaluate", "evaluate")


def test_old_checkpoints_are_cleaned_up(tmp_path):
    store = Store(tmp_path)
    for key in ("planned", "recent", "old"):
        store.running(key).mkdir(parents=True)
        os.utime(store.running(key), None if key == "recent" else (0, 0))
    store.forget_checkpoints({"planned"})
    assert {path.name for path in (tmp_path / "running").iterdir()} == {"planned", "recent"}


def test_the_longest_trials_start_first(workspace, monkeypatch):
    runner, brief = InProcess(monkeypatch), {"extends": "untrained", "training": {"epochs": 2}}
    change(
        workspace,
        {"models.brief": brief, "models.caml.training.epochs": 3, "sweep": {"run": ["brief", "caml"], "seeds": 1}},
    )
    run_stages(workspace, last="train")
    assert runner.trained == ["caml seed 0", "brief seed 0"]


def test_pulled_trials_go_back_into_the_store_unless_damaged_or_wanted_with_weights(workspace, monkeypatch):
    runner = InProcess(monkeypatch)
    shutil.rmtree(workspace / ".icdlab/store")
    (workspace / "results/trials/tfidf/seed-0/model/terms.json").unlink()
    [spare] = (seed.name[-1] for seed in (workspace / "results/trials/caml").iterdir() if not (seed / "model").exists())
    change(workspace, {"sweep.run": ["tfidf", "caml"]})
    prepare.run(workspace)
    run_stages(workspace, last="train")
    assert runner.trained == ["tfidf"]
    change(workspace, {"sweep.keep_weights": "all"})
    run_stages(workspace, "train", "train")
    assert runner.trained == ["tfidf", f"caml seed {spare}"]
    assert len(list(workspace.root.glob("results/trials/*/*/model"))) == 3


def test_pushing_closes_before_restricted_data_is_read_and_opens_after_it_is_gone(workspace, monkeypatch):
    def pushed():
        return set(re.findall(r"push: (\w+)", (workspace / "dvc.yaml").read_text()))

    InProcess(monkeypatch)
    change(workspace, {"source.sensitivity": "open", "sweep.run": ["tfidf"]})
    prepare.run(Workspace(workspace.root))
    assert pushed() == {"false"}
    run_stages(workspace)
    assert pushed() == {"true"}
    change(workspace, {"source.sensitivity": "restricted"})
    prepare.run(Workspace(workspace.root))
    assert pushed() == {"false"}


def test_two_registrations_at_once_on_an_empty_store_log_the_sweep_once(workspace):
    (workspace / "mlflow.db").unlink()
    with started(workspace.root, "icdlab", "stage", "register") as other:
        run(workspace.root, "icdlab", "stage", "register")
        assert other.wait(300) == 0
    with workspace.tracker.open() as client:
        assert len(client.search_runs([client.get_experiment_by_name("icdlab").experiment_id])) == 11
        assert len(client.search_model_versions()) == 3


def test_two_versions_load_in_one_process_and_refuse_bad_input_without_quoting_it(workspace):
    import mlflow

    with workspace.tracker.open() as client:
        models = {v.tags["variant"]: mlflow.pyfunc.load_model(v.source) for v in client.search_model_versions()}
    for variant, model in models.items():
        [codes] = model.predict({"text": ["Known hypertension."], "top": 1})["codes"]
        assert codes[0]["probability"] == Coder.load(variant).predict("Known hypertension.", 1)[0].codes[0].probability
    for bad in (
        {"text": [MARKER, 7]},
        {"note": [MARKER]},
        {"text": MARKER, "top": "x"},
        [MARKER, 7],
        {"text": [{"a": MARKER}]},
    ):
        with pytest.raises(IcdlabError) as raised:
            models["tfidf"].predict(bad)
        assert MARKER not in str(raised.value)


def test_the_card_names_codes_without_evidence_and_an_encoder_that_saw_mimic(workspace):
    def edit(path, change):
        content = json.loads((workspace / path).read_text())
        change(content)
        (workspace / path).write_text(json.dumps(content))

    trial, encoder = "results/trials/tfidf/seed-0", {"name": "thomas-sounack/BioClinical-ModernBERT-base"}
    edit(f"{trial}/trial.json", lambda record: record["settings"].update(encoder=encoder))
    (workspace / trial / "model/encoder.json").write_text('{"markers": {}, "revision": "abc123"}')
    rates = {"I10": 0.9, "Z87.891": 0.1}
    edit("results/explanation/explanation.json", lambda found: found["models"]["tfidf"].update(evidence_rate=rates))
    run_stages(workspace, "report", "report")
    card = next(workspace.root.glob("results/report/models/tfidf@*/card.md")).read_text()
    assert "seldom finds supporting text: Z87.891." in card and "abc123. Its pretraining included MIMIC" in card


def test_a_model_whose_upload_was_cut_off_is_uploaded_again(workspace):
    for pattern in ("card.md", "weights.safetensors"):
        for file in list((workspace / "mlartifacts").rglob(pattern)):
            file.unlink()
    run(workspace.root, "icdlab", "stage", "register")  # this process's MLflow remembers where the runs were made
    [registered] = (
        card.parent
        for card in workspace.root.glob("mlartifacts/models/*/artifacts/card.md")
        if "# tfidf" in card.read_text()
    )
    assert Coder.load(registered).predict("Known hypertension.", top=1)[0].codes[0].code == "I10"
