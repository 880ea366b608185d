"""A study on its second run and its tenth: going back, experiments, changing files, and colleagues."""

import shutil

import pytest
from building import save_tiny_encoder, write_rows
from pipelines import stages_run
from studies import invented_rows, write_notes

GOOD, BAD = invented_rows(150), invented_rows(150, wrong=True)


@pytest.fixture
def notes(tmp_path):
    return write_notes(tmp_path / "notes.csv", GOOD)


def test_going_back_to_good_data_brings_back_its_model(lab, notes):
    study = lab.new([notes])
    study.dvc("repro")
    good, commit = study.predict(), study.commit()
    write_notes(notes, BAD)
    study.dvc("repro")
    bad, _ = study.predict(), study.commit()
    assert bad["model"] != good["model"] and bad["codes"] != good["codes"]

    write_notes(notes, GOOD)
    study.dvc("repro")
    assert study.aliased() == study.versions()[1]
    study.icdlab("export", "portable")
    assert study.predict() == study.predict("tfidf") == study.predict("portable") == good

    for revision, expected, version in (("HEAD", bad, 2), (commit, good, 1)):
        study.git("checkout", "--force", revision)
        study.dvc("checkout --force")
        assert study.predict() == expected and study.aliased() == study.versions()[version]
    assert study.predict("2") == bad and lab.trained() == ["tfidf"] * 2


def test_an_experiment_moves_nothing_until_it_is_applied(lab, notes):
    study = lab.new([notes])
    study.dvc("repro")
    before, _ = study.predict(), study.commit()
    assert "once this experiment is applied" in study.dvc("exp run --temp --name two -S cohort.labels.top=2")
    assert study.aliased() == study.versions()[1] and len(study.versions()) == 2
    assert study.predict() == study.predict("tfidf") == before and not study.git("status", "--short")
    study.dvc("exp apply two")
    assert len(study.predict()["codes"]) == 2 and study.aliased() == study.versions()[2]
    assert stages_run(study.dvc("repro")) == ["fingerprint", "prepare"] and len(lab.trained()) == 2


def test_dvc_sees_a_raw_file_change(lab, notes):
    study = lab.new([notes])
    study.dvc("repro cohort")
    notes.touch()
    assert "up to date" in study.dvc("status extract")
    write_notes(notes, BAD)
    assert "modified" in study.dvc("status extract")


def test_a_file_added_to_a_folder_is_read_and_moves_nobody(lab, tmp_path):
    write_notes(tmp_path / "raw/a.csv", GOOD)
    study = lab.new([tmp_path / "raw"])
    study.dvc("repro cohort")
    before = study.splits()
    write_notes(tmp_path / "raw/b.csv", invented_rows(4, first=150))
    write_rows(tmp_path / "raw/names.csv", [("code", "title"), ("I10", "High pressure")])
    assert "modified" in study.dvc("status extract")
    study.dvc("repro cohort")
    assert before.items() < study.splits().items()
    assert study.read("data/cohort/cohort.json")["titles"]["I10"] == "High pressure"
    (tmp_path / "raw/b.csv").unlink()
    study.dvc("repro cohort")
    assert study.splits() == before


def test_an_absent_file_hides_no_edit_of_another(lab, notes, tmp_path):
    more, terms = write_notes(tmp_path / "more.csv", invented_rows(20, first=150)), tmp_path / "terms.csv"
    write_rows(terms, [("term", "code"), ("raised pressure", "I10")])
    save_tiny_encoder(tmp_path / "bert")
    models = {"ledger": {"vocabulary": str(terms)}, "plm-icd": {"encoder": {"name": str(tmp_path / "bert")}}}
    models["kept"] = {"encoder": {"name": str(tmp_path / "never there")}}
    study = lab.new([notes, more], {"models": models, "sweep.run": ["ledger", "plm-icd"]})
    study.dvc("repro features")
    more.rename(tmp_path / "away.csv")
    shutil.rmtree(tmp_path / "bert")
    write_rows(terms, [("term", "code"), ("high pressure", "I10")])
    assert "more.csv is not here, so what the extract stage made of it stands" in study.dvc("repro features")
    assert "high pressure" in next(study.root.glob("data/features/*/terms.csv")).read_text()
    write_notes(notes, BAD)
    assert "more.csv is not here, and nothing that was made of it fits" in study.dvc("repro features", fails=True)
    write_notes(notes, GOOD)
    study.dvc("repro features")


