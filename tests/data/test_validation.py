"""A sound cohort passes, and each expectation has a cohort that trips it."""

import re

import numpy as np
import pytest
from building import make_cohort, write_rows
from scipy.sparse import csr_array

from icdlab import IcdlabError
from icdlab.data.validation.expectations import built_in, read_expectations
from icdlab.data.validation.results import failure_message
from icdlab.data.validation.running import validate
from icdlab.data.validation.settings import ValidationSettings
from icdlab.data.validation.tables import cohort_tables

pytestmark = pytest.mark.xdist_group("validation")


def sound():
    splits = ["train"] * 7 + ["val", "test", "test"]
    return [
        {
            "id": f"note-{n}",
            "patient_id": f"patient-{n}",
            "text": f"SECRET {n}",
            "codes": f"C{n % 3};R{n % 149}",
            "split": splits[n % 10],
        }
        for n in range(600)
    ]


def check(tmp_path, rows, cohort=None, concepts=1, **settings):
    path = write_rows(tmp_path / "t.csv", [list(rows[0]), *(row.values() for row in rows)])
    corpus = make_cohort(tmp_path, {"kind": "table", "paths": [path]}, cohort)
    tables = cohort_tables(corpus, csr_array(np.full((len(corpus.ids), 1), concepts)))
    expectations = built_in(corpus, ValidationSettings(**settings)) + read_expectations(tmp_path / "expectations.yaml")
    (tmp_path / "out").mkdir()
    results = validate(tables, expectations, tmp_path / "out")
    files = (path for path in (tmp_path / "out").rglob("*") if path.is_file())
    written = [repr(results).encode(), *(path.read_bytes() for path in files)]
    assert not [content for content in written if re.search(rb"SECRET|note-\d|patient-\d", content)]
    return results


def changed(where, **changes):
    return [row | changes if where(number, row) else row for number, row in enumerate(sound())]


def without_splits(rows):
    return [{key: value for key, value in row.items() if key != "split"} for row in rows]


def test_a_long_tail_is_no_error(tmp_path):
    assert all(result.passed for result in check(tmp_path, sound()))


TRIPS = {
    **{f"notes in {split}": {"rows": sound()[:10]} for split in ("train", "val", "test")},
    "share of notes in val": {"rows": without_splits(changed(lambda n, _: n < 500, patient_id="unknown"))},
    "share of notes in test": {
        "rows": without_splits(changed(lambda n, _: n < 500, patient_id="unknown")),
        "cohort": {"splits": {"test": 0.3}},
    },
    "patients in more than one split": {"rows": changed(lambda n, _: n in (0, 9), patient_id="twice")},
    "training notes per label": {"rows": sound(), "cohort": {"labels": {"codes": ["C0", "NEVER"]}}},
    "prevalence per label": {"rows": changed(lambda *_: True, codes="ALWAYS")},
    **{
        f"share of {split} notes also in another split": {
            "rows": without_splits(changed(lambda n, _: n < 90, text="SECRET  copy"))
        }
        for split in ("val", "test")
    },
    "share of empty notes": {"rows": changed(lambda n, _: n < 30, text=" ")},
    "share of notes that join to a code": {"rows": changed(lambda n, _: n < 200, codes="")},
    "share of notes with a concept": {"rows": sound(), "concepts": 0},
}


@pytest.mark.parametrize("expectation", TRIPS)
def test_each_expectation_can_fail(expectation, tmp_path):
    assert f"- {expectation}: expected at" in failure_message(check(tmp_path, **TRIPS[expectation]))


@pytest.mark.parametrize("split", ["val", "test"])
def test_drift_stops_a_split_of_icdlabs_own_and_is_only_reported_for_a_given_one(split, tmp_path):
    name = f"prevalence drift to {split}, beyond chance"
    given = check(tmp_path, changed(lambda _, row: row["split"] == split, codes="C0"), min_train_positives=0)
    assert [result.expectation for result in given if not result.passed] == [name] and not failure_message(given)
    (tmp_path / "own").mkdir()
    own = check(tmp_path / "own", without_splits(sound()))
    assert [result.blocking for result in own if result.expectation == name] == [True]


OWN = """
- name: notes are long enough
  table: notes
  type: expect_column_values_to_be_between
  kwargs: {column: words, min_value: 3}
  cause: The export <b> $cut them off.
- table: labels
  type: expect_column_values_to_not_be_in_set
  kwargs: {column: code, value_set: [C0]}
  blocking: false
"""


def test_a_users_expectations_run_with_the_others_and_are_in_data_docs_that_need_no_network(tmp_path):
    (tmp_path / "expectations.yaml").write_text(OWN)
    results = check(tmp_path, sound())
    assert [result.passed for result in results[-3:]] == [True, False, False]
    assert re.fullmatch(r"- notes are long enough: .*600 rows.*cut them off\.", failure_message(results))
    pages = {path.name: path.read_text() for path in (tmp_path / "out/data-docs").glob("*.html")}
    assert "The export &lt;b&gt; &#36;cut them off" in pages["notes.html"] and "notes.html" in pages["index.html"]
    assert not re.search(r"<script|<link|<img|https?://", "".join(pages.values()))
    assert {path.stem for path in (tmp_path / "out/gx/expectations").glob("*.json")} == {"notes", "labels", "cohort"}


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("column: words", "column: text", "columns are split, characters"),
        ("to_be_between", "to_be_nice", "has no expect_column_values_to_be_nice"),
        ("min_value", "least", "least"),
        ("table: notes", "table: nodes", "table"),
        ("  cause", "cause", "line 6"),
    ],
)
def test_a_mistake_in_a_users_expectation_is_named(old, new, message, tmp_path):
    (tmp_path / "expectations.yaml").write_text(OWN.replace(old, new))
    with pytest.raises(IcdlabError, match=message):
        check(tmp_path, sound())


def test_duplicates_in_a_given_split_are_only_reported(tmp_path):
    results = check(tmp_path, changed(lambda n, _: n < 30, text="SECRET  copy"))
    assert sum(not result.passed for result in results) == 4 and not failure_message(results)


def test_without_patients_no_check_of_them_is_reported(tmp_path):
    rows = [{key: value for key, value in row.items() if key != "patient_id"} for row in sound()]
    assert not [result for result in check(tmp_path, rows) if "patient" in result.expectation]


def test_no_expectation_lacks_such_a_test(tmp_path):
    names = {result.expectation for result in check(tmp_path, without_splits(sound()))}
    assert {name for name in names if "drift" not in name and "near-dup" not in name} == set(TRIPS)


def test_a_papers_recipe_reports_its_differences_without_failing(tmp_path):
    rows = without_splits([row | {"patient_id": number // 3} for number, row in enumerate(sound())])
    results = check(tmp_path, rows, {"splits": {"method": "shifamind"}}, published={"train": 79742})
    differing = {r.expectation: r.observed for r in results if not r.passed}
    assert set(differing) == {"patients in more than one split", "published size of train"}
    assert differing["published size of train"] == "420" and not failure_message(results)
