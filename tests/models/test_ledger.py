"""Ledger's contract, and how it reads."""

import json
from itertools import product
from random import Random

import numpy as np
import pytest
from building import Bench, make_cohort, real_data, write_rows
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from scipy.special import expit

from icdlab.coder import Coder
from icdlab.data.corpus import Corpus
from icdlab.data.sources.demo import CONDITIONS, invent_note
from icdlab.errors import IcdlabError
from icdlab.evaluation.scoring import split_scorer
from icdlab.models.base import TrainingData
from icdlab.models.ledger.mentions import FACTOR_OF_KIND
from icdlab.models.ledger.notes import Notes
from icdlab.models.ledger.phrases import Phrase, PhraseFinder
from icdlab.models.recipes import recipe
from icdlab.text.assertions import DENIALS
from icdlab.text.stems import stems_of
from icdlab.training.session import Session

pytestmark = pytest.mark.xdist_group("ledger")
notes = st.builds(
    lambda seed, present, noise: invent_note(Random(seed), present) + noise,
    st.integers(0, 999),
    st.lists(st.sampled_from(list(CONDITIONS)), max_size=5, unique=True),
    st.text(max_size=20),
)


@pytest.fixture(scope="module", params=[False, True], ids=["exact", "near"])
def ledger(request, bench, fitted):
    return bench.fit("ledger", {"near_matches": True}) if request.param else fitted("ledger")


@given(text=notes)
def test_contributions_add_up_to_the_logit(ledger, text):
    account, scores = ledger.account(text), ledger.predict([text])
    for code, probability in zip(scores.codes, scores.matrix[0], strict=True):
        assert expit(account.biases[code] + sum(account.contributions(code).values())) == pytest.approx(
            probability, abs=1e-6
        )
    bounds = [bound for line in account.lines for bound in (line.start, line.end)]
    assert bounds == sorted(bounds) and len({line.name for line in account.lines}) == len(account.lines)
    assert all(line.start <= m.start < m.end <= line.end for line in account.lines for m in line.matches)


def probabilities(account, codes):
    return pytest.approx([account.probability(code) for code in codes], abs=1e-5)


@given(text=notes, choice=st.integers(0, 10_000))
def test_switching_a_line_off_gives_what_deleting_its_words_gives(ledger, text, choice):
    text = f"Seen today.\n{text}"
    account = ledger.account(text)
    assume(account.lines)
    line = account.lines[choice % len(account.lines)]
    deleted = text[: line.start] + "___" + text[line.end :]
    before, after = ({(m.concept, m.assertion) for m in ledger.mentions(own)} for own in (text, deleted))
    assume(after <= before)  # else the words on its two sides form a phrase, or it was a cue or a header
    assert ledger.predict([deleted]).over(ledger.labels)[0] == probabilities(account.edit([line.name]), ledger.labels)


@pytest.mark.parametrize("frame", ["No {}.", "Return if {}.", "Mother has {}.", "Possible {}."])
def test_correcting_an_assertion_gives_what_writing_it_gives(ledger, frame):
    written = ledger.account(f"Seen today. {frame.format('type 2 diabetes mellitus')} GERD.")
    [assertion] = [line.assertion for line in written.lines if "diabetes" in line.name]
    account = ledger.account("Seen today. Type 2 diabetes mellitus. GERD.")
    assert [name for name in account.contributions("E11.9") if "2" in name or "diab" in name] == [
        "type 2 diabetes mellitus"
    ]
    corrected = account.edit(assertions={"diabetes": assertion})
    assert [written.probability(code) for code in ledger.labels] == probabilities(corrected, ledger.labels)


FRAMES = ["Known {}.", "Denies {}.", "Mother has {}.", "Return if {}."]
CONDITION_CODES = {"gout": "M10.9", "asthma": "J45.909", "vomiting": "R11.10"}


def fit_on(rows, folder, cohort=None, system="icd10"):
    table = write_rows(folder / "t.csv", [("id", "text", "codes"), *((n, *row) for n, row in enumerate(rows))])
    corpus = make_cohort(folder, {"kind": "table", "paths": [table], "system": system, "sensitivity": "open"}, cohort)
    return recipe("ledger", {"steps": 100, "folds": 3}).fit(TrainingData(corpus), Session())


def coded_whatever_is_asserted(seed, share):
    random = Random(seed)
    for number in range(120):
        present = [name for name in CONDITION_CODES if random.random() < share]
        said = " ".join(random.choice(FRAMES).format(name) for name in present)
        yield f"Visit w{number}. {said}", ";".join(map(CONDITION_CODES.get, present))