@pytest.mark.parametrize(
    "setting", ["knowledge.articles", "concepts.vocabulary", "cohort.splits.file", "source.titles", "source.evidence"]
)
def test_a_mistyped_file_is_named(setting, lab, notes):
    study = lab.new([notes])
    study.set({setting: "mistyped.jsonl"})
    assert f"{setting}: {study / 'mistyped.jsonl'} does not exist" in study.dvc("repro", fails=True)


def test_the_retry_after_a_divergence_trains_the_new_rate(lab, notes):
    caml = {"words": {"size": 8, "epochs": 1}, "filters": 4, "training": {"epochs": 1, "warmup": 0}}
    study = lab.new([notes], {"sweep.run": ["tfidf", "caml"], "models.caml": caml})
    study.set({"models.caml.training": {"lr": 1e38, "weight_decay": 1e9}})
    output, retry = study.dvc("repro"), "repro --force --downstream train"
    assert "Lower training.lr" in output and f"`dvc {retry}`" in output
    study.set({"models.caml.training": {"lr": 0.01, "weight_decay": 0}})
    assert "FAILED" not in study.dvc(retry)
    assert study.read("results/trials/caml/seed-0/trial.json")["settings"]["training"]["lr"] == 0.01
    study.set({"models.caml.training": {"lr": 1e38, "weight_decay": 1e9}})
    study.dvc("repro")
    assert list(study.read("results/evaluation.json")["models"]) == ["tfidf"]


def test_a_promotion_reaches_a_colleague_after_its_sweep_has_gone(lab, notes):
    study = lab.new([notes], {"models.small": {"extends": "tfidf", "max_terms": 50}, "sweep.run": ["small"]})
    study.dvc("repro")
    study.icdlab("promote", "small")
    study.set({"sweep.run": ["tfidf"]})
    study.dvc("repro")
    study.dvc("push")
    study.commit()
    notes.unlink()
    clone = lab.clone(study)
    assert clone.predict() == study.predict() and clone.predict()["model"].startswith("small@")
    clone.dvc("repro")
    assert clone.aliased() == study.aliased() and lab.trained() == ["small", "tfidf"]
    assert "Weak codes" in (clone.icdlab("export", "portable") and (clone / "portable/card.md").read_text())


def test_status_says_what_will_be_trained_and_why(lab, notes):
    study = lab.new([notes], {"models.small": {"extends": "tfidf", "max_terms": 50}})
    assert "it is new to the sweep" in study.icdlab("status") and not (study / "data/cohort").exists()
    study.dvc("repro")
    assert "will train nothing" in study.icdlab("status")
    study.set({"models.tfidf.min_patients": 4, "sweep.run": ["tfidf", "small"]})
    write_notes(notes, BAD)
    status = " ".join(study.icdlab("status").split())
    assert "will train 2 of 2" in status and "small it is new to the sweep" in status
    assert "the notes or their codes changed" in status and "min_patients went from 3 to 4" in status
    (study / "dvc.lock").write_text((study / "dvc.lock").read_text().partition("md5: ")[0])
    assert "Delete it and run `dvc repro`" in study.icdlab("status")
    (study / "dvc.lock").unlink()
    lab.trained()
    study.set({"models.tfidf.min_patients": 3, "sweep.run": ["tfidf"]})
    write_notes(notes, GOOD)
    study.dvc("repro")
    assert not lab.trained()


def test_gc_deletes_only_what_nothing_refers_to(lab, notes):
    def sweep(terms):
        study.set({"models.tfidf.max_terms": terms})
        study.dvc("repro")
        return study.read("results/trials/index.json")[0]["key"]

    def stored():
        return {folder.name for folder in (study / ".icdlab/store/trials").glob("[!.]*")}

    study = lab.new([notes])
    committed, _ = sweep(50), study.commit()
    study.dvc("exp run --temp -S models.tfidf.max_terms=55")
    promoted, _ = sweep(60), study.icdlab("promote", "tfidf")
    forgotten, planned, current = sweep(70), sweep(80), sweep(90)
    study.set({"models.tfidf.max_terms": 80})
    before = stored()
    assert "Would delete 1 trials" in study.icdlab("gc", "--dry-run") and stored() == before
    assert "Deleted 1 trials" in study.icdlab("gc")
    assert before - stored() == {forgotten} and {committed, promoted, planned, current} < stored()
    assert study.predict("4")["model"] == f"tfidf@{forgotten[:12]}"  # its version stays
