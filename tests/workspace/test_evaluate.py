"""What follows a leaderboard: `evaluate`, `score`, operating points, and going on from a model."""

import csv
import json
from random import Random

import pytest
from building import write_reviews, write_rows
from pipelines import COMMON, MARKER, InProcess, change, run_stages, write_table, write_workspace
from processes import latex_problems
from typer.testing import CliRunner

from icdlab import Coder, IcdlabError
from icdlab.cli import app
from icdlab.data.corpus import Corpus
from icdlab.data.sources.demo import invent_note
from icdlab.evaluation.results import Evaluation
from icdlab.evaluation.trials import read_trials
from icdlab.models.base import TrainingData
from icdlab.workspace import layout as at
from icdlab.workspace.layout import Workspace

pytestmark = pytest.mark.xdist_group("evaluate")
HEADER = ("id", "MRN", "BODY TEXT", "codes", "site")


def rows(prefix, count, codes, seed):
    """A tenth of the codes that a note supports are not given, and a few that it does not are."""
    random = Random(seed)
    for number in range(count):
        present = [code for code in codes if random.random() < 0.3]
        given = [code for code in codes if random.random() < (0.9 if code in present else 0.03)]
        yield f"{prefix}{number}", f"{prefix}{number}", invent_note(random, present), ";".join(given), "AB"[number % 2]


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    notes = write_rows(folder / "notes.csv", [HEADER, *rows("p", 600, COMMON[:4], 0)])
    outside = [(key, patient, f"{text} {MARKER}", *rest) for key, patient, text, *rest in rows("q", 120, COMMON[:5], 1)]
    write_rows(
        folder / "outside.csv", [HEADER, *outside, *((f"again{n}", f"p{n}", *outside[n][2:]) for n in range(10))]
    )
    source = {"system": "icd10", "columns": {"text": "BODY TEXT"}, "groups": ["site"]}
    settings = {"source": source, "sweep.run": ["tfidf", "ledger"], "models.ledger.steps": 100}
    with pytest.MonkeyPatch.context() as patch:
        InProcess(patch)
        run_stages(write_workspace(folder, "table", [notes], settings))
    return folder


@pytest.fixture
def icdlab(study, monkeypatch):
    monkeypatch.chdir(study)
    return lambda line: CliRunner().invoke(app, line.split(), catch_exceptions=False).stdout


def result_of(study, name):
    return json.loads((study / "evaluations" / name / "report/evaluation.json").read_text())


def test_evaluate_on_the_test_split_agrees_with_the_report(study, icdlab):
    icdlab("evaluate --split test --model tfidf --by site")
    [ours], theirs = result_of(study, "test")["models"].values(), Evaluation.read(study / "results/evaluation.json")
    assert ours["metrics"]["micro_f1"] == theirs.models["tfidf"].trials[0].metrics["micro_f1_tuned"].as_json()
    assert ours["use"] == theirs.models["tfidf"].best_seed.as_json()
    assert [group["name"] for group in ours["use"]["groupings"][0]["groups"]] == ["A", "B"]


def test_outside_notes_with_what_differs_and_nothing_leaked(study, icdlab):
    shown = icdlab("evaluate outside.csv --model ledger --model tfidf --by site")
    result, out = result_of(study, "outside"), study / "evaluations/outside"
    assert len(result["comparisons"]) == 1 and "are not new" in shown and 0 < result["shift"]["seen_patients"] <= 10
    for model in result["models"].values():
        assert (
            model["unknown_codes"] == 1
            and model["micro_f1_of_all_codes"]["value"] < model["metrics"]["micro_f1"]["value"]
        )
    name, model = next(iter(result["models"].items()))
    exported = [row for row in csv.DictReader((out / "predictions.csv").open()) if row["model"] == name and row["code"]]
    hits = sum(row["assigned"] == row["gold"] for row in exported)
    assert model["micro_f1_of_all_codes"]["value"] == pytest.approx(2 * hits / (len(exported) + hits))
    table = list(csv.DictReader((study / "outside.csv").open()))
    gold = {(row["id"], code) for row in table for code in row["codes"].split(";") if code}
    assert {(row["id"], row["code"].replace(".", "")) for row in exported if row["gold"] == "True"} == gold
    scored = [row for row in exported if row["code"].replace(".", "") in COMMON[:4]]
    assert model["metrics"]["micro_f1"]["value"] == pytest.approx(2 * hits / (len(scored) + hits))
    assert sum(model["error_kinds"].values()) == len(exported) - hits
    with Workspace(study).tracker.open() as client:
        runs = client.search_runs([client.get_experiment_by_name("icdlab-evaluations").experiment_id])
    assert {run.data.metrics["micro_f1"] for run in runs} >= {model["metrics"]["micro_f1"]["value"]}
    files = [file for place in ("evaluations", "mlartifacts") for file in (study / place).rglob("*") if file.is_file()]
    assert [file.name for file in files if MARKER.encode() in file.read_bytes()] == ["errors.html"]


