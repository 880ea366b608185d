"""Every setting changes the keys of exactly the trials that it should."""

import json
from pathlib import Path
from types import UnionType
from typing import Literal, Union, get_args, get_origin

import pytest
import yaml
from building import save_tiny_encoder, write_reviews, write_rows
from pipelines import run_stages, write_workspace
from studies import HEADER, MINE, invented_rows, write_notes

from icdlab.commands.forecast import forecast
from icdlab.errors import IcdlabError
from icdlab.models.recipes import recipe, recipe_class
from icdlab.models.table import MODELS
from icdlab.settings import Settings, merge, nested
from icdlab.workspace.layout import Workspace
from icdlab.workspace.params import Params

pytestmark = pytest.mark.xdist_group("keys")
SWEEP = ["tfidf", "ledger", "caml", "caml+ksi", "laat+mcda", "shifamind", "plm-icd", "mine"]
ALL, NONE, CONCEPTS, ARTICLES = set(SWEEP), set(), {"shifamind"}, {"caml+ksi", "laat+mcda"}
BASE = {
    "source.system": "icd10",
    "sweep": {"run": SWEEP, "seeds": 1},
    "models.mine.recipe": "mine.py:Mine",
    "models.plm-icd.encoder.name": "bert",
    "models.ledger.vocabulary": "terms.csv",
}
DEMO = {"source.kind": "demo", "source.paths": [], "source.sensitivity": "synthetic", "source.patients": 60}
CLUSTER = {"resources.address": "auto", "resources.storage": "/mnt/lab", "sharing.cluster": True}
BY_TIME = {
    "source.columns": {"date": "other_date", "patient_id": "other_id"},
    "cohort.splits": {"method": "time", "val_from": "2020-06-01", "test_from": "2020-10-01"},
}
# By setting: its new value, the trials whose keys change, and any settings that both sides need.
EFFECTS = {
    "format": (1, NONE),  # the patients who were seen stay where they are
    "preset": ("codiesp", NONE),
    "source.kind": ("table", ALL, DEMO, {"source.paths": ["notes.csv"]}),
    "source.paths": (["other.csv"], ALL),
    "source.system": ("none", ALL),
    "source.language": ("es", ALL),
    "source.sensitivity": ("open", ALL),
    "source.columns.id": ("other_id", ALL),
    "source.columns.text": ("other_text", ALL),
    "source.columns.codes": ("other_codes", ALL),
    "source.columns.patient_id": ("other_id", ALL),
    "source.columns.split": ("other_split", ALL),
    "source.columns.encounter": ("other_id", ALL),
    "source.columns.line": ("none", NONE),
    "source.columns.date": ("other_date", NONE),
    "source.open_paths": (["notes.csv"], NONE),
    "source.ids.patients": ("keep", NONE),  # these four matter only to a table that leaves them in doubt
    "source.ids.notes": ("merge", NONE),
    "source.dates": ("day-first", NONE),
    "source.suffixes": ("keep", NONE),
    "source.groups": (["other_split"], NONE),
    "source.reviewed": ("reviews.jsonl", ALL),
    "source.titles": ("titles.csv", ALL),
    "source.evidence": ("mdace", ALL - {"tfidf", "mine"}),
    "source.patients": (70, ALL, DEMO),
    "knowledge.articles": ("articles.jsonl", ARTICLES),
    "cohort.labels.top": (2, ALL),
    "cohort.labels.min_count": (28, ALL),
    "cohort.labels.codes": (["I10"], ALL),
    "cohort.labels.exclude": (["I10"], ALL),
    "cohort.labels.level": ("category", ALL),
    "cohort.labels.procedures": (True, ALL),
    "cohort.labels.with_article": (True, ALL, {"knowledge.articles": "articles.jsonl"}),
    "cohort.labels.count_in": ("notes", ALL, {"cohort.labels.min_count": 28}),
    "cohort.splits.method": ("stratified-patients", ALL),
    "cohort.splits.val": (0.3, ALL),
    "cohort.splits.test": (0.3, ALL),
    "cohort.splits.seed": (1, ALL),
    "cohort.splits.file": ("splits.csv", ALL),
    "cohort.splits.val_from": ("2020-03-01", ALL, BY_TIME),
    "cohort.splits.test_from": ("2020-12-01", ALL, BY_TIME),
    "cohort.codes_denied": (True, ALL),
    "cohort.keep_unlabelled": (False, ALL),
    "cohort.score_all_codes": (True, ALL),
    "concepts.vocabulary": ("concepts.txt", CONCEPTS),
    "concepts.min_prevalence": (0.2, CONCEPTS),
    "concepts.assertions": ("negex", CONCEPTS),
    **{f"validation.{name}": (2, NONE) for name in ("min_split_size", "min_train_positives", "max_shared_patients")},
    **{f"validation.{name}": (0.3, NONE) for name in ("split_tolerance", "max_prevalence", "max_drift")},
    **{f"validation.{name}": (0.3, NONE) for name in ("max_duplicate_share", "max_empty_share")},
    **{f"validation.{name}": (0.3, NONE) for name in ("min_join_coverage", "min_concept_coverage")},
    "validation.published": ({"train": 1}, NONE),
    "sweep.run": ([*SWEEP, "dcan"], {"dcan"}),
    "sweep.seeds": (2, ALL - {"tfidf", "ledger"}),  # each gains a key, and keeps the one that it had
    "sweep.keep_weights": ("all", NONE),
    "resources.cpus": (1, NONE),
    "resources.gpus": (0.5, NONE),
    "resources.checkpoint_seconds": (1, NONE),
    "resources.store": ("elsewhere", NONE),
    "resources.address": ("head:6379", NONE, CLUSTER),
    "resources.storage": ("s3://lab", NONE, CLUSTER),
    "evaluation.metric": ("map", NONE),
    "evaluation.reference": ("caml", NONE),
    "evaluation.replicates": (200, NONE),
    "evaluation.seed": (1, NONE),
    "evaluation.claims": ([{"statement": "A", "model": "caml", "metric": "map", "better_than": ["tfidf"]}], NONE),
    **{f"explain.{name}": (7, NONE) for name in ("notes", "masking_pairs", "pairs", "span_notes", "cases", "seed")},
    "explain.words": ([3], NONE),
    "tracking.name": ("study", NONE),
    "tracking.uri": ("http://127.0.0.1:1", NONE, {"tracking.name": "study", "sharing.tracker": True}),
    **{f"sharing.{name}": (True, NONE) for name in ("cluster", "tracker", "dvc_remote")},
    "search": ({"caml": {"space": {"dropout": {"uniform": [0, 0.5]}}}}, {"caml"}),
    "models": ({"caml": {"filters": 3}, "mcda": {"topics": 3}, "dcan": {"levels": 1}}, {"caml", *ARTICLES}),
}


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    folder, rows = tmp_path_factory.mktemp("keys"), invented_rows(120)
    rows[0] = (*rows[0][:3], "I10;0DTJ4ZZ")
    splits = ["train", "train", "val", "test"]
    others = [
        (f"x{n}", f"{row[2]} Seen.", "I10", splits[n % 4], f"2020-{n % 12 + 1:02}-15") for n, row in enumerate(rows)
    ]
    header = (*HEADER, "other_id", "other_text", "other_codes", "other_split", "other_date")
    write_rows(folder / "notes.csv", [header, *(row + other for row, other in zip(rows, others, strict=True))])
    write_notes(folder / "other.csv", rows[1:])
    write_rows(folder / "splits.csv", [("id", "split"), *((row[0], splits[n % 4]) for n, row in enumerate(rows))])
    write_rows(folder / "titles.csv", [("code", "title"), ("I10", "High pressure")])
    write_rows(folder / "terms.csv", [("term", "code"), ("raised pressure", "I10")])
    write_reviews(folder / "reviews.jsonl", [("r1", "Seen for gout.", ["M10.9"], "new")])
    (folder / "concepts.txt").write_text("hypertension")
    (folder / "articles.jsonl").write_text(json.dumps({"title": "Hypertension", "lead": "High.", "icd10": ["I10"]}))
    (folder / "mdace").mkdir()
    spans = {"notes": [{"note_id": "n0", "annotations": [{"code": "I10", "begin": 0, "end": 5}]}]}
    (folder / "mdace/1.json").write_text(json.dumps(spans))
    (folder / "mine.py").write_text(MINE)
    save_tiny_encoder(folder / "bert")
    run_stages(write_workspace(folder, "table", [folder / "notes.csv"], BASE), last="concepts")
    return Workspace(folder)


