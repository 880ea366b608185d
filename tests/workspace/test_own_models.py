"""A researcher's own model, in a file of their workspace."""

import contextlib
import os
import shutil

import pytest
from studies import MINE, TEXT, invented_rows, write_notes

from icdlab import Coder, IcdlabError
from icdlab.models import own

# The file leaves a trace whenever it is run.
TRACED = MINE + "\nimport os\nos.environ['MINE_RAN'] = 'yes'\n"


@pytest.fixture
def study(lab, tmp_path):
    models = {"mine": {"recipe": "models/mine.py:Mine"}, "noisy": {"extends": "mine", "noise": 1.0}}
    settings = {"models": models, "sweep": {"run": ["tfidf", "mine", "noisy"], "seeds": 2}}
    study = lab.new([write_notes(tmp_path / "notes.csv", invented_rows(150))], settings)
    (study / "models").mkdir()
    (study / "models/mine.py").write_text(TRACED)
    return study


def test_it_is_a_model_like_any_other_and_editing_it_retrains_only_it(study, lab, tmp_path):
    (study / "models/notes.txt").write_text(TEXT)
    study.dvc("repro")
    trials = ["mine seed 0", "mine seed 1", "noisy seed 0", "noisy seed 1"]
    evaluation, before = study.read("results/evaluation.json"), study.predict("mine")
    assert lab.trained() == [*trials, "tfidf"] and before["codes"][0]["evidence"]
    assert [(pair["reference"], pair["other"]) for pair in evaluation["ablations"]] == [("noisy", "mine")]
    study.commit()
    assert study.git("ls-files", "models") == "models/mine.py"

    (study / "models/mine.py").write_text(TRACED.replace("0.05", "0.06"))
    assert study.predict("mine") == before and "its file changed" in study.icdlab("status")
    study.dvc("repro")
    assert lab.trained() == trials and study.predict("mine") != before == study.predict(before["model"])

    study.dvc("push")
    study.commit()
    (tmp_path / "notes.csv").unlink()
    clone = lab.clone(study)
    assert clone.predict("mine") == study.predict("mine")
    clone.set({"sweep.seeds": 3})
    clone.dvc("repro")
    assert lab.trained() == ["mine seed 2", "noisy seed 2"]


def test_its_code_runs_from_an_export_or_a_download_only_when_the_user_says_so(study, tmp_path, monkeypatch):
    import mlflow

    study.set({"sweep.run": ["mine"]})
    study.dvc("repro")
    expected = study.predict()
    assert "--trust-code" in study.icdlab("export", "portable")
    [registered] = {card.parent for card in study.root.glob("mlartifacts/**/models/m-*/artifacts/card.md")}
    downloaded = shutil.copytree(registered, tmp_path / "downloaded")
    own._run.cache_clear()  # a process runs a file only once, and this one has trained with it
    monkeypatch.delenv("MINE_RAN", raising=False)
    assert "add --trust-code" in study.icdlab("predict", "-", "--model", "portable")
    for load in (lambda: Coder.load(study / "portable"), lambda: mlflow.pyfunc.load_model(downloaded)):
        with pytest.raises(IcdlabError, match="needs its own code"):
            load()
    assert "MINE_RAN" not in os.environ

    assert study.predict("portable", "--trust-code") == expected and os.environ.pop("MINE_RAN")
    with contextlib.chdir(study.root):
        assert mlflow.pyfunc.load_model(registered).predict({"text": [TEXT]})["model"][0] == expected["model"]
    monkeypatch.setenv("ICDLAB_TRUST_CODE", "1")
    assert mlflow.pyfunc.load_model(downloaded).predict({"text": [TEXT]})["model"][0] == expected["model"]

    [code] = study.root.glob("results/trials/mine/*/model/recipe.py")
    code.unlink()
    code.write_text(TRACED + "\n# somebody else's\n")
    assert "add --trust-code" in study.icdlab("predict", "-")


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (
            "import helper\n",
            "models/mine.py, line 1: ModuleNotFoundError: No module named 'helper'. A model is one file",
        ),
        ("class Mine(\n", "SyntaxError"),
        ("class Mine: ...\n", "has no class Mine that extends icdlab's Recipe"),
        ("from icdlab.models.base import Recipe\nclass Mine(Recipe): ...\n", "Mine lacks the methods fit, load"),
    ],
)
def test_a_file_that_is_no_model_is_explained(source, message, study):
    (study / "models/mine.py").write_text(source)
    assert message in study.icdlab("status")


def test_one_command_checks_the_contract(study):
    assert "mine passes all 7 checks" in study.icdlab("check", "mine")
    (study / "models/mine.py").write_text(MINE.replace("session.seed", ""))
    assert "fails 1 of 7 checks" in study.icdlab("check", "models/mine.py:Mine")


def test_a_trial_is_shown_only_what_its_key_covers(study):
    (study / "models/mine.py").write_text(
        MINE.replace("        model = ", "        data.corpus.spans\n        model = ")
    )
    assert "must set `uses_spans`" in study.dvc("repro train") + str(study.read("results/trials/index.json"))
