"""A workspace that icdlab 0.2 made. `tests/save_workspace.py` says what is in it."""

import json
import re
import tarfile

import pytest
from building import REPOSITORY
from pipelines import stages_run
from studies import Study

FIXTURE = REPOSITORY / "tests/workspaces/2"
EXPECTED = json.loads((FIXTURE / "expected.json").read_text())
KEPT, CHANGED = ("plm-icd", "mine"), ["caml", "tfidf", "weak"]


@pytest.fixture
def study(lab, tmp_path):
    with tarfile.open(FIXTURE / "workspace.tar.xz") as archive:
        archive.extractall(tmp_path, filter="tar")  # it has a link to where it was made
    return Study(tmp_path / "workspace")


def assert_predicts_as_it_did(study, *refs):
    for ref in refs:
        found = {code["code"]: code["probability"] for code in study.predict(ref)["codes"]}
        assert found == pytest.approx(EXPECTED["predictions"][ref], abs=1e-5), ref


def test_it_predicts_at_once_and_its_export_keeps_its_operating_points(study):
    assert_predicts_as_it_did(study, *EXPECTED["predictions"])
    found, expected = study.predict("exported", "--precision=0.4"), EXPECTED["at_precision"]
    assert found["model"] == expected["model"] and any(code["assigned"] for code in expected["codes"])
    for ours, theirs in zip(found["codes"], expected["codes"], strict=True):
        assert (ours["code"], ours["assigned"]) == (theirs["code"], theirs["assigned"])
        assert ours["calibrated"] == pytest.approx(theirs["calibrated"], abs=1e-5)


def test_only_the_trials_whose_results_change_are_trained_again_and_the_run_says_which(study, lab):
    splits, versions, decisions = study.splits(), study.versions(), study.read("champion.json")
    names = {ref: study.predict(ref)["model"] for ref in KEPT}
    assert "will train 3 of 5 trials" in study.icdlab("status")
    output = study.dvc("repro")
    assert lab.trained() == ["caml seed 0", "tfidf", "weak"]
    assert sorted(re.findall(r"(\S+) is trained again: this icdlab trains that model differently", output)) == CHANGED
    assert {ref: study.predict(ref)["model"] for ref in KEPT} == names
    assert study.splits() == splits and study.read("champion.json") == decisions
    assert versions.items() < study.versions().items()
    assert_predicts_as_it_did(study, "champion", *KEPT, "1", "2", "3")
    assert stages_run(study.dvc("repro")) == ["fingerprint", "prepare"]

    (study / "mine.py").write_text((study / "mine.py").read_text() + "# edited\n")
    assert re.search(r"will train 1 of 5 trials.*mine seed 0 +its file changed", study.icdlab("status"), re.S)