@settings(max_examples=4)
@given(seed=st.integers(0, 99), share=st.sampled_from([0.3, 0.95]))
def test_on_any_corpus_a_code_does_not_survive_the_denial_of_its_mentions(tmp_path_factory, seed, share):
    model = fit_on(coded_whatever_is_asserted(seed, share), tmp_path_factory.mktemp("corpus"))
    for text, _ in coded_whatever_is_asserted(seed + 1, 0.5):
        account = model.account(text)
        for code, assertion in product(model.labels, DENIALS):
            behind = {share.line.name for share in account.shares(code) if share.amount > 0}
            denied = account.edit(assertions=dict.fromkeys(behind, assertion))
            assert denied.probability(code) <= model.least_threshold + 1e-9 <= 0.21
    for frame, (name, code) in product(FRAMES[1:], CONDITION_CODES.items()):
        assert model.predict([frame.format(name)]).over([code]) <= model.least_threshold + 1e-6


def test_a_corpuss_own_convention_is_followed_only_when_asked_for(tmp_path):
    model = fit_on(coded_whatever_is_asserted(0, 0.3), tmp_path, {"codes_denied": True})
    bench = Bench(tmp_path, Corpus(tmp_path / "cohort"))
    [result] = bench.coder("ledger", model).predict("Visit. Denies gout.")
    [code] = result.codes
    assert (code.code, code.only_unaffirmed, code.evidence[0].assertion) == ("M10.9", True, "negated")
    assert "negated" in result.caveat


def test_a_relatives_condition_counts_for_family_history_alone(tmp_path):
    cases = [("Mother has diabetes", "Z83.3"), ("Known diabetes", "E11.9"), ("No diabetes", ""), ("A sprain", "")]
    model = fit_on([(f"Visit w{n}. {text}.", code) for n, (text, code) in enumerate(cases * 40)], tmp_path)
    scores = model.predict([f"Visit. {text}." for text in ("Father had diabetes", "Known diabetes", "No diabetes")])
    assert (scores.over(["Z83.3", "E11.9"]) > 0.5).tolist() == [[True, False], [False, True], [False, False]]


@pytest.mark.parametrize(
    "names",
    [
        ("trisomy 13", "trisomy 18", "trisomy 21"),
        ("hepatitis A", "hepatitis B", "hepatitis"),
        ("kidney disease stage III", "kidney disease stage 4", "kidney disease"),
        ("left knee pain", "right knee pain", "a sprain"),
    ],
)
def test_what_tells_codes_apart_tells_concepts_apart(names, tmp_path):
    model = fit_on(
        [(f"Visit w{n}. Has {name} today.", name) for n, name in enumerate(names * 40)], tmp_path, system="none"
    )
    assert (model.predict([f"Visit. Has {name} today." for name in names]).over(names) > 0.5).tolist() == np.eye(
        3
    ).tolist()


def test_another_type_or_side_is_no_evidence_even_if_training_never_had_it(tmp_path):
    cases = [("diabetes", "E11.9"), ("type 2 diabetes mellitus", "E11.9"), ("knee pain", "M25.561"), ("a cold", "")]
    model = fit_on([(f"Visit w{n}. Has {name}.", code) for n, (name, code) in enumerate(cases * 30)], tmp_path)
    texts = ["Type 1 diabetes mellitus", "Diabetes, type I", "Left knee pain", "Type II diabetes", "Right knee pain"]
    assigned = model.predict([f"Visit. {text}." for text in texts]).matrix.max(axis=1) > 0.5
    assert assigned.tolist() == [False, False, False, True, True]


def test_only_an_affirmed_mention_assigns_its_code(ledger):
    texts = [
        "Known hypertension.",
        "No evidence of hypertension.",
        "Mother had hypertension.",
        "Return if hypertension.",
    ]
    affirmed, *others = ledger.predict([f"Seen today.\n\n{text}" for text in texts]).over(["I10"])[:, 0]
    assert affirmed > 0.5 > max(others)


@pytest.mark.parametrize(
    ("language", "phrase", "text", "found"),
    [
        ("es", "dolor abdominal", "Refiere DOLORES intensos abdominales.", "DOLORES intensos abdominales"),
        ("es", "neumonía", "Con neumoni\u0301a y neumonias", "neumoni\u0301a"),
        ("en", "fracture of left hip", "A left-sided hip\nfracture.", "left-sided hip\nfracture"),
        ("en", "kidney failure", "The kidney is fine. Heart failure.", None),
        ("en", "left hip fracture", "Hip fracture. Left alone.", None),
        ("en", "pulmonary hypertension", "Hypertension, pulmonary edema.", None),
        ("en", "sprain of left ankle", "Sprain, left ankle.", "Sprain, left ankle"),
        ("en", "migraine with aura", "Migraine without aura.", None),
        ("en", "migraine without aura", "Migraine with aura.", None),
        ("en", "migraine without aura", "Has migraines without aura.", "migraines without aura"),
        ("en", "hodgkin lymphoma", "Non-Hodgkin lymphoma.", None),
        ("en", "non-hodgkin lymphoma", "Non-Hodgkin's lymphoma.", "Hodgkin's lymphoma"),
        ("en", "hepatitis a", "Hepatitis B, and a cough.", None),
    ],
)
def test_matching_goes_through_case_accents_inflection_and_gaps(language, phrase, text, found):
    read = Notes.read([text], language)
    mentions = PhraseFinder([Phrase(phrase, stems_of(phrase, language), True)]).find(read)[0]
    spans = [read.span(*pair) for pair in zip(mentions.first, mentions.last, strict=True)]
    assert [text[start:end] for start, end in spans][:1] == ([found] if found else [])