def keys(workspace, changes):
    """Of the next run, with these changes to `params.yaml`. A search that is still to come is marked."""
    path = workspace / "params.yaml"
    before = path.read_text()
    path.write_text(yaml.safe_dump(merge(yaml.safe_load(before), nested(changes))))
    try:
        return {(t.name, t.key.hash, "search" in str(t.reasons)) for t in forecast(Workspace(workspace.root))}
    finally:
        path.write_text(before)


def changed(before, after):
    return {name.split()[0] for name, *_ in before ^ after}


def leaves(kind, prefix=""):
    for name, field in kind.model_fields.items():
        is_section = isinstance(field.annotation, type) and issubclass(field.annotation, Settings)
        yield from leaves(field.annotation, f"{prefix}{name}.") if is_section else [(prefix + name, field)]


def test_no_setting_is_left_out():
    assert {name for name, _ in leaves(Params)} == set(EFFECTS)


@pytest.mark.parametrize("setting", EFFECTS)
def test_a_setting_of_the_study(setting, workspace):
    value, expected, both, also = (*EFFECTS[setting], {}, {})[:4]
    before, after = keys(workspace, both), keys(workspace, both | also | {setting: value})
    assert changed(before, after) == expected
    assert before < after or setting not in ("sweep.seeds", "sweep.run")


