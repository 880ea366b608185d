"""A model's scope, operating points that fail, verdicts' caveats, links, and the words that no report may hold."""

import contextlib
import csv
import html
import json
import re
import shutil
import tarfile
from itertools import combinations
from random import Random
from urllib.parse import unquote

import numpy as np
import pytest
from building import REPOSITORY, write_rows
from pipelines import InProcess, change, run_stages, write_workspace
from typer.testing import CliRunner

from icdlab.cli import app
from icdlab.evaluation.results import Evaluation
from icdlab.evaluation.scores import Scores
from icdlab.models.manifest import read_manifest
from icdlab.tracking.packaging import MODEL_FOLDER
from icdlab.workspace.layout import Workspace

pytestmark = pytest.mark.xdist_group("honest-evaluation")
PLANTED = "quokkaline"  # the only sign of gout, in many patients' notes
SIGNS = {"M10.9": PLANTED, "I10": "hypertension", "J45.909": "asthma", "R50.9": "fever", "R51.9": "headache"}
RATES = dict(zip(SIGNS, (0.45, 0.4, 0.35, 0.15, 0.1), strict=True))
FILLER = ["seen", "today", "stable", "clinic", "return", "plan", "walks", "daily", "rest", "fluids"]


def write_notes(path, count, seed, coded=0.97):
    """A condition that a note names gets its code at the rate `coded`."""
    random, rows = Random(seed), [("id", "patient_id", "text", "codes", "site")]
    for number in range(count):
        present = [code for code, rate in RATES.items() if random.random() < rate]
        text = ". ".join([" ".join(random.choices(FILLER, k=8)), *(f"Has {SIGNS[code]}" for code in present)])
        given = [code for code in present if random.random() < coded]
        rows.append((f"{seed}-{number}", f"{seed}-{number}", f"{text}.", ";".join(given), "AB"[number % 2]))
    return write_rows(path, rows)


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """Three labels. A fourth code counts as a miss, and a fifth is excluded."""
    folder = tmp_path_factory.mktemp("study")
    write_notes(folder / "new.csv", 150, 1)
    write_notes(folder / "elsewhere.csv", 150, 2, coded=0.3)
    settings = {
        "source.system": "icd10",
        "cohort": {"score_all_codes": True, "labels": {"top": 3, "exclude": ["r519"]}},
        "sweep.run": ["tfidf", "ledger"],
        "models.ledger.steps": 60,
        "evaluation.replicates": 1000,
    }
    with pytest.MonkeyPatch.context() as patch:
        InProcess(patch)
        run_stages(write_workspace(folder, "table", [write_notes(folder / "notes.csv", 700, 0)], settings))
    return folder


def icdlab(folder, line):
    with contextlib.chdir(folder):
        return CliRunner().invoke(app, line.split(), catch_exceptions=False).stdout


def figures(folder, table, model):
    [own] = json.loads(icdlab(folder, f"evaluate {table} --model {model} --explained 0 --json"))["systems"].values()
    return own


def read_rows(path):
    with path.open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def runs(study, experiment):
    with Workspace(study).tracker.open() as client:
        return client.search_runs([client.get_experiment_by_name(experiment).experiment_id])


@contextlib.contextmanager
def edited(path, edit):
    """A JSON file, for a while. It is a link into the store, which must not change."""
    kept = path.rename(path.with_suffix(".kept"))
    path.write_text(json.dumps(edit(json.loads(kept.read_text()))))
    try:
        yield
    finally:
        kept.replace(path)


def without(*fields):
    return lambda record: {name: value for name, value in record.items() if name not in fields}


def test_a_model_scores_the_same_in_its_workspace_and_as_an_export(study, tmp_path):
    at_home = figures(study, "new.csv", "tfidf")
    icdlab(study, f"export {tmp_path}/export --model tfidf")
    assert figures(tmp_path, study / "new.csv", "export") == figures(study, "new.csv", tmp_path / "export") == at_home
    rows = [row for row in read_rows(tmp_path / "evaluations/new/predictions.csv") if row["code"]]
    gold = [
        code for row in read_rows(study / "new.csv") for code in row["codes"].split(";") if code not in ("", "R51.9")
    ]
    hits = sum(row["assigned"] == row["gold"] for row in rows)
    assert "R50.9" in gold and at_home["micro_recall"]["value"] == pytest.approx(hits / len(gold))
    [logged] = (own for own in study.glob(f"mlartifacts/**/{MODEL_FOLDER}") if read_manifest(own).model == "tfidf")
    assert read_manifest(logged).scope == read_manifest(tmp_path / "export").scope


