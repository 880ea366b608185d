"""Real notes in a workspace: each shape of export to a champion, what is said of them, and what `dvc push` sends."""

import pytest
from building import write_rows
from exports import SHAPES, clean_rows
from pipelines import stages_run
from studies import QUICK, Study, invented_rows, write_notes

from icdlab.workspace.creation import choose_params, create_workspace

pytestmark = pytest.mark.xdist_group("hospital")


def test_each_shape_ends_with_the_clean_tables_champion(lab, tmp_path):
    store = {"resources.store": str(tmp_path / "store")}
    clean = lab.new([write_rows(tmp_path / "clean.csv", clean_rows())], store)
    clean.dvc("repro")
    for name, write in SHAPES.items():
        write(tmp_path / name)
        study = lab.new([tmp_path / name], store, f"study-{name}")
        study.dvc("repro")
        assert study.predict() == clean.predict() and study.read("metrics.json") == clean.read("metrics.json")


def test_a_given_split_is_also_scored_without_its_duplicates_and_no_patient_is_invented(lab, tmp_path):
    splits = ["train"] * 100 + ["val"] * 30 + ["test"] * 30
    rows = [(key, text, codes, split) for (key, _, text, codes), split in zip(invented_rows(160), splits, strict=True)]
    copies = [(f"c{key}", f"{text} Signed.", codes, "test") for key, text, codes, _ in rows[:20]]
    header = ("id", "text", "codes", "split")
    without, study = (
        lab.new([write_rows(tmp_path / f"{name}.csv", [header, *own])], name=name)
        for name, own in {"without": rows, "with": rows + copies}.items()
    )
    without.dvc("repro")
    assert "Without the 20 test notes that have a near-duplicate" in study.dvc("repro")
    apart, plain = (own.read("results/evaluation.json")["models"]["tfidf"] for own in (study, without))
    assert apart["without_twins"]["map"]["value"] == pytest.approx(plain["metrics"]["map"]["value"])
    page = (study / "results/report/index.html").read_text()
    assert "50 test notes," in page and "patients in more than one split" not in page


def pushed(lab):
    return [path for path in (lab.folder / "remote").rglob("*") if path.is_file() and path.read_bytes()[:4] == b"PAR1"]


def test_a_push_right_after_a_change_to_restricted_sends_no_notes(lab, tmp_path):
    study = lab.new([write_notes(tmp_path / "notes.csv", invented_rows(100))], {"source.sensitivity": "restricted"})
    for sensitivity in ("restricted", "open"):
        study.set({"source.sensitivity": sensitivity})
        study.dvc("repro")
    assert stages_run(study.dvc("repro")) == ["fingerprint", "prepare"]
    study.set({"source.sensitivity": "restricted"})
    study.dvc("push")
    assert not pushed(lab)
    study.set({"source.sensitivity": "open"})
    study.dvc("push")
    assert pushed(lab)
    study.set({"source.sensitivity": "restricted"})
    study.dvc("repro")
    assert (
        stages_run(study.dvc("repro")) == ["fingerprint", "prepare"]
        and "push: true" not in (study / "dvc.yaml").read_text()
    )


def test_open_does_not_carry_over_to_other_files(lab, tmp_path):
    first, second = (write_notes(tmp_path / f"{name}.csv", invented_rows(100)) for name in ("first", "second"))
    study = lab.new([first])
    study.set({"source.paths": [str(second)]})
    assert "said of other files" in study.dvc("repro extract", fails=True)
    study.set({"source.open_paths": []})  # as when `open` is written by hand
    study.dvc("repro extract")
    study.set({"source.paths": [str(first)]})
    assert "said of other files" in study.dvc("repro extract", fails=True)
    assert choose_params("codiesp", [first], {"source.kind": "table"}).source.sensitivity == "restricted"


def test_a_demo_that_is_pointed_at_real_notes_keeps_them_in(lab, tmp_path):
    create_workspace(
        tmp_path / "demo", choose_params("demo", [], {"sweep": QUICK["sweep"], "evaluation.reference": None})
    )
    study, notes = Study(tmp_path / "demo"), write_notes(tmp_path / "notes.csv", invented_rows(100))
    study.dvc("remote add --default lab", tmp_path / "remote")
    study.set({"source.kind": "table", "source.paths": [str(notes)], "validation.min_join_coverage": 0})
    assert "count as restricted" in study.dvc("repro")
    study.dvc("push")
    assert not pushed(lab) and not study.predict()["synthetic_model"]
    assert "<pre>" not in (study / "results/report/index.html").read_text()
