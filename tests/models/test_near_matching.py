"""Phrases that only resemble a code's name."""

import json
from itertools import product

import numpy as np
import pytest
from building import Bench, make_cohort, save_tiny_encoder, write_rows
from sklearn.ensemble import HistGradientBoostingClassifier

from icdlab import Coder
from icdlab.features import glossary
from icdlab.knowledge.codes import CodeSystem
from icdlab.knowledge.systems import ICD10
from icdlab.models.ledger import folds
from icdlab.models.ledger.near.clues import CLUES
from icdlab.models.ledger.near.judge import HOPELESS, Judge
from icdlab.models.ledger.near.learning import LIMITS, learn_words
from icdlab.models.ledger.near.marking import learn_marking, marking_chances
from icdlab.models.ledger.near.matcher import NearMatcher
from icdlab.models.ledger.near.names import NameTable
from icdlab.models.ledger.near.record import UNSEEN, CodeName, NearRecord
from icdlab.models.ledger.near.spelling import Spellings
from icdlab.models.ledger.notes import Notes
from icdlab.models.ledger.official import OfficialNames
from icdlab.text.stems import stems_of

pytestmark = pytest.mark.xdist_group("near")
CODES = ["J18.9", "K76.0", "M25.569", "M79.673", "S80.00", "N34.2"]
NAMES = ["pneumonia", "hepatic steatosis", "knee pain", "foot pain", "knee contusion", "urethritis"]


class Named(CodeSystem):
    def describe(self, code):
        return type(ICD10.describe(code))(NAMES[CODES.index(code)])


OFFICIAL = OfficialNames.of(CODES, NAMES, Named(), "es")


def found(text, marked=(), words=None):
    spans = sorted((CODES.index(code), stems_of(wording, "es")) for code, wording in marked)
    translations, _ = learn_words(OFFICIAL.names, spans, OFFICIAL.english_stems, OFFICIAL.translate(words or {}, "es"))
    record = NearRecord(
        names=[CodeName(code, 1, " ".join(stems)) for code, stems in OFFICIAL.names],
        translations=translations,
        keyness={UNSEEN: 0.25},
        english_stems=OFFICIAL.english_stems,
        marking={"stem-1 marc": 1.0, "last2 is": 0.5},
        limits=LIMITS,
    )
    notes, matcher = Notes.read([text], "es"), NearMatcher(record, NameTable(record, CODES), np.zeros((len(CODES), 0)))
    links = matcher.candidates(notes, np.zeros(len(notes.words), int))
    rows = zip(links.codes, links.first, links.last, links.features, strict=True)
    return {
        (CODES[code], text[slice(*notes.span(a, b))]): dict(zip(CLUES, own, strict=True)) for code, a, b, own in rows
    }


def test_spelling_bridges_the_languages_and_never_a_number():
    likeness = (
        Spellings(["pneumonia", "trisomi#21"]).likeness(["neumonia", "pneumonia", "trisomi#13", "gota"]).toarray()
    )
    assert likeness[1, 0] == pytest.approx(1) and 0 < likeness[0, 0] < 1 and not likeness[2:].any()


def test_a_name_is_found_by_its_spelling_in_another_language():
    [(place, clues)] = found("Se observa marcada esteatosis hepática difusa.").items()
    assert place == ("K76.0", "esteatosis hepática") and clues["name_covered"] > 0.7
    assert (clues["before"], clues["after"]) == (2, 1)


def test_an_ending_that_english_stems_lose_still_counts():
    inflamed, other = (found(word)["N34.2", word]["name_covered"] for word in ("uretritis", "uretra"))
    assert inflamed == 1 > other


def test_marked_spans_teach_the_words_of_a_code_that_was_never_marked():
    assert ("S80.00", "contusión de rodilla") not in found("Tiene contusión de rodilla.")
    marked = [("M25.569", words) for words in ("dolor de rodilla", "rodilla dolorida", "rodilla")]
    assert ("S80.00", "contusión de rodilla") in found(
        "Tiene contusión de rodilla.", [*marked, ("M79.673", "dolor de pie")]
    )


def test_so_does_a_glossary():
    words = {"rodillas": {"knees": 0.9, "elbow": 0.8}}
    assert found("Tiene contusión de rodilla.", words=words)["S80.00", "contusión de rodilla"]["name_covered"] > 0.9