def test_a_trial_of_the_last_release_has_its_scope_and_takes_it_along(study, tmp_path):
    expected = figures(study, "new.csv", "tfidf")
    with edited(study / "results/trials/tfidf/seed-0/model/model.json", without("scope", "unchecked_overlap")):
        assert figures(study, "new.csv", "tfidf") == expected
        icdlab(study, f"export {tmp_path}/export --model tfidf")
        shutil.copytree(study / "results/trials/tfidf/seed-0/model", tmp_path / "old-export")
    assert figures(tmp_path, study / "new.csv", "export") == expected
    assert figures(tmp_path, study / "new.csv", "old-export") == figures(study, "new.csv", tmp_path / "old-export")
    assert "export the model again" in icdlab(study, f"evaluate new.csv --model {tmp_path}/old-export --explained 0")


def test_the_report_evaluate_and_score_agree(study, tmp_path):
    reported = Evaluation.read(study / "results/evaluation.json").models["tfidf"].metrics
    tested = figures(study, "--split test", "tfidf")
    assert tested["micro_f1"]["value"] == reported["micro_f1_tuned"].value
    assert tested["map"]["value"] == reported["map"].value < 1

    printed = json.loads(icdlab(study, "evaluate new.csv --model tfidf --model ledger --by site --explained 0 --json"))
    rows = [row for row in read_rows(study / "evaluations/new/predictions.csv") if row["model"].startswith("tfidf")]
    gold = [(row["id"], row["code"] * (row["gold"] == "True")) for row in rows]
    write_rows(tmp_path / "gold.csv", [("id", "code"), *gold])
    write_rows(tmp_path / "ours.csv", [list(rows[0])[1:5], *(list(row.values())[1:5] for row in rows)])
    scored = json.loads(icdlab(tmp_path, "score --gold gold.csv --predictions ours.csv --json"))
    assert printed.keys() == {*scored, "groups"} and printed["groups"]["site"].keys() == {"A", "B"}
    assert printed["groups"]["site"]["A"]["micro_f1"].keys() == {"value", "low", "high"}
    ours = next(iter(printed["systems"].values()))
    assert ours["micro_f1"]["value"] == pytest.approx(scored["systems"]["ours"]["micro_f1"]["value"])


@pytest.mark.parametrize(("table", "outcome"), [("new", "held"), ("elsewhere", "did not hold")])
def test_an_operating_point_says_whether_it_held_wherever_it_is_shown(study, table, outcome):
    shown, out = icdlab(study, f"evaluate {table}.csv --model tfidf --precision 0.85"), study / "evaluations" / table
    rows = read_rows(out / "predictions.csv")
    passed, gold = (sum(row[column] == "True" for row in rows) for column in ("assigned", "gold"))
    right = sum(row["assigned"] == row["gold"] == "True" for row in rows)
    sentence = (
        f"the operating point for a precision of 0.85 {outcome}. Of {passed} codes that it passed, {right} were right "
        f"({right / passed:.1%}), and they are {right} of all {gold} gold codes."
    )
    assert sentence in shown and sentence in (out / "report/index.html").read_text().partition("<table")[0]
    [row] = (own for own in read_rows(out / "report/tables/operating-points.csv") if own["Wanted precision"] == "0.85")
    assert (row["On these notes"], float(row["Codes found"])) == (outcome, round(right / gold, 3))
    [run] = (own.data for own in runs(study, "icdlab-evaluations") if f"{table} at precision 0.85" in own.info.run_name)
    assert (run.params["precision"], run.tags["operating_point"]) == ("0.85", outcome)
    assert run.metrics["operating_point/0.85/precision"] == pytest.approx(right / passed)
    assert sentence in run.tags["mlflow.note.content"]


