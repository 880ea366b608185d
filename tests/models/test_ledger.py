"""Ledger's contract, and how it reads."""

import json
from random import Random

import numpy as np
import pytest
from building import Bench, make_cohort, real_data, write_rows
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy.special import expit

from icdlab.coder import Coder
from icdlab.data.sources.demo import CONDITIONS, invent_note
from icdlab.errors import IcdlabError
from icdlab.evaluation.scoring import split_scorer
from icdlab.models.base import TrainingData
from icdlab.models.ledger.notes import Notes, stems_of
from icdlab.models.ledger.phrases import Phrase, PhraseFinder, factor
from icdlab.models.recipes import recipe
from icdlab.text.assertions import ASSERTIONS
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
    assert all(entry.mentions and 0 <= entry.score <= 1 for entry in account.entries)
    assert all(0 <= m.start < m.end <= len(text) for entry in account.entries for m in entry.mentions)


@given(text=notes, choice=st.integers(0, 10_000), assertion=st.sampled_from(ASSERTIONS))
def test_an_edit_does_exactly_what_it_shows(ledger, text, choice, assertion):
    account = ledger.account(text)
    assume(account.entries)
    entry = account.entries[choice % len(account.entries)]
    score = 1 - np.prod([1 - mention.strengths[ASSERTIONS.index(assertion)] for mention in entry.mentions])
    without, corrected = (account.edit(off=[entry.concept]), account.edit(assertions={entry.concept: assertion}))
    for code in account.biases:
        rest = account.logit(code) - account.contributions(code).get(entry.concept, 0)
        assert without.logit(code) == pytest.approx(rest)
        assert corrected.logit(code) == pytest.approx(rest + score * entry.weights.get(code, 0))
    nothing = account.edit(off=[entry.concept for entry in account.entries])
    assert [nothing.probability(code) for code in ledger.labels] == pytest.approx(
        ledger.predict([""]).matrix[0], abs=1e-6
    )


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
    ],
)
def test_matching_goes_through_case_accents_inflection_and_gaps(language, phrase, text, found):
    read = Notes.read([text], language)
    mentions = PhraseFinder([Phrase(phrase, stems_of(phrase, language), True)]).find(read)[0]
    spans = [read.span(*pair) for pair in zip(mentions.first, mentions.last, strict=True)]
    assert [text[start:end] for start, end in spans][:1] == ([found] if found else [])


def test_a_longer_name_covers_a_shorter():
    phrases = [Phrase(name, stems_of(name, "en"), True) for name in ("pain", "chest pain")]
    mentions = PhraseFinder(phrases).find(Notes.read(["Chest pain. Also pain."], "en"))[0]
    assert factor(mentions.kinds, "covered")[mentions.concepts == 0].tolist() == [1, 0]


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
    with pytest.raises(IcdlabError, match="names concepts of this account"):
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
    corpus = make_cohort(tmp_path, source, {"score_all_codes": True})
    model = recipe("ledger", {"near_matches": True}).fit(TrainingData(corpus), Session())
    scores = model.predict(list(corpus.texts(corpus.rows("val"))))
    figures = split_scorer(corpus, "val", scores).point(0.4)
    assert figures["map"] > 0.6 and figures["micro_f1"] > 0.64
    assert set(scores.codes) - set(corpus.labels)
