import json

import pandas as pd
import pytest
from building import REPOSITORY, SMALL, write_rows
from pipelines import InProcess, run_stages, write_workspace

from icdlab.data.sources.demo import CONDITIONS, write_demo
from icdlab.errors import IcdlabError
from icdlab.models.table import MODELS
from icdlab.workspace.creation import choose_params, with_models_written_out, workspace_files
from icdlab.workspace.layout import Workspace
from icdlab.workspace.params import PRESETS, preset_params

NOWHERE = Workspace(REPOSITORY / "nowhere")  # the presets name no file


def settings_of(preset, **changes):
    return {variant.name: variant.settings for variant in preset_params(preset, changes).variants(NOWHERE)}


def test_the_repository_is_the_workspace_that_init_makes_for_the_demo():
    files = workspace_files(choose_params("demo", [], {}), REPOSITORY)
    del files[".gitignore"]
    assert {name: (REPOSITORY / name).read_text() for name in files} == files


@pytest.mark.parametrize("preset", PRESETS)
def test_every_preset_takes_every_model(preset):
    assert list(settings_of(preset, sweep={"run": MODELS})) == list(MODELS)
    assert preset_params(preset, {}).cohort.splits.by_admission == preset.endswith("-paper")


@pytest.mark.parametrize("preset", ["table", "codiesp", "codiesp-en", "mimic-iv"])
def test_a_preset_that_is_no_papers_trains_until_validation_stops_improving(preset):
    trainings = [own["training"] for own in settings_of(preset, sweep={"run": MODELS}).values() if "training" in own]
    assert all(
        own["patience"] and own["select_by"] != "last" and own["epochs"] >= 5 * own["patience"] for own in trainings
    )


def test_the_published_settings():
    paper = settings_of("shifamind-paper")
    assert len(paper) == 10 and paper["shifamind-no-alignment"] == paper["shifamind"] | {"alignment_weight": 0}
    assert paper["shifamind"]["encoder"]["name"] == "thomas-sounack/BioClinical-ModernBERT-base"
    training = {"lr": 2e-5, "weight_decay": 0.01, "clip": 1, "batch_size": 8, "epochs": 5, "warmup": 0.1}
    assert training.items() <= paper["shifamind"]["training"].items() == paper["vanilla-cbm"]["training"].items()
    assert [paper[name]["max_tokens"] for name in ("shifamind", "plm-icd", "kept", "gki-icd")] == [
        6144,
        3072,
        4096,
        3072,
    ]
    assert [paper["caml"][key] for key in ("kernel", "filters", "dropout")] == [4, 500, 0.5]
    grid = preset_params("mcda-paper", {}).variants(NOWHERE)
    assert len(grid) == 16 and all(len(variant.seeds) == 10 for variant in grid)
    assert settings_of("mcda-paper")["caml+ksi"]["filters"] == 300


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"cohort.lables.top": 5}, "cohort.lables: no such setting"),
        ({"models.caml.training.lr": "fast"}, "models.caml.training.lr: Input should be a valid number"),
        ({"models.camel.filters": 5}, "there is no model 'camel'"),
        ({"sweep.run": ["a"], "models.a.extends": "a"}, "cannot extend itself"),
        ({"sweep.run": ["../a"], "models": {"../a": {"extends": "caml"}}}, "plain name"),
        ({"evaluation.reference": "camel"}, "evaluation.reference: there is no model 'camel'"),
        ({"source.kind": "mimic"}, "source.kind: choose from demo, mimic-iv"),
        ({"source.system": "icd11"}, "source.system: choose from icd10, icd9, none"),
        ({"source.language": "fr"}, "source.language: choose from en, es"),
        ({"models.mine.recipe": "mine.py"}, "write it as FILE.py:Class"),
        ({"models.mine.recipe": "../mine.py:Mine"}, "must be in the workspace"),
        ({"models.caml.recipe": "mine.py:Mine"}, "a new, plain name"),
        ({"source.sensitivity": "open"}, "the demo's sensitivity is 'synthetic'"),
        ({"search.caml.space": {"words.size": {"choice": [8, 16]}}}, "changes the shared features"),
        ({"search.caml.space": {"dropout": {"uniform": [0, 2]}}}, "search.caml.dropout"),
    ],
)
def test_a_mistyped_setting_is_named(settings, message):
    with pytest.raises(IcdlabError, match=message):
        with_models_written_out(choose_params("demo", [], settings), NOWHERE.root)


