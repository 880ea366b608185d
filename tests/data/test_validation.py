"""A sound cohort passes, and each expectation has a cohort that trips it."""

import numpy as np
import pytest
from building import make_cohort, write_rows
from scipy.sparse import csr_array

from icdlab.data.validation import ValidationSettings, failure_message, validate

pytestmark = pytest.mark.xdist_group("validation")


def sound():
    splits = ["train"] * 7 + ["val", "test", "test"]
    return [
        {
            "id": f"id{n}",
            "patient_id": f"p{n}",
            "text": f"SECRET {n}",
            "codes": f"C{n % 3};R{n % 149}",
            "split": splits[n % 10],
        }
        for n in range(600)
    ]


def check(tmp_path, rows, cohort=None, concepts=1, **settings):
    path = write_rows(tmp_path / "t.csv", [list(rows[0]), *(row.values() for row in rows)])
    corpus = make_cohort(tmp_path, {"kind": "table", "paths": [path]}, cohort)
    results = validate(corpus, csr_array(np.full((len(corpus.ids), 1), concepts)), ValidationSettings(**settings))
    assert "SECRET" not in repr(results) and "id1" not in repr(results)
    return results


def changed(where, **changes):
    return [row | changes if where(number, row) else row for number, row in enumerate(sound())]


def without_splits(rows):
    return [{key: value for key, value in row.items() if key != "split"} for row in rows]


def test_a_long_tail_is_no_error(tmp_path):
    assert all(result.passed for result in check(tmp_path, sound()))


TRIPS = {
    "notes per split": {"rows": sound()[:60]},
    "share of notes in val": {"rows": without_splits(changed(lambda n, _: n < 500, patient_id="unknown"))},
    "share of notes in test": {
        "rows": without_splits(changed(lambda n, _: n < 500, patient_id="unknown")),
        "cohort": {"splits": {"test": 0.3}},
    },
    "patients in more than one split": {"rows": changed(lambda n, _: n in (0, 9), patient_id="twice")},
    "training notes per label": {"rows": sound(), "cohort": {"labels": {"codes": ["C0", "NEVER"]}}},
    "prevalence per label": {"rows": changed(lambda *_: True, codes="ALWAYS")},
    "prevalence drift to val, beyond chance": {"rows": changed(lambda _, row: row["split"] == "val", codes="C0")},
    "prevalence drift to test, beyond chance": {"rows": changed(lambda _, row: row["split"] == "test", codes="C0")},
    "share of notes also in another split": {"rows": changed(lambda n, _: n < 30, text="SECRET  copy")},
    "share of empty notes": {"rows": changed(lambda n, _: n < 30, text=" ")},
    "share of notes that join to a code": {"rows": changed(lambda n, _: n < 200, codes="")},
    "share of notes with a concept": {"rows": sound(), "concepts": 0},
}


@pytest.mark.parametrize("expectation", TRIPS)
def test_each_expectation_can_fail(expectation, tmp_path):
    assert f"- {expectation}: expected at" in failure_message(check(tmp_path, **TRIPS[expectation]))


def test_no_expectation_lacks_such_a_test(tmp_path):
    assert {result.expectation for result in check(tmp_path, without_splits(sound()))} == set(TRIPS)


def test_a_papers_recipe_reports_its_differences_without_failing(tmp_path):
    rows = without_splits([row | {"patient_id": number // 3} for number, row in enumerate(sound())])
    results = check(tmp_path, rows, {"splits": {"method": "shifamind"}}, published={"train": 79742})
    differing = {r.expectation: r.observed for r in results if not r.passed}
    assert set(differing) == {"patients in more than one split", "published size of train"}
    assert differing["published size of train"] == "420" and not failure_message(results)