def test_a_word_translates_what_its_codes_have_in_common():
    sites = {"pie": "foot", "man": "hand", "oid": "ear", "pulm": "lung", "piel": "skin"}
    official = [(code, ("essential", "malignant", "neoplasm", site)) for code, site in enumerate(sites.values())]
    official += [(5 + code, ("pain", site)) for code, site in enumerate(sites.values())]
    marked = [(code, pair) for code, pair in enumerate(product(["carcinom", "dolor"], sites))]
    learned, _ = learn_words(official, marked, {}, {})
    assert list(learned["dolor"]) == ["pain"] and list(learned["pie"]) == ["foot"]
    assert {"malignant", "neoplasm"} <= learned["carcinom"].keys()


def test_a_word_that_coders_do_without_is_less_needed():
    official = [(code, ("acute", f"disease{code}")) for code in range(6)]
    _, necessity = learn_words(official, [(code, name[1:]) for code, name in official], {}, {})
    assert necessity["acute"] < 0.3 < 0.7 < necessity["disease0"]


def test_what_is_found_in_one_phrase_does_not_depend_on_another():
    alone, among = (
        found("Visita. Esteatosis hepática."),
        found("Contusión. " * 399 + "Esteatosis hepática, y neumonía."),
    )
    assert all(among[place] == clues for place, clues in alone.items()) and alone
    assert not [words for _, words in found("Esteatosis, hepática.") if "," in words]
    assert not found("") and not found("Nada nuevo.")


def test_a_new_word_is_likely_marked_if_it_ends_like_marked_ones():
    texts = [f"{a}{b}itis, {a}{b}ungen" for a, b in product("bcdfg", ["ar", "er", "ir", "or"])]
    notes = Notes.read(texts, "es")
    is_marked, patients = np.arange(40) % 2 == 0, np.arange(40) // 2
    weights = learn_marking(notes, notes.stems, is_marked, np.ones(40, bool), patients, least=3)
    inflamed, other = marking_chances(Notes.read(["zuritis, zurungen"], "es"), weights)
    assert inflamed > 0.8 > 0.2 > other and not [trait for trait in weights if "baritis" in trait]


def test_a_judge_gives_the_verdicts_of_the_trees_that_it_was_read_from():
    random = np.random.default_rng(0)
    clues = random.normal(size=(3000, 4)).round(1).astype(np.float32)
    trees = HistGradientBoostingClassifier(max_iter=70, max_depth=6).fit(clues, clues[:, 0] * clues[:, 1] > 0.8)
    expected, verdicts = trees.decision_function(clues), Judge.take_from(Judge.of_trees(trees).arrays()).verdicts(clues)
    is_kept = verdicts >= HOPELESS
    assert verdicts[is_kept] == pytest.approx(expected[is_kept]) and 0 < is_kept.mean() < 1
    assert expected[~is_kept].max() < HOPELESS + 2
    assert not Judge.fit(clues, np.zeros(3000, bool)).verdicts(clues).any()


KINDS = [
    "alveolar",
    "basal",
    "cystic",
    "ductal",
    "follicular",
    "lobular",
    "medullary",
    "nodular",
    "papillary",
    "serous",
]
GRADES = {"1": "benign", "2": "borderline", "3": "invasive"}
TITLES = {f"{80 + n}00/{grade}": f"{GRADES[grade]} {kind} growth" for n, kind in enumerate(KINDS) for grade in GRADES}
NEVER_TRAINED = "8900/3"


def own_system(folder, source=None):
    """Each of the titled codes but one is in a few notes, whose evidence is marked."""
    notes, spans = [("id", "mrn", "text", "codes", "split")], [("id", "code", "start", "end")]
    for number, code in enumerate([code for code in TITLES if code != NEVER_TRAINED] * 3 + [NEVER_TRAINED]):
        said = TITLES[code] + " zebrafinch" * (number == 0)
        split = "test" if code == NEVER_TRAINED else "val" if number % 10 == 9 else "train"
        notes.append((number, number, f"Case w{number}. Has {said}. Fine.", code, split))
        spans.append((number, code, len(f"Case w{number}. Has "), len(f"Case w{number}. Has {said}")))
    tables = {"notes": notes, "spans": spans, "titles": [("code", "title"), *TITLES.items()]}
    for name, rows in tables.items():
        write_rows(folder / "data" / f"{name}.csv", rows)
    source = {"kind": "table", "paths": [folder / "data"], "sensitivity": "open"} | (source or {})
    return Bench(folder, make_cohort(folder, source, {"score_all_codes": True}))