@pytest.fixture(scope="module")
def physionet(tmp_path_factory):
    """Invented patients in the layouts of both MIMICs, with procedures and with KSI's file of articles."""
    root = tmp_path_factory.mktemp("physionet")
    write_demo(root / "iv", 130)
    notes, codes = (
        pd.read_csv(root / "iv" / name, dtype=str) for name in ("note/discharge.csv.gz", "hosp/diagnoses_icd.csv.gz")
    )
    codes[::9].assign(icd_code="0DTJ4ZZ").to_csv(root / "iv/hosp/procedures_icd.csv", index=False)
    numbers = {code: str(4000 + 10 * place) for place, code in enumerate(CONDITIONS)}
    (root / "iii").mkdir()
    codes.assign(icd9_code=codes["icd_code"].map(numbers)).to_csv(root / "iii/DIAGNOSES_ICD.csv", index=False)
    codes[::9].assign(icd9_code="9604").to_csv(root / "iii/PROCEDURES_ICD.csv", index=False)
    extra = {"row_id": notes.index, "chartdate": "2150-01-01", "category": "Discharge summary", "iserror": ""}
    notes.assign(**extra).to_csv(root / "iii/NOTEEVENTS.csv", index=False)
    articles = [
        (f"XXXdiseaseXXX d_{numbers[c][:3]}\n{' '.join(CONDITIONS[c]['names'])}\nXXXendXXX",)
        for c in list(CONDITIONS)[:12]
    ]
    write_rows(root / "wikipedia_knowledge", articles, quotechar=" ")
    return root


def toy(variant):
    """Only sizes change; the rest is the preset's."""
    changes = {"max_tokens": 256, "training.epochs": 1} if "training" in variant.settings else {}
    sizes = {
        "filters": 4,
        "hidden": 4,
        "attention": 4,
        "channels": 4,
        "projection": 4,
        "topics": 4,
        "topic_iterations": 2,
    }
    changes |= {
        key: size for key, size in (sizes | {"steps": 20, "description_tokens": 1}).items() if key in variant.settings
    }
    if "words" in variant.settings:
        changes |= {"words.size": 8, "words.epochs": 1}
    if isinstance(variant.settings.get("encoder"), dict):  # a transformer
        architecture = {"kept": "longformer", "plm-icd": "roberta", "plm-ca": "roberta", "gki-icd": "roberta"}.get(
            variant.model, "modernbert"
        )
        changes |= {"encoder.name": f"scratch:{architecture}", "encoder.config": SMALL | {"num_hidden_layers": 1}}
    return {f"models.{variant.name}.{key}": value for key, value in changes.items()}


@pytest.mark.parametrize("preset", ["shifamind-paper", "mcda-paper", "mimic-iv", "mimic-iv-full", "mimic-iii"])
def test_each_mimic_preset_runs_at_toy_size(preset, physionet, tmp_path, monkeypatch):
    params, runner = preset_params(preset, {}), InProcess(monkeypatch)
    settings = {key: value for variant in params.variants(NOWHERE) for key, value in toy(variant).items()}
    settings |= {
        "sweep.seeds": 1,
        "validation.min_train_positives": 0,
        "knowledge.articles": physionet / "wikipedia_knowledge",
    }
    workspace = write_workspace(
        tmp_path, preset, [physionet / ("iii" if params.source.kind == "mimic-iii" else "iv")], settings
    )
    is_paper = preset.endswith("-paper")
    run_stages(workspace, last="report" if is_paper else "evaluate")
    evaluation = json.loads((tmp_path / "results/evaluation.json").read_text())
    assert list(evaluation["models"]) == list(params.sweep.run) and len(runner.trained) == len(params.sweep.run)
    if is_paper:
        page = (tmp_path / "results/report/index.html").read_text()
        assert "Beside the published figures" in page and "published size of train" in page
        quoted = (tmp_path / "results/case-studies.restricted.html").read_text()
        assert ("MCDA's topics" in quoted) == (preset == "mcda-paper") and "MCDA's topics" not in page
        assert len(evaluation["ablations"]) == (12 if preset == "mcda-paper" else 3)
        claims = pd.read_csv(tmp_path / "results/report/tables/claims.csv")
        assert list(claims["Claim"]) == [claim.statement for claim in params.evaluation.claims]
        tested = claims[~claims["Verdict"].str.contains("no code is in group 1-10|no figure for macro_auc 1-10")]
        assert len(tested) >= 9 and tested["Verdict"].str.contains("this run only").all()
        assert page.index('id="claims"') < page.index('id="verdicts"')
