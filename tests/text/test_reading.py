"""What a note asserts of the words between «», as clinicians write notes and as systems export them."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from icdlab.concepts.mentions import MentionFinder
from icdlab.explain.evidence import Words
from icdlab.models.base import Attribution
from icdlab.models.ledger.notes import Notes
from icdlab.text.markup import plain
from icdlab.text.reading import Reading

ENGLISH = {
    "affirmed": [
        "COPD (not on home oxygen), «hypertension»",
        "Diabetes (no insulin) and «gout».",
        "No drug allergies, 20 years of «smoking».",
        "Lungs clear, no wheeze, mild «edema» at the ankles.",
        "No fever, «cough» is improving.",
        "Not in distress, «obese».",
        "He does not take anything for his «asthma».",
        "No chest pain since the «stroke».",
        "Denies fever but has had a «cough».",
        "Denies fever and reports «nausea».",
        "No rash; «pruritus» persists.",
        "No fever - «cough» for a week",
        "Negative for influenza A. «Pneumonia» was treated.",
        "No edema.«Gout» is quiet.",
        "Denies fever\x0b«Hypertension» is treated",
        "Denies fever\r«Hypertension» is treated",
        "Denies fever\u2028«Hypertension» is treated",
        "Denies fever<br/>«Hypertension» is treated",
        "<p>Denies&nbsp;asthma</p><p>Known «hypertension»</p>",
        "<ul><li>no fever</li><li>Known «gout»</li></ul>",
        "Denies fever.\\n«Hypertension».",
        "no fever\n«cough»\nrash",
        "1) No effusion 2) Mild «cardiomegaly»",
        "| Hypertension | No |\n| «GERD» | Yes |",
        "| Condition | Yes | No |\n|---|---|---|\n| Gout | | x |\n| «Asthma» | x | |",
        "Fever: no «Cough»: yes",
        "☐ Asthma ☒ «Gout»",
        "«Gout»: [x] Yes [ ] No",
        "(-) fever (+) «cough»",
        "Admitted with «pneumonia», now resolved.",
        "The «rash» has resolved.",
        "Culture negative «endocarditis».",
        "«Gram negative sepsis».",
        "«Migraine without aura».",
        "Lives with wife, has «hypertension».",
        "His daughter brought him in for «confusion».",
        "Per mother, «fever» for two days.",
        "A 34-year-old mother of two with «asthma».",
        "Mother has gout, but the patient has «asthma».",
        "Family History: gout\n«Asthma» is controlled on inhalers.",
        "Family History:\n- Gout\n\n«Asthma» is controlled.",
        "## Family History\n- Gout\n## Problems\n- «Asthma»",
        "**Family History**\nGout\n**Assessment**\n«Asthma»",
        "Chest «pain» is likely due to reflux.",
    ],
    "negated": [
        "Never diagnosed with «hypertension».",
        "Has not been treated for «depression».",
        "He denies having been diagnosed with «asthma».",
        "She does not have fever, chills, or «cough».",
        "No fevers/chills/«sweats».",
        "No E. coli «bacteremia».",
        "Denies pain (chest, «abdominal»).",
        "Denies the following: fever, «cough».",
        "Negative for: fever, «cough»",
        "Denies chest pain, shortness of breath, palpitations, dizziness or any new\n«syncope».",
        "«Edema» absent.",
        "«HIV» negative",
        "«HIV»-negative man.",
        "«HIV», HBV and HCV were negative.",
        "«Embolism» has been ruled out.",
        "(+) cough (-) «fever»",
        "«HIV» (-) HCV (+)",
        "Non-«smoker».",
        "«Seizure»-free for a year.",
        "«Fever» - none",
        "«Fever» = no",
        "«Diabetes»? No",
        "| «Hypertension» | No |\n| GERD | Yes |",
        "<table><tr><td>«Gout»</td><td>No</td></tr><tr><td>GERD</td><td>Yes</td></tr></table>",
        "| Condition | Yes | No |\n|---|---|---|\n| «Gout» | | x |",
        "☐ «Asthma» ☒ Gout",
        "«Asthma» [ ]\nGout [x]",
        "«Gout»: Yes [ ] No [x]",
        "She doesn’t have «asthma».",
        "No\u00a0«ﬁbrillation».",
    ],
    "uncertain": [
        "«Pneumonia» cannot be ruled out.",
        "Cannot entirely exclude «pneumonia».",
        "«Pneumonia» is not excluded.",
        "«Pneumonia» is likely.",
        "?«pneumonia»",
        "Concern for «sepsis».",
        "Chest pain is likely due to «reflux».",
        "Differential includes gout, «cellulitis» and fracture.",
        "«Gout»: unknown",
    ],
    "hypothetical": [
        "Return if he has «fever», chills or rash.",
        "At risk for «falls».",
        "«DVT» prophylaxis with heparin.",
        "«Influenza» vaccine given.",
        "«Gout»: [ ] Yes [ ] No",
    ],
    "family": [
        "Mother was diagnosed with «hypertension».",
        "Father had gout and «diabetes».",
        "He has a sister with «asthma».",
        "Lives with his wife, who has «dementia».",
        "«Colon cancer» in his older brother.",
        "«Gout» runs in the family.",
        "«Diabetes» - father",
        "## Family History\n- «Asthma»",
        "**Family History:** «asthma»",
        "FAMILY HISTORY\n\nGout.\n\n«Asthma».\n\nEXAM\n\nWell.",
        "Family history:\nGout: yes\n«Asthma»: yes",
        "Family History:\nCAD\nDIABETES\n«Asthma»",
    ],
}
SPANISH = {
    "affirmed": ["Dolor no irradiado con «disnea».", "Sin traumatismo y «fiebre» de 38.", "La madre refiere «fiebre»."],
    "negated": ["Sin tos, «fiebre» ni disnea.", "Niega tos y «fiebre».", "«VIH» y VHC negativos.", "No «fumador»."],
    "uncertain": ["Sospecha de «neumonía».", "«Neumonía» a descartar."],
    "family": ["Padre con «diabetes»."],
}
CASES = [
    (code, text, assertion)
    for code, cases in {"en": ENGLISH, "es": SPANISH}.items()
    for assertion, texts in cases.items()
    for text in texts
]


@pytest.mark.parametrize(("code", "marked", "assertion"), CASES)
def test_assertions(code, marked, assertion):
    text, start, end = marked.replace("«", "").replace("»", ""), marked.index("«"), marked.index("»") - 1
    found = MentionFinder([text[start:end]], code).find(text)
    assert [mention.assertion for mention in found if (mention.start, mention.end) == (start, end)] == [assertion]


@pytest.mark.parametrize("written", ["Sjo\u0308gren", "Sj&ouml;gren", "Sjö\u00adgren", "ＳＪＯＧＲＥＮ"])
def test_a_word_is_found_however_its_letters_are_encoded(written):
    text = f"ﬁrst, no {written} here"
    [mention] = MentionFinder(["sjögren"], "en").find(text)
    assert text[mention.start : mention.end] == written and text[mention.trigger_start : mention.trigger_end] == "no"


def test_evidence_that_holds_its_own_cue_is_not_affirmed():
    text = "Patient denies fever. Known gout."
    reading = Reading(text, "en")
    spans = [(0, 20), (8, 14), (22, 32)]
    assert [reading.assertion_within(*span) for span in spans] == ["negated", "negated", "affirmed"]


PIECES = [
    "no",
    "fever",
    "[ ]",
    "[x]",
    "|",
    ":",
    ",",
    "(",
    ")",
    "\n",
    ".",
    "mother",
    "yes",
    "?",
    "-",
    " ",
    "é\u0301",
    "<br>",
    "ﬁ",
]


@given(
    st.lists(st.sampled_from([*PIECES, "not", "negative", "non", "and", "or", "FH", "type", "2"]), max_size=14),
    st.sampled_from(["en", "es"]),
)
def test_any_text_is_read_within_its_bounds(pieces, code):
    for text in ("".join(pieces), " ".join(pieces)):
        notes = Notes.read([text], code)
        assert len(plain(text)) == len(text) and (notes.starts + notes.lengths <= len(text)).all()
        assert Reading(text, code).assertion_within(0, len(text))


@pytest.mark.parametrize(
    "piece",
    [" ", "[**", "no ", "no, ", "\n", "a", "1", "(", "<", "<p ", "&", "|no", "x: ", "?", "[ ]", ". ", "é\u0301"],
)
def test_work_grows_no_faster_than_the_note(piece):
    """Anything quadratic would take many minutes here."""
    text = f"no fever {piece * (100_000 // len(piece))} fever"
    assert len(Notes.read([text], "en")) == 1
    for rules in ("en", "negex"):
        assert MentionFinder(["fever", "no fever"], rules).find(text)
    ends = Attribution(np.array([[3, 8], [len(text) - 5, len(text)]]), np.ones(2))
    assert Words(text).evidence(ends, Reading(text, "en"))
