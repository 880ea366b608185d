"""The one rule for when two spellings are one id."""

from random import Random

import numpy as np
import pytest

from icdlab import IcdlabError
from icdlab.files.ids import Ids, match_notes, plain_id, usual_spellings

NUMBERS = range(7100, 7145)
LONG = [Random(n).randrange(10**17, 10**18) for n in range(45)]


def settled(*tables, what="patient", answer="ask"):
    ids = Ids(what, answer, "the.setting")
    for number, spellings in enumerate(tables):
        for row, spelling in enumerate(spellings, 2):
            ids.add(str(spelling), f"table{number}", row, is_own=True)
    return ids.settle()


@pytest.mark.parametrize(
    "spelling",
    [
        *("7100.0", "7100.", "7100.000", "7100,0", "7,100", "7,100.00", "7.1E+03", "7.1e3", "7,100E+03"),
        *("'7100", '="7100"', "b'7100'", "\xa07100\u200b", "\ufeff7100", "７１００"),
    ],
)
def test_the_form_of_a_number_makes_no_other_id(spelling):
    assert settled([*NUMBERS, spelling]) == {spelling: "7100"}


@pytest.mark.parametrize(
    "ids",
    [
        ["12.1", "12.10", "12.2"],
        ["1-11", "11-1"],
        ["5", "-5", "50"],
        ["12E3", "12000"],
        [f"{n:08}" for n in NUMBERS],
        [f"{n}.0" for n in NUMBERS],
        LONG,
        range(10**17, 10**17 + 500),
        range(10**8, 10**8 + 50_000, 100),
    ],
)
def test_different_ids_keep_their_spellings(ids):
    assert settled(ids) == {}


def test_a_uuid_has_no_case():
    own = "123e4567-e89b-12d3-a456-426614174000"
    assert settled([own], [f"{{{own.upper()}}}"]) == {f"{{{own.upper()}}}": own}


def test_tables_that_each_pad_in_one_way_hold_the_same_patients():
    padded = [f"{n:08}" for n in NUMBERS]
    assert settled(padded, NUMBERS) == dict(zip(padded, map(str, NUMBERS), strict=True))
    with pytest.raises(IcdlabError, match="two note ids differ only in leading zeros"):
        settled(padded, NUMBERS, what="note")
    with pytest.raises(IcdlabError, match="leading zeros"):
        settled(["007", "08"], ["7"])


@pytest.mark.parametrize(
    ("short", "long", "difference"),
    [
        ("7100", "007100", "leading zeros"),
        ("P7", "P007", "leading zeros"),
        ("AB12", "ab12", "case"),
        ("9434765919", "943 476 5919", "punctuation or spaces"),
        ("943 476 5919", "943-476-5919", "punctuation or spaces"),
    ],
)
def test_spellings_that_may_be_one_id_are_asked_about(short, long, difference):
    with pytest.raises(IcdlabError, match=rf"only in {difference}: table0, row \d and table0, row \d") as stop:
        settled([short, long])
    assert "set the.setting to merge" in str(stop.value) and short not in str(stop.value)
    assert settled([short, long], answer="merge") == {long: short} and settled([short, long], answer="keep") == {}


def test_dots_between_thousands():
    assert settled(["7", "7000", "7001"], ["7.000", "7.001"], answer="merge") == {"7.000": "7000", "7.001": "7001"}


@pytest.mark.parametrize(
    "ids",
    [
        [*NUMBERS, "1.23457E+15"],
        [f"{n:.2E}" for n in NUMBERS],
        [repr(float(n)) for n in LONG],
        [int(float(n)) for n in LONG],
        [n // 1000 * 1000 for n in LONG],
        [*LONG, *(n // 1000 * 1000 for n in LONG)],
        [int(np.float32(n // 10**9)) for n in LONG],
    ],
)
def test_ids_that_have_lost_digits_are_refused(ids):
    with pytest.raises(IcdlabError, match="rounded"):
        settled(ids)


def test_ids_that_only_look_rounded_can_be_kept():
    assert settled([n // 1000 * 1000 for n in LONG], answer="keep") == {}


@pytest.mark.parametrize("earlier", ["12345670.0", "0012345670", "1.234567E7"])
def test_an_earlier_exports_spelling_can_be_guessed(earlier):
    assert earlier in usual_spellings("12345670") and plain_id(earlier).lstrip("0") == "12345670"


def test_notes_of_two_files_take_the_first_files_spelling():
    assert match_notes(["007", "008"], "gold", ["7.0", "9"], "other") == {
        "007": "007",
        "008": "008",
        "7.0": "007",
        "9": "9",
    }
    assert match_notes(["a1", "A1", "b"], "gold", ["a1", "A1"], "other")["A1"] == "A1"
    with pytest.raises(IcdlabError, match=r"'007' in gold and '7' in gold.*write it in one way"):
        match_notes(["007", "7"], "gold", ["7"], "other")