def test_codes_found_are_a_share_of_all_gold_codes_even_where_only_labels_are_scored(study, tmp_path):
    icdlab(study, f"export {tmp_path}/export --model tfidf")
    with edited(tmp_path / "export/model.json", lambda own: own | {"scope": own["scope"] | {"all_codes": False}}):
        icdlab(tmp_path, f"evaluate {study}/new.csv --model export --precision 0.8 --explained 0")
    [model] = json.loads((tmp_path / "evaluations/new/report/evaluation.json").read_text())["models"].values()
    gold = [row for row in read_rows(tmp_path / "evaluations/new/predictions.csv") if row["gold"] == "True"]
    found, point = sum(row["assigned"] == "True" for row in gold), model["use"]["operating_points"][0]
    assert point["codes"]["share"]["value"] == pytest.approx(found / len(gold))
    assert found / len(gold) < model["metrics"]["micro_recall"]["value"] - 0.05


def test_mined_phrases_of_restricted_notes_reach_no_report_and_no_run(study):
    icdlab(study, "evaluate --model ledger")
    assert PLANTED in (study / "results/case-studies.restricted.html").read_text().partition("<h3>TopC")[2]
    places = ("results/report", "evaluations/val/report", "mlartifacts", ".icdlab/journal")
    files = [file for place in places for file in (study / place).rglob("*") if file.is_file()]
    holders = [file for file in (*files, study / "mlflow.db") if PLANTED.encode() in file.read_bytes()]
    assert holders and all(file.parent.match(MODEL_FOLDER) for file in holders)  # a model keeps its vocabulary


def test_the_pages_link_to_each_other_and_mlflows_copies_have_no_link_that_would_go_blank(study):
    def links(page):
        found = re.findall(r'href="([^"#][^"]*)"', page.read_text())
        return {(page.parent / unquote(link)).resolve() for link in found}

    report, errors = study / "results/report/index.html", study / "evaluations/val/errors.html"
    docs, [model] = report.parent / "data-docs/index.html", report.parent.glob("models/ledger@*/index.html")
    icdlab(study, "evaluate --model ledger")
    for page in (report, errors, model, errors.parent / "report/index.html", *docs.parent.iterdir()):
        assert links(page) >= {report, errors, docs} - {page} and all(link.is_file() for link in links(page)), page
    assert model in links(report) & links(errors)
    logged = list((study / "mlartifacts").rglob("*.html"))
    assert len(logged) > 8 and not any(map(links, logged))
    [sweep] = (run for run in runs(study, "icdlab") if run.data.tags["kind"] == "sweep")
    pages = re.findall(r"/artifacts/([^)]*)\)", sweep.data.tags["mlflow.note.content"])
    artifacts = study / "mlartifacts" / sweep.info.run_id / "artifacts"
    assert len(pages) == 6 and all((artifacts / page).is_file() for page in pages)


def test_mlflow_shows_uncommitted_changes_and_tells_variants_apart(study):
    from icdlab.tracking.colours import colour_of

    assert {run.data.tags["dirty_tree"] for run in runs(study, "icdlab")} == {"true"}
    with Workspace(study).tracker.open() as client:
        experiment = client.get_experiment_by_name("icdlab")
        assert "dirty_tree" in experiment.tags["mlflow.sharedViewState.leaderboard"]
        names = ["tfidf", "ledger", *(f"variant-{number}" for number in range(18))]
        colours = [colour_of(name, client, experiment.experiment_id) for name in names]
    assert {run.data.tags.get("mlflow.runColor") for run in runs(study, "icdlab")} == {None, *colours[:2]}
    points = [np.array(list(bytes.fromhex(colour[1:]))) for colour in colours]
    assert min(np.linalg.norm(first - second) for first, second in combinations(points, 2)) > 60


