"""What MLflow holds of a study that changes, and of one in which people use its UI."""

import json
from collections import Counter

import pytest
import yaml
from studies import MINE, Lab, Study, invented_rows, write_notes

from icdlab.workspace.layout import Workspace

SETTINGS = {"models.mine.recipe": "mine.py:Mine", "sweep": {"run": ["tfidf", "mine"], "seeds": 2}}


@pytest.fixture
def lab(tmp_path, monkeypatch):
    return Lab(tmp_path, monkeypatch)


@pytest.fixture
def study(lab, tmp_path):
    study = lab.new([write_notes(tmp_path / "notes.csv", invented_rows(200))], SETTINGS)
    (study / "mine.py").write_text(MINE)
    study.commit()
    study.dvc("repro")
    return study


def client_of(study):
    return Workspace(study.root).tracker.open()


def runs(study, kind):
    with client_of(study) as client:
        found = client.search_runs([client.get_experiment_by_name("icdlab").experiment_id], f"tags.kind = '{kind}'")
    assert max(Counter(run.data.tags["icdlab.key"] for run in found).values()) == 1
    return {run.info.run_name: run for run in reversed(found)}


def in_view(study, name):
    with client_of(study) as client:
        experiment = client.get_experiment_by_name("icdlab")
        view = json.loads(experiment.tags[f"mlflow.sharedViewState.{name}"])
        return sorted(run.info.run_name for run in client.search_runs([experiment.experiment_id], view["searchFilter"]))


def test_a_seed_added_is_one_new_run_and_the_views_follow_the_sweep(study):
    def facts(run):
        return run.info.run_id, run.info.start_time, run.info.end_time, run.data.tags["mlflow.source.git.commit"]

    before, first = runs(study, "trial"), study.commit()
    study.set({"sweep.seeds": 3})
    second = study.commit()
    study.dvc("repro")
    after = runs(study, "trial")
    assert after.keys() - before.keys() == {"mine seed 2"} and facts(after["mine seed 2"])[-1] == second
    assert all(facts(after[name]) == facts(run) for name, run in before.items())
    assert in_view(study, "leaderboard") == sorted(after)
    assert in_view(study, "models") == ["mine (mean of 3 seeds)", "tfidf (one trial)"]

    row, expected = runs(study, "variant")["mine (mean of 3 seeds)"].data, study.read("results/evaluation.json")
    bounds = expected["models"]["mine"]["metrics"]["map"]
    assert (row.metrics["test_map"], row.metrics["interval/test_map_low"]) == (bounds["value"], bounds["low"])
    colours = {name: run.data.tags["mlflow.runColor"] for name, run in after.items()}
    assert colours["mine seed 0"] == colours["mine seed 2"] == row.tags["mlflow.runColor"] != colours["tfidf"]

    study.git("checkout", "--force", first)
    study.dvc("checkout")
    study.dvc("repro")
    assert in_view(study, "leaderboard") == sorted(before) and runs(study, "trial").keys() == after.keys()


def test_a_run_of_uncommitted_settings_says_so_and_is_repeated_from_its_record(study, lab, tmp_path):
    study.commit()
    study.set({"cohort.labels.top": 3, "concepts.min_prevalence": 0.02, "models.mine.noise": 0.3})
    study.dvc("repro")
    run = runs(study, "trial")["mine seed 1"]
    assert run.data.tags["mlflow.source.git.dirty"] == "true" and run.data.params["library.numpy"]
    assert (run.data.params["concepts.min_prevalence"], run.data.params["source.system"]) == ("0.02", "icd10")
    assert len(run.inputs.dataset_inputs) == 1
    predictions = (study / "results/trials/mine/seed-1/test.safetensors").read_bytes()

    study.git("checkout", "--force", ".")
    (study / "mine.py").unlink()
    lab.trained()
    assert "Read it first" in study.icdlab("repeat", run.info.run_id, tmp_path / "again")
    again = Study(tmp_path / "again")
    again.dvc("repro")
    assert lab.trained() == ["mine seed 1"] and again.predict()["model"] == f"mine@{run.data.tags['icdlab.key'][:12]}"
    assert (again / "results/trials/mine/seed-1/test.safetensors").read_bytes() == predictions
    assert "has no run" in study.icdlab("repeat", "0" * 32, tmp_path / "never")


def test_what_people_do_in_the_ui_survives_the_next_run(study):
    before = runs(study, "trial")
    with client_of(study) as client:
        client.delete_run(before["tfidf"].info.run_id)
        client.update_model_version("icdlab", "1", "Checked by the audit.")
    study.dvc("repro --force --single-item register")
    assert runs(study, "trial")["tfidf"].info.run_id == before["tfidf"].info.run_id
    with client_of(study) as client:
        assert client.get_model_version("icdlab", "1").description == "Checked by the audit."


def test_a_version_has_its_own_figure_and_results_and_needs_no_package_of_icdlabs_name(study):
    with client_of(study) as client:
        versions = client.search_model_versions()
        [version] = (own for own in versions if own.tags["variant"] == "mine")
        run = client.get_run(version.run_id)
        results = {file.path for file in client.list_artifacts(version.run_id, "results")}
        assert len(client.search_logged_models([run.info.experiment_id])) == len(versions) == 2
    [(name, value)] = ((name, value) for name, value in version.tags.items() if name.startswith("val_"))
    assert float(value) == run.data.metrics[name]
    assert "results/index.html" in results and f"{version.run_id}/artifacts/results/index.html" in version.description
    requirements = (study / version.source / "requirements.txt").read_text().split()
    [wheel] = (line for line in requirements if "icdlab" in line)
    assert (study / version.source / wheel).is_file()


def test_an_experiment_changes_a_setting_that_was_never_typed_and_shows_only_validation(study):
    study.commit()
    study.dvc("exp run --name softer -S models.tfidf.inverse_penalty=0.5")
    run = runs(study, "trial")["tfidf"]
    assert run.data.params["inverse_penalty"] == "0.5" and "softer" in run.data.tags["mlflow.source.name"]
    with client_of(study) as client:
        recorded = client.download_artifacts(run.info.run_id, "record/params.yaml")
    assert yaml.safe_load((study / recorded).read_text())["models"]["tfidf"]["inverse_penalty"] == 0.5
    metrics, evaluation = study.read("metrics.json"), study.read("results/evaluation.json")
    assert metrics["val"] == {name: round(own["validation"], 4) for name, own in evaluation["models"].items()}
    assert set(metrics) == {"val_best", "val", "val_metric", "data"}


def test_an_expectation_of_the_users_own_is_tracked_by_git_and_stops_the_pipeline(study):
    own = {"table": "notes", "type": "expect_column_min_to_be_between", "kwargs": {"column": "words", "min_value": 999}}
    (study / "expectations.yaml").write_text(yaml.safe_dump([own]))
    output = study.dvc("repro", fails=True)
    assert "expected at least 999" in output and "results/validation/data-docs/index.html" in output
    assert (study / "results/validation/data-docs/index.html").exists()
    assert "expectations.yaml" in study.git("status", "--short")
