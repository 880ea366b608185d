"""Starter, by spelling alone unless a test makes an encoder: no test downloads one."""

import csv
import json

import numpy as np
import pytest
import torch
from building import Bench, make_cohort, real_data, save_tiny_encoder, write_rows
from typer.testing import CliRunner

from icdlab import Coder, IcdlabError
from icdlab.cli import app
from icdlab.features.code_names import own_terms, users_terms
from icdlab.features.sentence_encoder import SentenceEncoder
from icdlab.knowledge.systems import ICD10
from icdlab.knowledge.tabular import is_within, ranges_in, tabular_tree
from icdlab.models.starter.leaves import Context, choose_leaves

pytestmark = pytest.mark.xdist_group("starter")


@pytest.fixture(scope="module")
def starter():
    return Coder.load("starter")


def codes(coder, text):
    return sorted(code.code for code in coder.predict(text)[0].codes)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Known hypertension and GERD. Denies asthma. Mother has gout.", ["I10", "K21.9"]),
        ("PMH: asthma\n\nAssessment:\n1. HTN\n2. Type 1 diabetes\nPlan: we will continue.", ["E10.9", "I10"]),
        ("Assessment: possible pneumonia; cough", ["R05.9"]),
        ("Impression:\nCough\nPneumonia", ["J18.9"]),
        ("Assessment:\nHypertension\nHeart failure", ["I11.0", "I50.9"]),
        ("Assessment:\nHypertension\nCKD stage 3\nCHF", ["I13.0", "I50.9", "N18.30"]),
        ("HPI: She slipped and fell. The left ankle hurts.\nAssessment:\nAnkle sprain", ["S93.402A", "W01.0XXA"]),
        ("HPI: She slipped and fell.\nAssessment:\nGout", ["M10.9"]),
        ("Assessment:\n1. Right ankle sprain.\n- Rest, ice and a brace.", ["S93.401A"]),
        ("Assessment: 1. Type 2 diabetes. 2. Hypertension with CHF. Denies chest pain.", ["E11.9", "I11.0", "I50.9"]),
        ("Assessment: 1) Gout. 2) GERD.", ["K21.9", "M10.9"]),
        ("Assessment: Gout. GERD. He had asthma as a child.", ["K21.9", "M10.9"]),
        ("Assessment:\nBilateral knee pain", ["M25.561", "M25.562"]),
        ("Assessment:\nOsteoarthritis of both knees", ["M17.0"]),
        ("Assessment:\nHealing right distal radius fracture", ["S52.501D"]),
        ("Assessment:\nAcute cystitis with hematuria", ["N30.01"]),
        ("Assessment:\nFamily history of breast cancer", ["Z80.3"]),
        ("Assessment:\nStatus post cataract surgery, right eye", ["Z98.41"]),
        ("", []),
    ],
)
def test_it_codes_by_the_conventions(starter, text, expected):
    assert codes(starter, text) == expected


def test_inpatient_rules_also_code_what_is_uncertain_and_what_came_along(starter):
    text = "Past Medical History:\nAsthma\n\nDischarge Diagnosis:\nProbable pneumonia\nGout"
    assert (codes(starter, text), codes(Coder.load("starter-inpatient"), text)) == (
        ["M10.9"],
        ["J18.9", "J45.909", "M10.9"],
    )


def test_a_rule_is_a_line_of_the_account_and_follows_edits(starter):
    text = "Assessment:\nHypertension\nHeart failure"
    account = starter.account(text)
    assert account.contributions("I11.0") == {"rule: I10 with I50.9 is I11.0": 8}
    edited = account.edit(assertions={"heart failure": "negated"})
    assert edited.probability("I11.0") < 0.5 < edited.probability("I10")
    [combined] = [code for code in starter.predict(text)[0].codes if code.code == "I11.0"]
    assert {span.text for span in combined.evidence} == {"Hypertension", "Heart failure"}


def test_excludes1_is_applied_by_starter_and_flagged_for_others(starter):
    assert len(codes(starter, "Assessment:\nType 1 diabetes\nType 2 diabetes")) == 1
    assert ICD10.conflicts(["E10.9", "I10", "E11.9"]) == {"E10.9": ("E11.9",), "E11.9": ("E10.9",)}


