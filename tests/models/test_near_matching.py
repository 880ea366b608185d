"""Phrases that only resemble a code's name."""

import numpy as np
import pytest

from icdlab.models.ledger.near_learning import learn_near, translations
from icdlab.models.ledger.near_matching import NEAR_FEATURES, NearMatcher
from icdlab.models.ledger.notes import Notes
from icdlab.models.ledger.spelling import Spellings
from icdlab.text.stems import stems_of

TITLES = {
    "J18": "pneumonia",
    "K76": "hepatic steatosis",
    "M25": "knee pain",
    "M79": "foot pain",
    "S80": "knee contusion",
}
CODES = list(TITLES)


def found(text, marked=()):
    official = [(place, stems_of(title, "en")) for place, title in enumerate(TITLES.values())]
    spans = [(CODES.index(code), stems_of(words, "es")) for code, words in marked]
    notes = Notes.read([text], "es")
    links = NearMatcher(learn_near(official, spans, {}, {}), CODES).find(notes, np.zeros(len(notes.words), int))
    rows = zip(links.codes, links.first, links.last, links.features, strict=True)
    return {
        (CODES[code], text[slice(*notes.span(a, b))]): dict(zip(NEAR_FEATURES, own, strict=True))
        for code, a, b, own in rows
    }


def test_spelling_bridges_the_languages_and_never_a_number():
    likeness = (
        Spellings(["pneumonia", "trisomi#21"]).likeness(["neumonia", "pneumonia", "trisomi#13", "gota"]).toarray()
    )
    assert likeness[1, 0] == pytest.approx(1) and 0 < likeness[0, 0] < 1 and not likeness[2:].any()


def test_a_name_is_found_by_its_spelling_in_another_language():
    [(place, features)] = found("Se observa marcada esteatosis hepática difusa.").items()
    assert place == ("K76", "esteatosis hepática") and features["name_covered"] > 0.7


def test_marked_spans_teach_the_words_of_a_code_that_was_never_marked():
    assert ("S80", "contusión de rodilla") not in found("Tiene contusión de rodilla.")
    marked = [("M25", "dolor de rodilla"), ("M25", "rodilla dolorida"), ("M25", "rodilla"), ("M79", "dolor de pie")]
    assert ("S80", "contusión de rodilla") in found("Tiene contusión de rodilla.", marked)


def test_a_word_translates_what_its_codes_have_in_common():
    pairs = [
        (["dolor", site], ["pain", english]) for site, english in (("pie", "foot"), ("man", "hand"), ("oid", "ear"))
    ]
    learned = translations(pairs)
    assert list(learned["dolor"]) == ["pain"] and list(learned["pie"]) == ["foot"]


def test_what_is_found_in_one_phrase_does_not_depend_on_another():
    alone, among = found("Esteatosis hepática."), found("Contusión. " * 150 + "Esteatosis hepática, y neumonía.")
    assert all(among[place] == features for place, features in alone.items()) and alone
    assert not [words for _, words in found("Esteatosis, hepática.") if "," in words]