def test_excluding_a_code_that_no_note_has_matters_only_where_all_codes_are_scored(workspace):
    for scoring, expected in (({}, NONE), ({"cohort.score_all_codes": True}, ALL)):
        excluded = scoring | {"cohort.labels.exclude": ["J18.9"]}
        assert changed(keys(workspace, scoring), keys(workspace, excluded)) == expected


@pytest.mark.parametrize(
    ("file", "addition", "expected"),
    [
        ("mine.py", "\n# edited\n", {"mine"}),
        ("terms.csv", "high pressure,I10\n", {"ledger"}),
        ("bert/config.json", " ", {"plm-icd"}),
        ("articles.jsonl", '\n{"title": "Gout", "lead": "It hurts."}', ARTICLES),
        ("notes.csv", "\n", NONE),
    ],
)
def test_a_file_that_a_setting_names(file, addition, expected, workspace):
    settings, content = {"knowledge.articles": "articles.jsonl"}, (workspace / file).read_bytes()
    before = keys(workspace, settings)
    (workspace / file).write_bytes(content + addition.encode())
    after = keys(workspace, settings)
    (workspace / file).write_bytes(content)
    assert changed(before, after) == expected


@pytest.mark.parametrize(
    ("library", "expected"),
    [
        ("tokenizers", {"shifamind", "plm-icd"}),
        ("pystemmer", {"ledger"}),
        ("simple-icd-10-cm", {"ledger", *ARTICLES}),
        ("torch", NONE),
        ("pyarrow", NONE),
    ],
)
def test_a_librarys_version(library, expected, workspace, monkeypatch):
    from importlib.metadata import version

    before = keys(workspace, {})
    monkeypatch.setattr("icdlab.files.hashing.version", lambda name: version(name) + ".1" * (name == library))
    assert changed(before, keys(workspace, {})) == expected


def other_values(field):
    """Candidates, of which the recipe takes at least one."""
    kinds = get_args(field.annotation) if get_origin(field.annotation) in (Union, UnionType) else [field.annotation]
    choices = [choice for kind in kinds if get_origin(kind) is Literal for choice in get_args(kind)]
    texts = ["terms.csv"] if Path in kinds else ["map", "last", "scratch:roberta"]
    return [*choices, True, False, 0.125, 9, 64, [3, 7], {"hidden_size": 16}, {"encoder": None}, *texts]


@pytest.mark.parametrize("name", MODELS)
def test_each_setting_of_a_model_changes_its_key_and_no_others(name, workspace):
    """All in one sweep: the model, and a variant of it for each of its settings."""
    variants, defaults = {}, recipe(name)
    for setting, field in leaves(recipe_class(name)):
        for value in other_values(field):
            try:
                if recipe(name, nested({setting: value})) != defaults:
                    variants[f"other-{setting}"] = {"extends": name} | nested({setting: value})
                    break
            except IcdlabError:
                continue
        assert f"other-{setting}" in variants
    (workspace / "kept.yaml").write_text(text := (workspace / "params.yaml").read_text())
    (workspace / "params.yaml").write_text(yaml.safe_dump(yaml.safe_load(text) | {"models": variants}))
    alone, together = keys(workspace, {"sweep.run": [name]}), keys(workspace, {"sweep.run": [name, *variants]})
    (workspace / "kept.yaml").replace(workspace / "params.yaml")
    assert alone < together and len({key for _, key, _ in together}) == 1 + len(variants)
