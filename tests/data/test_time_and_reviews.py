"""Splitting by time, and reviewed notes as training data."""

from datetime import date, datetime, timedelta

import pytest
from building import make_cohort, write_reviews, write_rows

from icdlab import IcdlabError
from icdlab.files.reviews import Review, ReviewedNote, write_download

BY_TIME = {"splits": {"method": "time"}}


def note(number):
    return f"Gout. {' '.join(f'word{number}x{place}' for place in range(20))}"


def dated(folder, written, step=3):
    rows = [
        (n, f"p{n % 95}", note(n), "M10.9", f"{date(2020, 1, 1) + timedelta(step * n):{written}}") for n in range(100)
    ]
    path = write_rows(folder / "notes.csv", [("id", "mrn", "text", "codes", "Note Date"), *rows])
    return {"kind": "table", "system": "icd10", "paths": [path]}


@pytest.mark.parametrize(
    "written", ["%Y-%m-%d", "%m/%d/%Y %H:%M", "%d.%m.%Y", "%d-%b-%y", "%Y%m%d", "%b %d, %Y", "%d%b%Y", "%Y%m%d093000"]
)
def test_the_future_tests_and_a_patient_stays_on_one_side(tmp_path, written):
    corpus = make_cohort(tmp_path, dated(tmp_path, written), BY_TIME)
    ids = {split: [int(corpus.ids[row]) for row in corpus.rows(split)] for split in ("train", "val", "test")}
    assert ids == {"train": list(range(5, 70)), "val": list(range(70, 85)), "test": list(range(85, 100))}


def test_dates_that_read_two_ways_are_refused(tmp_path):
    with pytest.raises(IcdlabError, match="the day may come first or the month"):
        make_cohort(tmp_path, dated(tmp_path, "%m/01/%Y"), BY_TIME)


@pytest.mark.parametrize("written", ["%Y-%m-%d %H:%M", "%-m/%-d/%Y %-I:%M %p", "%d%b%Y:%H:%M:%S"])
def test_an_encounters_notes_are_joined_by_date_however_it_is_written(tmp_path, written):
    times = {"third": datetime(2021, 1, 13), "second": datetime(2020, 12, 9, 13), "first": datetime(2020, 12, 9, 9)}
    rows = [(n, f"{text} {n}", "I10", f"{time:{written}}") for n in range(9) for text, time in times.items()]
    path = write_rows(tmp_path / "notes.csv", [("csn", "text", "codes", "date"), *rows])
    assert next(make_cohort(tmp_path, {"kind": "table", "paths": [path]}).texts()) == "first 0\n\nsecond 0\n\nthird 0"


def test_reviews_only_ever_train_whatever_the_studys_columns_and_splits(tmp_path):
    splits = ["train", "train", "val", "test"]
    rows = [(f"n{n}", f"p{n}", note(n), "I10", splits[n % 4]) for n in range(40)]
    notes = write_rows(tmp_path / "notes.csv", [("KEY", "WHO", "WORDS", "BILLED", "split"), *rows])
    reviews = tmp_path / "reviews.jsonl"
    write_reviews(reviews, [("new", note(100), ["M10.9"], "q")], spans={"M10.9": [(0, 4)]})
    write_reviews(reviews, [("none", note(101), [], "r"), ("n0", note(0), ["M10.9"], "p0")])
    write_reviews(reviews, [("of a test patient", note(102), ["I10"], "p3"), ("a test note", note(7), ["I10"], "s")])
    write_reviews(reviews, [("begun", note(103), ["I10"], "t")], finished=False)
    columns = {"id": "KEY", "patient_id": "WHO", "text": "WORDS", "codes": "BILLED"}
    corpus = make_cohort(
        tmp_path, {"kind": "table", "system": "icd10", "paths": [notes], "columns": columns, "reviewed": reviews}
    )
    added = {
        key: (corpus.splits[row], corpus.codes[row])
        for row, key in enumerate(corpus.ids)
        if key.startswith("reviewed:")
    }
    assert added == {
        "reviewed:new": ("train", ["M10.9"]),
        "reviewed:none": ("train", []),
        "reviewed:n0": ("train", ["M10.9"]),
    }
    assert "n0" not in corpus.ids and len(corpus.rows("test")) == len(corpus.rows("val")) == 10
    assert corpus.spans == {(corpus.ids.index("reviewed:new"), "M10.9"): [((0, 4),)]}


def test_with_reviews_alone_the_blind_ones_test(tmp_path):
    reviews = write_reviews(tmp_path / "reviews.jsonl", [(f"a{n}", note(n), ["I10"], f"p{n}") for n in range(30)])
    source = {"kind": "table", "system": "icd10", "paths": [reviews]}
    with pytest.raises(IcdlabError, match="--blind"):
        make_cohort(tmp_path / "without", source)
    write_reviews(reviews, [(f"b{n}", note(n), ["I10"], f"p{n}") for n in range(30, 36)], blind=True)
    corpus = make_cohort(tmp_path / "with", source)
    assert [corpus.ids[row] for row in corpus.rows("test")] == [f"reviewed:b{n}" for n in range(30, 36)]


def test_a_download_among_the_sources_tables_never_tests(tmp_path):
    source, review = dated(tmp_path, "%Y-%m-%d"), Review(decisions={"I10": "accepted"}, finished=True)
    with (tmp_path / "decisions.csv").open("w", newline="") as file:
        file.write("Reviewed in March\r\n\r\n")
        write_download(file, [ReviewedNote(id=f"-{n}", text=f"- {note(n)}", review=review) for n in range(200, 240)])
    corpus = make_cohort(tmp_path / "out", source | {"paths": [*source["paths"], tmp_path / "decisions.csv"]})
    assert set(corpus.splits[100:]) == {"train"} and (corpus.ids[-1], [*corpus.texts()][-1]) == (
        "reviewed:-239",
        f"- {note(239)}",
    )
