"""A model that goes on from another is not judged on that one's patients."""

import hashlib

import pytest
from building import make_cohort
from studies import invented_rows, write_notes

from icdlab.data.split_memory import patient_hash
from icdlab.errors import IcdlabError
from icdlab.models.manifest import Manifest
from icdlab.models.overlap import check_overlap

ROWS = invented_rows(200)
LEDGER = {"sweep.run": ["ledger", "tfidf"], "models.ledger": {"steps": 20, "folds": 2}}


@pytest.fixture
def cohort(tmp_path):
    def make(rows, seed=0):
        folder = tmp_path / hashlib.sha256(repr((rows, seed)).encode()).hexdigest()
        source = {"kind": "table", "system": "icd10", "paths": [write_notes(folder / "notes.csv", rows)]}
        return make_cohort(folder, source, {"splits": {"seed": seed}})

    return make


def trained_on(corpus, *earlier):
    settings = {"start_from": "earlier"} if earlier else {}
    manifest = Manifest.of(corpus.record, name="first", model="ledger", settings=settings, threshold=0.5)
    return manifest, check_overlap(corpus, *earlier).seen


def test_the_same_patients_with_more_notes_are_checked_in_full(cohort):
    assert check_overlap(cohort(invented_rows(260)), *trained_on(cohort(ROWS))).unchecked is None


def test_its_patients_are_found_under_other_ids_and_other_line_breaks(cohort):
    exported_anew = [(f"x{key}", f"x{who}", text.replace("\n", " \r\n"), codes) for key, who, text, codes in ROWS]
    with pytest.raises(IcdlabError, match=r"first has learned from \d+ of this study's test patients"):
        check_overlap(cohort(exported_anew), *trained_on(cohort(ROWS)))


def test_what_a_model_has_seen_is_handed_down(cohort):
    second = trained_on(cohort(invented_rows(200, first=500)), *trained_on(cohort(ROWS)))
    with pytest.raises(IcdlabError, match="test patients"):
        check_overlap(cohort(ROWS, seed=1), *second)
    assert "could not be checked" in check_overlap(cohort(invented_rows(200, first=500)), *second).unchecked


def test_a_template_that_many_patients_have_stops_nothing(cohort):
    def with_template(rows):
        return [*rows, *((f"t{key}", who, "This note was left blank. " * 9, "I10") for key, who, *_ in rows[::4])]

    earlier = trained_on(cohort(with_template(ROWS)))
    assert check_overlap(cohort(with_template(invented_rows(200, first=500))), *earlier).unchecked


def test_an_export_of_an_earlier_release_is_judged_by_its_hashes(cohort):
    manifest = trained_on(cohort(ROWS))[0]
    assert check_overlap(cohort(ROWS), manifest).unchecked is None
    assert "could not be checked" in check_overlap(cohort(ROWS[1:]), manifest).unchecked
    with pytest.raises(IcdlabError, match="under another split"):
        check_overlap(cohort(ROWS, seed=1), manifest)


def test_in_a_study_an_overlap_fails_the_trial_and_the_verdict_says_what_was_not_checked(lab):
    study = lab.new([write_notes(lab.folder / "notes.csv", ROWS)], LEDGER)
    study.dvc("repro")
    study.icdlab("export", "earlier", "--model=ledger")
    exported = b"".join(file.read_bytes() for file in (study / "earlier").iterdir())
    hashes = [patient_hash(row[1]) for row in ROWS]
    assert not any(own.encode() in exported or bytes.fromhex(own) in exported for own in hashes)
    study.set({"models.ledger.start_from": "earlier", "cohort.splits.seed": 1})
    study.dvc("repro evaluate")
    assert "of this study's test patients" in study.read("results/evaluation.json")["failed"][0]["error"]
    write_notes(lab.folder / "notes.csv", invented_rows(200, first=500))
    study.dvc("repro evaluate")
    assert "could not be checked" in str(study.read("results/evaluation.json")["comparisons"])
