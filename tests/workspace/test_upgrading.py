"""A workspace that icdlab 0.1 made. `tests/save_workspace.py` says what is in it."""

import json
import sqlite3
import sys
import tarfile

import pytest
from building import REPOSITORY
from pipelines import stages_run
from processes import run
from studies import Study, invented_rows, write_notes

FIXTURE = REPOSITORY / "tests/workspaces/1"
EXPECTED = json.loads((FIXTURE / "expected.json").read_text())


@pytest.fixture
def study(lab, tmp_path):
    with tarfile.open(FIXTURE / "workspace.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    return Study(tmp_path / "workspace")


def assert_predicts_as_it_did(study, *refs, tolerance=1e-6):
    for ref in refs:
        found = {code["code"]: code["probability"] for code in study.predict(ref)["codes"]}
        assert found == pytest.approx(EXPECTED["predictions"][ref], abs=tolerance), ref


def runs(study):
    return set(sqlite3.connect(study / "mlflow.db").execute("select run_uuid, name, status, lifecycle_stage from runs"))


def test_it_predicts_at_once(study):
    assert_predicts_as_it_did(study, *EXPECTED["predictions"])
    assert "Exported weak@" in study.icdlab("export", "portable") and (study / "portable/card.md").exists()
    assert study.predict("portable") == study.predict() and "icdlab 0.1 trained it" in study.icdlab("status")
    script = "import sys, mlflow; model = mlflow.pyfunc.load_model('models:/icdlab@champion'); "
    script += "print(model.predict({'text': [sys.argv[1]], 'top': 1})['codes'][0][0]['probability'])"
    through_mlflow = float(run(study.root, sys.executable, "-c", script, EXPECTED["text"]).splitlines()[-1])
    assert through_mlflow == pytest.approx(max(EXPECTED["predictions"]["champion"].values()))
    assert not study.git("status", "--short")


def test_after_one_run_it_has_its_split_runs_versions_and_promotions(study, lab):
    splits, versions, earlier_runs, decisions = (
        study.splits(),
        study.versions(),
        runs(study),
        study.read("champion.json"),
    )
    with (study / "dvc.yaml").open("a") as file:
        file.write("params:\n- params.yaml\n")
    assert "each is trained once more" in study.dvc("repro") and lab.trained() == ["tfidf", "weak"]
    assert study.splits() == splits and study.read("champion.json") == decisions
    assert versions.items() < study.versions().items() and earlier_runs < runs(study)
    assert_predicts_as_it_did(study, "champion", "1", "2", "3")
    assert_predicts_as_it_did(study, "tfidf", "weak", tolerance=0.02)  # trained again, by another solver
    assert study.aliased() == decisions[-1]["key"] and "params:\n- params.yaml" in (study / "dvc.yaml").read_text()

    study.dvc("remote add --default lab", lab.folder / "remote")
    study.dvc("push")
    study.commit()
    clone = lab.clone(study)
    assert_predicts_as_it_did(clone, "champion")
    assert clone.predict("tfidf") == study.predict("tfidf")
    assert "on validation" in study.icdlab("promote", "tfidf")  # it can still be compared with the old champion
    study.icdlab("promote", "--rollback")
    assert_predicts_as_it_did(study, "champion")
    study.dvc("repro")
    assert stages_run(study.dvc("repro")) == ["fingerprint", "prepare"] and not lab.trained()


def test_notes_added_before_its_first_run_move_nobody(study, lab):
    splits = study.splits()
    write_notes(study / "more.csv", invented_rows(10, first=500))
    study.set({"source.open_paths": ["more.csv"], "source.paths": ["notes.csv", "more.csv"]})
    study.dvc("repro cohort")
    assert splits.items() < study.splits().items()


def test_a_clone_with_only_the_raw_files_draws_the_same_split(study, lab):
    study.git("clone", "-q", ".", "../clone")
    (study / "notes.csv").rename(lab.folder / "clone/notes.csv")
    clone = Study(lab.folder / "clone")
    clone.dvc("repro cohort")
    assert clone.splits() == study.splits()


def test_without_its_raw_files_the_extract_stands(study):
    splits = study.splits()
    (study / "notes.csv").unlink()
    study.dvc("repro cohort")
    assert study.splits() == splits
