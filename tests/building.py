"""Cohorts and toy models for tests."""

import csv
import os
from pathlib import Path

import pytest

from icdlab.coder import Coder
from icdlab.concepts.annotation import ConceptSettings, annotate
from icdlab.data.cohort import CohortSettings, build_cohort
from icdlab.data.corpus import Corpus
from icdlab.data.source_settings import SourceSettings
from icdlab.data.sources.reading import extract_source
from icdlab.data.split_memory import SplitMemory
from icdlab.features.building import build_feature
from icdlab.features.spec import FeatureInputs
from icdlab.files.reviews import Review, ReviewedNote, as_line
from icdlab.models.base import TrainingData
from icdlab.models.manifest import Manifest
from icdlab.models.recipes import recipe
from icdlab.models.saved import SavedModel
from icdlab.settings import merge
from icdlab.training.device import best_device
from icdlab.training.session import Session

REPOSITORY = Path(__file__).parents[1]
DEVICE = best_device()
REAL_DATA = Path(os.environ.get("ICDLAB_TEST_DATA", REPOSITORY.parent / "shared" / "data"))

TRAINING = {"lr": 0.01, "epochs": 6, "batch_size": 8, "schedule": "linear", "warmup": 0.1, "clip": 1.0}
TRAINING |= {"select_by": "map", "patience": None, "precision": "fp32", "start_at_prevalence": True}
WORDS = {"words": {"size": 24}, "freeze_vectors": False, "dropout": 0.1, "training": TRAINING}
SMALL = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 2}


def transformer(architecture, **changes):
    encoder = {"name": f"scratch:{architecture}", "config": SMALL}
    return merge({"encoder": encoder, "training": TRAINING | {"lr": 0.004}}, changes)


TOYS = {
    "tfidf": {},
    "ledger": {"steps": 100, "folds": 3},
    "starter": {"encoder": None, "setting": "inpatient"},
    "caml": WORDS | {"filters": 24},
    "multirescnn": WORDS | {"kernels": [3, 4], "filters": 12},
    "dcan": WORDS | {"levels": 2, "channels": 32, "projection": 24, "label_smoothing": 0.01},
    "laat": WORDS | {"hidden": 16, "attention": 16},
    "plm-icd": transformer("roberta", encoder={"chunk": 48}),
    "plm-ca": transformer("roberta", encoder={"chunk": 48}),
    "gki-icd": transformer("roberta", encoder={"chunk": 48, "config": {"num_hidden_layers": 1}}),
    "kept": transformer("longformer", description_tokens=2, training={"epochs": 10}),
    "vanilla-cbm": transformer("modernbert", concept_weight=1.0, training={"head_lr": 0.03, "epochs": 18}),
    "shifamind": transformer("modernbert", heads=2, training={"epochs": 8}),
    "ksi": {"ksi_size": 8},
    "mcda": {"topics": 8, "topic_iterations": 20},
}


def toy_settings(name, changes=None):
    backbone, _, wrapper = name.partition("+")
    return merge(merge(TOYS[backbone], TOYS.get(wrapper, {})), changes or {})


def save_tiny_encoder(folder, words=7):
    from transformers import BertConfig, BertModel, BertTokenizer

    known = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "gout", "fever"]
    BertTokenizer({word: place for place, word in enumerate(known)}).save_pretrained(folder)
    encoder = BertModel(BertConfig(vocab_size=words, max_position_embeddings=64, num_attention_heads=2, **SMALL))
    encoder.save_pretrained(folder)
    return encoder


def real_data(name):
    if not (REAL_DATA / name).exists():
        pytest.skip(f"{name} is not under {REAL_DATA}; ICDLAB_TEST_DATA names the folder of real data")
    return REAL_DATA / name


def write_rows(path, rows, **dialect):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, **dialect).writerows(rows)
    return path


def make_cohort(folder, source, cohort=None, articles=None, memory=None):
    for name in ("extract", "cohort"):
        (folder / name).mkdir(parents=True, exist_ok=True)
    extract_source(SourceSettings(**source), folder / "extract")
    build_cohort(
        folder / "extract", CohortSettings(**(cohort or {})), articles, memory or SplitMemory(), folder / "cohort"
    )
    return Corpus(folder / "cohort")


class Bench:
    def __init__(self, folder, corpus, articles=None):
        self.folder, self.corpus, self.inputs = folder, corpus, FeatureInputs(corpus, articles)
        (folder / "concepts").mkdir()
        annotate(corpus, ConceptSettings(min_prevalence=0.05), folder / "concepts")
        self.texts = list(corpus.texts(corpus.rows("test")))

    def data(self, settings):
        specs = settings.features().items()
        features = {role: build_feature(spec, self.inputs, self.folder / "features") for role, spec in specs}
        return TrainingData(self.corpus, features, self.folder / "concepts")

    def fit(self, name, changes=None, session=None):
        settings = recipe(name, toy_settings(name, changes))
        return settings.fit(self.data(settings), session or Session())

    def untrained(self, name, changes=None):
        """The network, without dropout, and a batch of four notes."""
        settings = recipe(name, toy_settings(name, changes))
        model, examples = settings.untrained(self.data(settings), seed=0)
        return model.network.eval(), examples.batch(examples.train[:4], model.network.device)

    def coder(self, name, model, changes=None):
        settings = recipe(name, toy_settings(name, changes)).model_dump(mode="json")
        return Coder(
            SavedModel(Manifest.of(self.corpus.record, name=name, model=name, settings=settings, threshold=0.4), model)
        )

    def save(self, name, model, folder, changes=None):
        SavedModel(self.coder(name, model, changes).manifest, model).save(folder)
        return folder


def demo_bench(folder, patients=300):
    source = {"kind": "demo", "system": "icd10", "sensitivity": "synthetic", "patients": patients}
    return Bench(folder, make_cohort(folder, source, {"labels": {"top": 6, "exclude": ["Z87.891"]}}))


def write_reviews(path, notes, **review):
    """Adds finished reviews, each of (id, text, codes, patient)."""
    with path.open("ab") as file:
        for key, text, codes, patient in notes:
            decided = Review(**{"decisions": dict.fromkeys(codes, "accepted"), "finished": True} | review)
            file.write(as_line(ReviewedNote(id=key, text=text, patient_id=patient, review=decided)))
    return path