def test_the_ranges_of_a_note():
    assert ranges_in("I20-I25, E08.-, K70.1- - K70.3-") == [("I20", "I25"), ("E08", "E08"), ("K701", "K703")]
    assert is_within("I21.4", [("I20", "I25")]) and not is_within("I26", [("I20", "I25")])


def test_every_term_leads_to_a_complete_code():
    tree, billable = tabular_tree(), ICD10.complete_codes()
    for name in own_terms():
        for side in ("left", "bilateral", "unspecified"):
            assert set(choose_leaves(name.code, Context(frozenset(), side, "A"), tree)) <= billable.keys(), name


def test_it_needs_no_workspace_and_can_be_exported(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert CliRunner().invoke(app, ["export", "out", "--model", "starter"]).exit_code == 0
    for ref in ("starter", "out"):
        line = json.loads(CliRunner().invoke(app, ["predict", "-", "--model", ref], input="Has gout.").stdout)
        assert line["codes"][0]["code"] == "M10.9" and line["model"].startswith("starter@")


def test_a_users_own_terms_and_cmss_index(tmp_path):
    index = "<ICD10CM.index><letter><mainTerm><title>Abscess<nemod>(septic)</nemod></title><code>L02.91</code>"
    index += "<term><title>knee</title><code>L02.41-</code></term></mainTerm></letter></ICD10CM.index>"
    (tmp_path / "index.xml").write_text(index)
    names = users_terms(tmp_path / "index.xml", tabular_tree())
    assert [(name.text, name.code) for name in names] == [("abscess", "L02.91"), ("abscess knee", "L02.41")]
    assert (
        users_terms(write_rows(tmp_path / "t.csv", [("term", "code"), ("Sugar", "e119")]), tabular_tree())[0].code
        == "E11.9"
    )
    with pytest.raises(IcdlabError, match="row 2: this code is not in ICD-10-CM"):
        users_terms(write_rows(tmp_path / "t.csv", [("term", "code"), ("Sugar", "E11.999")]), tabular_tree())


def test_the_encoder_is_transformers_own(tmp_path):
    reference, texts = save_tiny_encoder(tmp_path).eval(), ["gout fever gout", "fever", "gout", "fever fever other"]
    encoder = SentenceEncoder(tmp_path)
    with torch.no_grad():
        means = torch.cat(
            [reference(torch.tensor([encoder.tokenizer.encode(text).ids]))[0].mean(dim=1) for text in texts]
        )
    np.testing.assert_allclose(encoder.encode(texts), torch.nn.functional.normalize(means), atol=1e-4)


def test_labels_add_to_what_starter_knows(tmp_path):
    cases = (
        [("Chest pain", "R07.89")] * 4
        + [("Obesity\nGout", "M10.9")] * 5
        + [("Zorbs", "J45.909")] * 40
        + [("Well", "")] * 30
    )
    rows = [(n, f"Visit w{n}.\nAssessment:\n{text}", code, "train") for n, (text, code) in enumerate(cases)]
    rows += [(split, "Assessment:\nGout", "M10.9", split) for split in ("val", "test")]
    table = write_rows(tmp_path / "t.csv", [("id", "text", "codes", "split"), *rows])
    source = {"kind": "table", "paths": [table], "system": "icd10", "sensitivity": "open"}
    bench, changes = (
        Bench(tmp_path, make_cohort(tmp_path, source, {"score_all_codes": True})),
        {"starter": {"encoder": None}},
    )
    coder = Coder.load(bench.save("ledger", bench.fit("ledger", changes), tmp_path / "model", changes))
    assert codes(coder, "Visit.\nAssessment:\nChest pain\nObesity\nZorbs\nHypothyroidism") == [
        "E03.9",
        "J45.909",
        "R07.89",
    ]


def test_visit_notes(starter):
    with (real_data("aci-icd10") / "notes.csv").open(newline="") as file:
        pairs = [(set(codes(starter, row["text"])), set(row["codes"].split(";"))) for row in csv.DictReader(file)]
    assert 2 * sum(len(ours & gold) for ours, gold in pairs) / sum(len(ours) + len(gold) for ours, gold in pairs) > 0.5
    assert set().union(*(ours for ours, _ in pairs)) <= ICD10.complete_codes().keys()
