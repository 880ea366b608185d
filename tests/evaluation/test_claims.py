"""Claims: how they are stated, how they are judged, and how often a false one is called supported."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import yaml
from pipelines import InProcess, change, run_stages, write_table, write_workspace
from scipy.special import expit
from scipy.stats import binom
from simulation import CLAIM_SCENARIOS, called_supported, four_models, measure_models, model, sample

from icdlab.data.cohort_record import COHORT_RECORD, CohortRecord
from icdlab.errors import IcdlabError
from icdlab.evaluation.claims import Claim
from icdlab.evaluation.judging import judge_claims
from icdlab.evaluation.results import Evaluation
from icdlab.evaluation.verdicts import still_improving
from icdlab.report.published import PUBLISHED
from icdlab.report.summary import show_summary
from icdlab.workspace import layout as at
from icdlab.workspace.creation import first_seeds
from icdlab.workspace.params import params_yaml, parse_params, preset_params

RATES = np.full(8, 0.25)
ON_TAIL = np.repeat([0.3, 1.5], 4)
SKILLS = {"good": 3.5, "twin": 3.5, "control": 3.3, "poor": 2.0, "tail": 2.0 + ON_TAIL}


def claim(model="good", metric="macro_f1", **kind):
    return Claim(statement="A claim", model=model, metric=metric, **kind)


def measurement_of(patients=600, seeds=3, metric="macro_f1", rates=RATES):
    random = np.random.default_rng(0)
    patient, gold, noise = sample(random, patients, rates)
    models = {name: [model(random, gold, noise, skill) for _ in range(seeds)] for name, skill in SKILLS.items()}
    return measure_models(patient, gold, models, metric)


@pytest.fixture(scope="module")
def measurement():
    return measurement_of()


@pytest.mark.parametrize(
    ("stated", "outcome"),
    [
        (claim(better_than=["poor", "tail"]), "supported"),
        (claim(better_than=["poor", "twin"]), "undecided"),
        (claim("tail", better_than=["poor", "good"]), "contradicted"),
        (claim("tail", better_than=["poor"], group="TAIL"), "supported"),
        (claim(as_good_as=["twin"], margin=0.03), "supported"),
        (claim(as_good_as=["twin"], margin=0.001), "undecided"),
        (claim(as_good_as=["twin", "poor"], margin=0.03), "contradicted"),
        (claim("poor", as_good_as=["good"], margin=0.03), "contradicted"),
        (claim("tail", gains_most_over="poor", group="TAIL"), "supported"),
        (claim("tail", gains_most_over="poor", group="HEAD"), "contradicted"),
        (claim("poor", gains_most_over="tail", group="HEAD"), "contradicted"),  # the smallest loss is no gain
        (claim("control", closes_gap={"behind": "poor", "ahead": "good"}), "supported"),
        (claim("tail", closes_gap={"behind": "poor", "ahead": "good", "share": 0.95}), "contradicted"),
        (claim("good", closes_gap={"behind": "control", "ahead": "poor"}), "contradicted"),  # there is no such gap
    ],
)
def test_each_kind_of_claim(stated, outcome, measurement):
    [judged] = judge_claims([stated], measurement)
    assert judged.in_brief.startswith(outcome) and judged.conditions[0].outcome == outcome
    assert not judged.this_run_only


def test_a_claim_of_one_rival_has_the_verdicts_interval(measurement):
    [judged] = judge_claims([claim(better_than=["poor"], published={"poor": 0.2})], measurement)
    assert judged.conditions[0].difference == measurement.verdicts([("good", "poor")], "macro_f1")[0].difference
    assert (judged.conditions[0].published, judged.level) == (0.2, 0.95)


def test_differences_of_differences_are_what_they_say(measurement):
    f1 = {name: {key: own.value for key, own in measurement.figures(name).items()} for name in SKILLS}
    gain = {group: f1["tail"][f"macro_f1 {group}"] - f1["poor"][f"macro_f1 {group}"] for group in ("HEAD", "TAIL")}
    stated = [
        claim("tail", gains_most_over="poor", group="TAIL", published={"TAIL": 0.5, "HEAD": 0.125}),
        claim("control", closes_gap={"behind": "poor", "ahead": "good", "share": 0.25}),
    ]
    found = {own.label: own for judged in judge_claims(stated, measurement) for own in judged.conditions}
    more = found["tail − poor, less the same on HEAD"]
    assert (more.difference.value, more.published) == (pytest.approx(gain["TAIL"] - gain["HEAD"]), 0.375)
    mark = 0.75 * f1["poor"]["macro_f1"] + 0.25 * f1["good"]["macro_f1"]
    closed = found["control − 25% of the way from poor to good"]
    assert closed.difference.value == pytest.approx(f1["control"]["macro_f1"] - mark)


def test_where_lower_is_better():
    stated = [claim("good", "brier", better_than=["poor"]), claim("poor", "brier", better_than=["good"])]
    judged = judge_claims(stated, measurement_of(metric="brier"))
    assert [own.outcome for own in judged] == ["supported", "contradicted"]


@pytest.mark.parametrize("patients", [4, 8, 30, 100, 250])
def test_intervals_agree_with_verdicts_in_a_family(patients):
    random, scenario = np.random.default_rng(patients), replace(CLAIM_SCENARIOS["common, 3 seeds"], patients=patients)
    rivals = [["twin"], ["worst"], ["best", "worst"], ["twin", "worst"], ["best", "twin", "worst"]]
    stated = [claim("middle", better_than=own) for own in rivals]
    stated += [claim("middle", as_good_as=own, margin=margin) for own in rivals for margin in (0.01, 0.06, 0.15)]
    for _ in range(4):
        for judged in judge_claims(stated, measure_models(*four_models(scenario, random))):
            low, high = (-judged.claim.margin, judged.claim.margin) if judged.claim.margin else (0, np.inf)
            bounds = [own.difference for own in judged.conditions]
            assert (judged.outcome == "supported") == all(low < own.low and own.high < high for own in bounds)
            assert (judged.outcome == "contradicted") == any(own.high < low or high < own.low for own in bounds)
            assert (judged.outcome == "undecided") == (judged.p_holm >= 0.05) and (patients > 5 or judged.p_holm > 0.05)


def test_only_tested_claims_are_in_the_family(measurement):
    unsure, absent = claim(better_than=["twin"]), claim(better_than=["poor", "kept", "laat"])
    rare, alone = claim(better_than=["poor"], group="1-10"), judge_claims([unsure], measurement)[0]
    judged = judge_claims([absent, unsure, rare], measurement, failed={"laat", "good"})
    assert judged[0].in_brief == "not tested (every trial failed: laat; not in the sweep: kept)"
    assert judged[1] == alone and judged[2].in_brief == "not tested (no code is in group 1-10)"
    assert judge_claims([unsure, unsure], measurement)[0].level == 0.975


@pytest.mark.parametrize("metric", ["macro_f1", "macro_auc"])
def test_a_group_without_a_test_note_decides_nothing(metric):
    stated = [
        claim(metric=metric, as_good_as=["poor"], margin=0.9, group="TAIL"),
        claim(metric=metric, gains_most_over="poor", group="HEAD"),
    ]
    judged = judge_claims(stated, measurement_of(100, metric=metric, rates=np.repeat([0.3, 0], 4)))
    assert [own.outcome for own in judged] == ["not tested", "not tested"]


def test_caveats_carry_over():
    random = np.random.default_rng(0)
    gold = random.random((600, 8)) < RATES
    biases = {"bold": -0.3, "twin": -0.3, "shy": -1.5}
    guessers = {name: [expit(bias + random.normal(size=gold.shape))] for name, bias in biases.items()}
    measurement = measure_models(np.arange(600), gold, guessers)
    tired = replace(measurement.systems["shy"], caveats=[still_improving("shy")])
    measurement = replace(measurement, systems=measurement.systems | {"shy": tired})
    stated = [claim("bold", better_than=["shy"]), claim("bold", as_good_as=["twin"], margin=0.1)]
    assert [own.in_brief for own in judge_claims(stated, measurement)] == [
        "supported (this run only; no better than prevalence; rests on the threshold; still improving)",
        "supported (this run only; no better than prevalence)",
    ]


@pytest.mark.parametrize("scenario", ["common, 1 seed", "common, 3 seeds"])
def test_a_false_claim_is_seldom_called_supported_and_a_true_one_often(scenario):
    """So few test sets pin down the mean of the four kinds. Each alone is held to 5% as far as chance lets it be."""
    shares = called_supported(replace(CLAIM_SCENARIOS[scenario], patients=120), repeats=150)
    false = [shares[kind] for kind in ("better than", "as good as", "gains most", "closes a gap")]
    assert np.mean(false) <= 0.05 and max(*false, shares["any false one"]) <= binom.ppf(0.9, 150, 0.05) / 150, shares
    assert min(shares["true: better than"], shares["true: as good as"]) > 0.6, shares


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"model": "camel"}, r"evaluation.claims.0: there is no model 'camel'"),
        ({"better_than": ["laat", "lat"]}, r"evaluation.claims.0: there is no model 'lat'"),
        ({"metric": "f1"}, r"evaluation.claims.0.metric: choose from macro_f1"),
        ({"group": "tail"}, r"evaluation.claims.0.group: choose from HEAD, MID, TAIL, 1-10"),
        ({"group": "TAIL", "metric": "map"}, "on a group of codes, choose the metric from"),
        ({"better_than": []}, "give one of better_than"),
        ({"better_than": [], "as_good_as": ["laat"]}, "needs a margin"),
        ({"better_than": [], "gains_most_over": "laat"}, "needs the group"),
        ({"better_than": ["caml"]}, "names a model twice"),
        ({"published": {"lat": 0.1}}, "published has 'lat'; choose from laat"),
    ],
)
def test_a_mistyped_claim_is_named(changes, message):
    stated = {"statement": "A claim", "model": "caml", "metric": "macro_f1", "better_than": ["laat"]}
    with pytest.raises(IcdlabError, match=message):
        preset_params("table", {"evaluation": {"claims": [stated | changes]}})


@pytest.mark.parametrize("preset", ["demo", "shifamind-paper", "mcda-paper"])
def test_a_preset_runs_the_models_of_its_claims_and_writes_them_down(preset):
    params = preset_params(preset, {})
    assert {name for own in params.evaluation.claims for name in own.models} <= set(params.sweep.run)
    assert parse_params(yaml.safe_load(params_yaml(params))).evaluation.claims == params.evaluation.claims != ()


@pytest.mark.parametrize("preset", PUBLISHED)
def test_the_papers_differences_are_those_of_their_tables(preset):
    _, metrics, figures = PUBLISHED[preset]
    whole = [own for own in preset_params(preset, {}).evaluation.claims if not own.group]
    leads = [
        (own.model, rival, metrics.index(own.metric), lead) for own in whole for rival, lead in own.published.items()
    ]
    assert len(leads) > 15
    for first, second, column, lead in leads:  # ShifaMind's table 4 subtracts before it rounds
        assert lead == pytest.approx(figures[first][column] - figures[second][column], abs=0.0011)


def test_fewer_seeds_are_the_presets_first():
    assert [first_seeds("shifamind-paper", count) for count in (2, 5)] == [[42, 43], [42, 43, 44, 45, 46]]
    assert first_seeds("demo", 2) == 2


def test_claims_reach_the_report_its_table_and_the_terminal(tmp_path, monkeypatch, capsys):
    InProcess(monkeypatch)
    settings = {"sweep.run": ["tfidf", "ledger"], "models.ledger.steps": 20}
    workspace = write_workspace(tmp_path, "table", [write_table(tmp_path / "notes.csv")], settings)
    stated = {"model": "tfidf", "metric": "macro_auc", "group": "HEAD", "as_good_as": ["ledger"], "margin": 0.5}
    claims = [
        stated | {"statement": "=<b>Alike</b>", "published": {"ledger": -0.25}},
        stated | {"statement": "Absent", "model": "caml"},
        {
            "statement": "Recall",
            "model": "tfidf",
            "metric": "micro_recall_tuned",
            "as_good_as": ["ledger"],
            "margin": 0.9,
        },
    ]
    change(workspace, {"evaluation.claims": claims})
    run_stages(workspace, last="report")
    table = pd.read_csv(workspace / at.REPORT / "tables/claims.csv")
    assert list(table["Verdict"]) == ["supported", "not tested (not in the sweep: caml)", "supported"]
    first = table.iloc[0]
    assert first["Difference low"] <= first["Difference"] <= first["Difference high"] and first["Paper"] == -0.25
    assert first["Claim"] == "'=<b>Alike</b>" and first["Level"] == 0.95
    page = (workspace / at.REPORT / "index.html").read_text()
    assert page.index("&lt;b&gt;Alike") < page.index('id="verdicts"')
    evaluation = Evaluation.read(workspace / at.EVALUATION)
    show_summary(CohortRecord.read(workspace / at.COHORT / COHORT_RECORD), evaluation, "tfidf", None, "")
    assert "not tested (not in the sweep: caml)" in capsys.readouterr().out

    change(workspace, {"evaluation.claims": claims[1:2]})
    run_stages(workspace, "evaluate", "report")
    page = (workspace / at.REPORT / "index.html").read_text()
    assert "No claim could be tested" in page and "not in the sweep: caml" in page and page.count('id="verdicts"') == 1
