import csv
import gzip
import json

import pytest
from building import real_data
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

from icdlab.cli import app
from icdlab.concepts.mentions import MentionFinder
from icdlab.concepts.vocabulary import read_vocabulary
from icdlab.text.letters import fold
from icdlab.text.reading import Reading


def read(text, rules, term="fever"):
    return [mention.assertion for mention in MentionFinder([term], rules).find(text)]


@pytest.mark.parametrize("rules", ["negex", "en"])
@pytest.mark.parametrize(
    ("text", "assertion"),
    [
        ("Denies fever.", "negated"),
        ("There was no evidence of \nfever", "negated"),
        ("She denies any\r\nFEVER", "negated"),
        ("Fever was ruled out.", "negated"),
        ("The screen is negative for fever.", "negated"),
        ("Fever screen is negative for malaria.", "affirmed"),
        ("Known fever, noted on a normal day.", "affirmed"),
        ("No cough but fever.", "affirmed"),
        ("Cough but no rash but fever", "affirmed"),
        ("No cough. Fever.", "affirmed"),
        ("No cough\n\nfever", "affirmed"),
        ("- no cough\n- fever", "affirmed"),
        ("No cough\nFever since Monday", "affirmed"),
        ("No increase in fever.", "affirmed"),
        ("Not seen by Dr. Smith with fever", "affirmed"),
        ("No    cough   or       fever", "negated"),
    ],
)
def test_both_rule_sets(text, assertion, rules):
    assert read(text, rules) == [assertion]


def test_negex_looks_six_tokens_each_way_and_knows_only_negation():
    assert read("no a b c d e fever", "negex") == ["negated"]
    assert read("no a b c d e f fever", "negex") == ["affirmed"]
    assert read("Mother had fever. Return if fever.", "negex") == ["affirmed", "affirmed"]


@pytest.mark.parametrize(
    ("text", "assertion"),
    [
        ("Denies cough, chills, rash, nausea, vomiting, diarrhea, or fever.", "negated"),
        ("Fever: no", "negated"),
        ("Fever today? No.\n", "negated"),
        ("Fever: no antibiotics given", "affirmed"),
        ("Cough: no\nfever since Monday", "affirmed"),
        ("Cough: no, fever: yes", "affirmed"),
        ("No distress General: fever", "affirmed"),
        ("Denies:\n- cough\n- fever\n", "negated"),
        ("Denies:\n- cough\n\nfever", "affirmed"),
        ("Her mother had fever.", "family"),
        ("Fever in her mother.", "family"),
        ("Per daughter, fever for a week.", "affirmed"),
        ("Family History:\nMother: gout\nfever", "family"),
        ("FAMILY HISTORY\ngout and fever", "family"),
        ("Family History:\ngout\nPhysical Exam:\nfever", "affirmed"),
        ("No family history of fever.", "negated"),
        ("Come back if you get a fever.", "hypothetical"),
        ("No cough and she has a fever.", "affirmed"),
    ],
)
def test_context_in_english(text, assertion):
    assert read(text, "en") == [assertion]


@pytest.mark.parametrize(
    ("text", "assertion"),
    [
        ("Sin tos ni fiebre.", "negated"),
        ("Se descartó fiebre.", "negated"),
        ("Fiebre: no", "negated"),
        ("No tos, pero sí fiebre.", "affirmed"),
        ("No obstante, fiebre.", "affirmed"),
        ("Sin alteraciones, con fiebre.", "affirmed"),
        ("Su madre tuvo fiebre.", "family"),
        ("Antecedentes familiares:\nfiebre", "family"),
        ("Volver si aparece fiebre.", "hypothetical"),
    ],
)
def test_context_in_spanish(text, assertion):
    assert read(text, "es", "fiebre") == [assertion]


def test_terms_match_whole_words_across_wraps_and_may_overlap():
    finder = MentionFinder(["ct", "chest pain", "pain", "x-ray", "neumonía"], "en")
    text = "Infection. Chest \r\n PAIN; chest. Pain, X-ray, xray, NEUMONIA, painful"
    assert [text[m.start : m.end] for m in finder.find(text)] == [
        "Chest \r\n PAIN",
        "PAIN",
        "Pain",
        "X-ray",
        "NEUMONIA",
    ]


@given(st.text(), st.text(), st.sampled_from(["negex", "en", "es"]))
def test_offsets_hold_in_any_text(before, after, rules):
    text = f"{before} no fever {after}"
    [mention] = [m for m in MentionFinder(["fever"], rules).find(text) if m.start == len(before) + 4]
    assert text[mention.start : mention.end] == "fever" and len(fold(text)) == len(text)


def test_the_papers_vocabulary():
    terms = read_vocabulary()
    assert (len(terms), terms[0], terms[-1]) == (160, "fever", "dnr")


def test_a_vocabulary_in_a_table_of_one_column(tmp_path):
    (tmp_path / "terms.csv").write_text('Term\nfever\n"pain, chest"\n')
    assert read_vocabulary(tmp_path / "terms.csv") == ["fever", "pain, chest"]


def test_the_command(tmp_path):
    (tmp_path / "n1.txt").write_text("She is denies fever")
    (tmp_path / "terms.txt").write_bytes("fever\r\n\r\n FEVER \r\n".encode("utf-16"))
    arguments = ["concepts", tmp_path / "n1.txt", "--vocabulary", tmp_path / "terms.txt", "--out", tmp_path / "x.jsonl"]
    CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    mention = {"concept": "fever", "start": 14, "end": 19, "assertion": "negated", "trigger": "denies"}
    assert json.loads((tmp_path / "x.jsonl").read_text()) == {
        "id": "n1",
        "mentions": [mention | {"trigger_start": 7, "trigger_end": 13}],
    }


@pytest.mark.parametrize(("rules", "least"), [("negex", 0.94), ("en", 0.98)])
def test_negation_on_the_negex_kit(rules, least):
    with (real_data("negex") / "sentences.tsv").open(newline="") as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    pairs = [
        ("negated" in read(row["sentence"].lower(), rules, row["phrase"].strip()), row["label"] == "Negated")
        for row in rows
    ]
    assert 2 * sum(map(all, pairs)) / sum(map(sum, pairs)) >= least


def test_assertions_in_visit_notes():
    folder = real_data("aci-icd10")
    with (folder / "notes.csv").open(newline="") as file:
        readings = {row["id"]: Reading(row["text"], "en") for row in csv.DictReader(file)}
    labelled = list(map(json.loads, (folder / "assertions.jsonl").read_text().splitlines()))
    right = [readings[m["note"]].judge(m["start"], m["end"]).assertion == m["label"] for m in labelled]
    assert sum(right) / len(right) >= 0.95


def test_negation_in_spanish_notes():
    with gzip.open(real_data("nubes") / "sentences.jsonl.gz", "rt") as file:
        readings = [(Reading(own["text"], "es"), own["mentions"]) for own in map(json.loads, file)]
    pairs = [
        (reading.judge(m["start"], m["end"]).assertion == "negated", m["label"] == "negated")
        for reading, mentions in readings
        for m in mentions
    ]
    assert 2 * sum(map(all, pairs)) / sum(map(sum, pairs)) >= 0.91