def test_a_users_titles_reach_a_code_that_no_training_note_has(tmp_path):
    bench, changes = own_system(tmp_path), {"near_matches": True, "fit_on_validation": True}
    assert bench.corpus.record.other_titles == {NEVER_TRAINED: TITLES[NEVER_TRAINED]}
    model = bench.fit("ledger", changes)
    coder = Coder.load(bench.save("ledger", model, tmp_path / "model", changes))
    assert coder.model.predict(bench.texts).matrix == pytest.approx(model.predict(bench.texts).matrix)
    [code] = coder.predict(bench.texts)[0].codes
    assert (code.code, code.title, code.evidence[0].text) == (NEVER_TRAINED, *[TITLES[NEVER_TRAINED]] * 2)


def test_a_word_of_one_patients_span_is_not_stored(tmp_path):
    bench = own_system(tmp_path, {"sensitivity": "restricted"})
    changes = {"encoder": str(tmp_path / "encoder")}
    save_tiny_encoder(tmp_path / "encoder")
    folder = bench.save("ledger", bench.fit("ledger", changes), tmp_path / "model", changes)
    assert json.loads((folder / "ledger.json").read_text())["near"]["marking"]
    stored = [*folder.iterdir(), *(tmp_path / "features").glob("*/*.json")]
    assert not [file for file in stored for part in (b"zebra", b"inch") if part in file.read_bytes()]


@pytest.mark.parametrize("count", [1, 5])
def test_no_judge_has_seen_the_notes_that_it_judges_or_a_validation_note(count, monkeypatch):
    class Vocabulary:
        vocabulary = None

        def judged_by(self, judge):
            return judge

    class Examples:
        def fit_judges(self, choices, cores):
            return [set(notes) for notes in choices]

    monkeypatch.setattr(folds.Examples, "gather", lambda *_: Examples())
    patients, is_val = np.arange(60) // 2, np.arange(60) >= 50
    held_out = [folds.HeldOut(Vocabulary(), notes) for notes in folds.divide(patients, 5, wants_all=True)[:count]]
    parts, final = folds.with_judges(held_out, type("Coded", (), {"patients": patients}), is_val, cores=1)
    assert sum(len(part.notes) for part in parts) == 12 * count and final == set(range(60))
    for part in parts:
        seen = sorted(part.learned)
        assert seen and not is_val[seen].any() and not np.isin(patients[seen], patients[part.notes]).any()


def test_the_glossary_keeps_the_nearest_words_only():
    directions = {"rodilla": 0, "knee": 0, "pie": 1, "foot": 1, "tiene": 2, "pain": 3}

    class Encoder:
        def encode(self, words):
            return np.eye(4)[[directions[word] for word in words]]

    nearest = glossary._neighbours(["pie", "rodilla", "tiene"], ["foot", "knee", "pain"], Encoder())
    assert {word: list(own) for word, own in nearest.items()} == {"pie": ["foot"], "rodilla": ["knee"]}


@pytest.mark.parametrize("system", ["none", "icd10"])
def test_a_few_notes_without_titles_or_spans_still_train(system, tmp_path):
    cases = [("Has gout.", "M10.9", "train"), ("Has a cough.", "R05.9", "train")] * 2
    cases += [("Gout.", "M10.9", "val"), ("Cough.", "R05.9", "test")]
    rows = [(number, f"Visit w{number}. {text}", *rest) for number, (text, *rest) in enumerate(cases)]
    table = write_rows(tmp_path / "t.csv", [("id", "text", "codes", "split"), *rows])
    bench = Bench(
        tmp_path, make_cohort(tmp_path, {"kind": "table", "paths": [table], "system": system, "sensitivity": "open"})
    )
    changes = {"near_matches": True, "folds": 10, "fit_on_validation": True}
    coder = Coder.load(bench.save("ledger", bench.fit("ledger", changes), tmp_path / "model", changes))
    scores = coder.model.predict(["Gout.", ""]).matrix
    assert scores.shape == (2, 2) and np.isfinite(scores).all() and scores[1].max() < 0.21