def test_a_longer_name_covers_a_shorter():
    phrases = [Phrase(name, stems_of(name, "en"), True) for name in ("pain", "chest pain")]
    notes = Notes.read(["Chest pain. Also pain."], "en")
    mentions, longest = PhraseFinder(phrases).find(notes)
    assert FACTOR_OF_KIND["covered"][mentions.kinds(notes, longest)][mentions.concepts == 0].tolist() == [1, 0]


def test_a_specific_diagnosis_displaces_a_general_one(tmp_path):
    cases = [("diabetes", "GENERAL"), ("gestational diabetes", "SPECIFIC"), ("a sprain", "OTHER")]
    rows = [(n, f"Visit {n}. Seen for {name}.", code) for n, (name, code) in enumerate(cases * 60)]
    corpus = make_cohort(
        tmp_path, {"kind": "table", "paths": [write_rows(tmp_path / "t.csv", [("id", "text", "codes"), *rows])]}
    )
    account = recipe("ledger").fit(TrainingData(corpus), Session()).account("Visit. Seen for gestational diabetes.")
    assert account.contributions("GENERAL")["gestational diabetes"] < 0
    assert account.probability("GENERAL") < 0.2 < 0.8 < account.probability("SPECIFIC")


def test_the_vocabulary_can_be_edited_before_and_after_training(bench, fitted, tmp_path):
    edits = write_rows(tmp_path / "edits.csv", [("term", "code"), ("raised tension", "i10"), ("HTN", "")])
    names = {phrase.name for phrase in bench.fit("ledger", {"vocabulary": edits}).vocabulary.phrases}
    assert "raised tension" in names and "htn" not in names
    folder = bench.save("ledger", fitted("ledger"), tmp_path / "model")
    concepts = json.loads((folder / "vocabulary.json").read_text())
    (folder / "vocabulary.json").write_text(
        json.dumps([*concepts, {"concept": "zorbs", "name": True, "links": {"I10": [9, 0]}}])
    )
    [[code]] = [result.codes for result in Coder.load(folder).predict("A zorb.")]
    assert (code.code, code.evidence[0].concept, code.evidence[0].text) == ("I10", "zorbs", "zorb")
    with pytest.raises(IcdlabError, match="names lines or concepts of this account"):
        Coder.load(folder).account("A zorb.").edit(off=["gout"])


def test_out_of_fold_scores_do_not_know_their_own_labels(tmp_path):
    """Codes are random, and each note has words of its own by which it could be memorised."""
    random = Random(0)
    words = [f"w{number}x" for number in range(400)]
    rows = [(n, "Gout. " + " ".join(random.sample(words, 30)), random.choice("AB")) for n in range(300)]
    table = write_rows(tmp_path / "t.csv", [("id", "text", "codes"), *rows])
    aucs = []
    for seed in range(4):
        folder = tmp_path / str(seed)
        corpus = make_cohort(folder, {"kind": "table", "paths": [table]}, {"splits": {"val": 0.5, "seed": seed}})
        model = Bench(folder, corpus).fit("ledger", {"fit_on_validation": True})
        aucs.append(split_scorer(corpus, "val", model.out_of_fold).point()["macro_auc"])
    assert np.mean(aucs) < 0.62


def test_codiesp_development_figures(tmp_path):
    source = {
        "kind": "codiesp",
        "paths": [real_data("codiesp")],
        "system": "icd10",
        "language": "es",
        "sensitivity": "open",
    }
    corpus = make_cohort(tmp_path, source, {"score_all_codes": True, "codes_denied": True})
    model = recipe("ledger", {"near_matches": True}).fit(TrainingData(corpus), Session())
    scores = model.predict(list(corpus.texts(corpus.rows("val"))))
    figures = split_scorer(corpus, "val", scores).point(0.4)
    assert figures["map"] > 0.6 and figures["micro_f1"] > 0.64
    assert set(scores.codes) - set(corpus.labels)


def test_a_word_that_shares_its_stem_with_a_noun_that_has_kinds_is_saved_and_loaded(tmp_path):
    texts = {"A": "Hepatitis A was found. Hepatic pain.", "B": "Hepatic cyst. Hepatic pain."}
    rows = [(n, n, f"{texts[code]} case{n}", code) for n, code in enumerate("AB" * 40)]
    notes = write_rows(tmp_path / "notes.csv", [("id", "mrn", "text", "codes"), *rows])
    own = recipe("ledger", {"steps": 20})
    model = own.fit(TrainingData(make_cohort(tmp_path, {"kind": "table", "paths": [notes]})), Session())
    model.save(tmp_path)
    assert own.load(tmp_path).predict([*texts.values()]).matrix == pytest.approx(
        model.predict([*texts.values()]).matrix
    )