def test_every_table_compiles_within_the_margins(study, icdlab, tmp_path):
    icdlab("evaluate outside.csv --model ledger --model tfidf --by site")
    tables = [*(study / "results/report").rglob("*.tex"), *(study / "evaluations/outside").rglob("*.tex")]
    assert len(tables) > 25 and latex_problems(tables, tmp_path) == []


@pytest.mark.parametrize("suffix", ["jsonl", "csv"])
def test_score_takes_what_predict_assigned_and_no_ranking_from_a_cut_list(study, icdlab, suffix):
    def score(options):
        icdlab(f"predict notes.csv --model tfidf --threshold 0.2 --no-evidence --out ours.{suffix} {options}")
        return json.loads(icdlab(f"score --gold notes.csv --predictions ours.{suffix} --json"))["systems"]["ours"]

    icdlab("evaluate notes.csv --model tfidf --threshold 0.2 --explained 0")
    [truth] = (model["metrics"] for model in result_of(study, "notes")["models"].values())
    assigned, whole = score(""), score("--top 4")
    for metrics in (assigned, whole):
        assert metrics["micro_f1"]["value"] == pytest.approx(truth["micro_f1"]["value"])
    assert whole["map"]["value"] == pytest.approx(truth["map"]["value"])
    assert not {"map", "micro_auc", "precision_at_5", "brier"} & assigned.keys()


def test_a_precision_is_delivered_or_refused(study):
    coder = Coder.load("ledger", study)
    with pytest.raises(IcdlabError, match=r"no threshold .* vouch for 0\.\d+ at most"):
        coder.at(precision=0.999)
    strict = coder.at(precision=0.7)
    [result] = strict.predict("Known hypertension.", top=4)
    assert [code.assigned for code in result.codes] == [code.probability > strict.threshold for code in result.codes]
    assert result.cleared is not None and coder.threshold == coder.manifest.threshold
    assert all(0 < code.calibrated < 1 for code in result.codes)


def test_a_ledger_goes_on_with_a_new_code_and_mlflow_has_its_lineage(study, icdlab, tmp_path, monkeypatch):
    InProcess(monkeypatch)
    icdlab(f"export {tmp_path}/earlier --model ledger")
    notes = write_rows(tmp_path / "notes.csv", [("id", "mrn", "text", "codes", "site"), *rows("r", 100, COMMON[:5], 2)])
    settings = {
        "source.system": "icd10",
        "sweep.run": ["ledger"],
        "models.ledger": {"start_from": "earlier", "steps": 50},
    }
    workspace = write_workspace(tmp_path, "table", [notes], settings)
    run_stages(workspace)
    earlier = Coder.load(tmp_path / "earlier")
    assert len(set(Coder.load("ledger", tmp_path).model.labels) - set(earlier.model.labels)) == 1
    with workspace.tracker.open() as client:
        assert client.search_model_versions()[0].tags["started_from"] == earlier.name
    change(
        tmp_path, {"source.sensitivity": "open", "source.open_paths": [str(notes)], "sweep.run": ["ledger", "tfidf"]}
    )
    run_stages(workspace, last="train")
    assert "is restricted" in read_trials(tmp_path / "results/trials")[0].error


def test_a_study_needs_concepts_only_for_the_models_that_use_them(tmp_path, monkeypatch):
    InProcess(monkeypatch)
    settings = {"sweep.run": ["tfidf"], "concepts.min_prevalence": 1.0}
    run_stages(write_workspace(tmp_path, "table", [write_table(tmp_path / "notes.csv", 120)], settings), last="report")
    assert "0 concepts" in (tmp_path / "results/report/index.html").read_text()
    data = TrainingData(Corpus(tmp_path / at.COHORT), concept_folder=tmp_path / at.CONCEPTS)
    with pytest.raises(IcdlabError, match="no concept reaches"):
        _ = data.concepts


def test_from_reviews_alone_to_a_model_of_ones_own(tmp_path, monkeypatch):
    InProcess(monkeypatch)
    reviewed = [
        (key, text, codes.split(";") if codes else [], patient)
        for key, patient, text, codes, _ in rows("r", 60, COMMON[:4], 3)
    ]
    reviews = write_reviews(write_reviews(tmp_path / "reviews.jsonl", reviewed[:48]), reviewed[48:], blind=True)
    by_spelling = {"models.starter.encoder": None, "models.ledger.starter": {"encoder": None}}
    run_stages(write_workspace(tmp_path, "few-labels", [reviews], by_spelling))
    assert Evaluation.read(tmp_path / "results/evaluation.json").notes == 12
    assert Coder.load("ledger", tmp_path).predict("Known hypertension.")[0].codes[0].code == "I10"