@pytest.mark.parametrize(
    ("edit", "sentence"),
    [
        (lambda own: own | {"started_from": "old@1", "unchecked_overlap": "Ids were missing."}, "Ids were missing."),
        (lambda own: without("unchecked_overlap")(own) | {"started_from": "old@1"}, "test notes was not checked."),
    ],
)
def test_what_could_not_be_checked_of_an_earlier_models_patients_is_in_every_verdict(
    study, tmp_path, monkeypatch, edit, sentence
):
    monkeypatch.setattr("icdlab.report.page.FIGURES", {})
    copy = shutil.copytree(study, tmp_path / "copy", symlinks=True, ignore=shutil.ignore_patterns("ml*"))
    with edited(copy / "results/trials/ledger/seed-0/trial.json", edit):
        run_stages(Workspace(copy), "evaluate", "report")
        compared = Evaluation.read(copy / "results/evaluation.json").comparisons
        assert all(sentence in pair.sentence for pairs in compared.values() for pair in pairs)
        [card] = copy.glob("results/report/models/ledger@*/card.md")
        icdlab(copy, f"export {tmp_path}/export --model ledger")
        best = json.loads((copy / "results/registered.json").read_text())["best"]["variant"]
        promoted = icdlab(copy, f"promote --force {'tfidf' if best == 'ledger' else 'ledger'}")
    exported = icdlab(tmp_path, f"evaluate {study}/new.csv --model export --explained 0")
    pages = [(copy / "results/report" / page).read_text() for page in ("index.html", "tables/comparisons.tex")]
    assert all(sentence in place for place in (card.read_text(), promoted, exported, *pages))


@pytest.mark.parametrize("all_codes", [False, True])
def test_a_trial_of_format_1_takes_its_cohorts_scope_into_an_export(tmp_path, all_codes):
    with tarfile.open(REPOSITORY / "tests/workspaces/1/workspace.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    for record in tmp_path.rglob("cohort.json"):
        if "score_all_codes" in (cohort := json.loads(record.read_text())):
            record.write_text(json.dumps(cohort | {"score_all_codes": all_codes}))
    icdlab(tmp_path / "workspace", f"export {tmp_path}/export --model tfidf")
    manifest = read_manifest(tmp_path / "export")
    assert (manifest.scope.all_codes, manifest.scope.labels) == (all_codes, list(manifest.titles))


def test_notes_that_are_left_out_are_counted_aloud(study, tmp_path):
    rows = [(f"n{n}", f"Has hypertension, visit {n}.", *(("4019", 9) if n < 7 else ("I10", 10))) for n in range(30)]
    write_rows(tmp_path / "mixed.csv", [("id", "text", "codes", "icd_version"), *rows])
    printed = json.loads(icdlab(study, f"evaluate {tmp_path}/mixed.csv --model tfidf --explained 0 --json"))
    [notice] = (own for own in printed["notices"] if own.startswith("7 "))
    page = html.unescape((study / "evaluations/mixed/report/index.html").read_text())
    assert printed["notes"] == 23 and notice in page


def test_a_sweep_of_guessers_says_so_wherever_its_verdict_is_shown(study, tmp_path, capsys):
    copy = shutil.copytree(study, tmp_path / "copy", symlinks=True, ignore=shutil.ignore_patterns("ml*"))
    for seed, (variant, highest) in enumerate((("tfidf", 1.0), ("ledger", 0.55))):
        scores = Scores.load(folder := copy / "results/trials" / variant / "seed-0", "test")
        guesses = np.random.default_rng(seed).uniform(0, highest, scores.matrix.shape).astype(np.float32)
        Scores(scores.codes, guesses).save(folder, "test")
    change(copy, {"evaluation": {"metric": "macro_f1", "reference": "tfidf"}})
    run_stages(Workspace(copy), "evaluate")
    [sweep] = (run for run in runs(copy, "icdlab") if run.data.tags["kind"] == "sweep")
    report = copy / "results/report"
    for place in (capsys.readouterr().out, (report / "index.html").read_text(), sweep.data.tags["mlflow.note.content"]):
        assert "tfidf is better than ledger. But tfidf is no better than the prevalence baseline" in place
        assert "This rests on the threshold" in place
    for file in ("tables/comparisons.csv", "figures/forest.svg"):
        assert "(no better than prevalence; rests on the threshold)" in (report / file).read_text()
