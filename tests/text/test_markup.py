"""Line breaks as exports write them."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from icdlab.text.letters import Letters
from icdlab.text.markup import plain
from icdlab.text.reading import Reading

NOTE = (
    "HPI:\nNo cough\nPain for ~5 days, ~ two weeks ago, grade 2~3\n\nFamily History:\nStroke\nGout\n\n"
    "Assessment:\nNo pneumonia\nAsthma\n1. Type 2 diabetes\n2. Migraine"
)
SAID = {"cough": "negated", "Gout": "family", "pneumonia": "negated", "Asthma": "affirmed", "Migraine": "affirmed"}


@pytest.mark.parametrize("ending", ["", "\n"])
@pytest.mark.parametrize(
    "line_break", ["\\X0D\\", "\\X0A\\", "\\X0D\\\\X0A\\", "\\X0d0a\\", "\\.br\\", "~", "  ", "   ", "    "]
)
def test_a_note_reads_the_same_however_its_line_breaks_are_written(line_break, ending):
    written = NOTE.replace("\n", line_break) + ending
    assert Letters(written).text == Letters(plain(written)).text == NOTE + ending
    reading = Reading(written, "en")
    assert {term: reading.judge(at := written.index(term), at + len(term)).assertion for term in SAID} == SAID


def test_hl7s_other_escapes():
    assert Letters(r"\H\A\T\P\N\\.sp\Fi\XE8\vre 10\S\3").text == "A&P\n\nFièvre 10^3"
    assert Letters("Stroke\\X0D\\\nGout").text == Letters("Stroke\r\nGout").text


@pytest.mark.parametrize(
    "text",
    [
        "No more than ~5 mg (~ 2 tablets), EF~55%, for 2~3 days since ~March, or ~two weeks.",
        "No mild~moderate stenosis at L4~L5 or C5~C6, grade II~III. See example.org/~smith",
        "Denies fever.  Known asthma.  Plan:  Rest.",
        "No known  Crohn disease or colitis.",
        "No history of   Parkinson disease.",
        "She denies   rash, fever,   nausea or edema.",
        "Fever     No     Cough: Yes",
        "Pneumonia     Ruled out",
        "Finding     Status\nFever       Absent\nAsthma      Stable\n~~~~~~~~\nSigned",
        "Heart R\\R\\R, no N\\V\\F\\C.",
    ],
)
def test_what_a_writer_typed_is_left_alone(text):
    assert plain(text) == text


def test_the_spaces_that_a_tag_leaves_are_no_line_break():
    text = "Nothing suggests <b>Pneumonia</b> or recent&nbsp;Influenza"
    assert "\n" not in Letters(plain(text)).text


PIECES = ["No", "Gout", "fever", "1. ", "5", ":", " ", "  ", "~", "\n", "\\X0D\\", "\\.br\\", "<b>", "<br>", "&nbsp;"]


@given(st.lists(st.sampled_from(PIECES), max_size=14).map("".join))
def test_offsets_hold_and_reading_twice_changes_nothing(text):
    assert len(plain(text)) == len(text) and plain(plain(text)) == plain(text)
