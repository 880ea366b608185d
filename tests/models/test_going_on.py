"""`start_from` for networks, and what a convolution's evidence covers."""

import numpy as np
import pytest
import torch
from building import make_cohort, toy_settings, write_rows

from icdlab.features.building import build_feature
from icdlab.features.spec import FeatureInputs
from icdlab.models.base import TrainingData
from icdlab.models.manifest import Manifest
from icdlab.models.recipes import recipe
from icdlab.models.saved import SavedModel

WORDS = {"I10": "hypertension", "M10.9": "gout", "J45.909": "asthma", "R50.9": "fever"}


def untrained(folder, name, settings, codes, seed):
    """The first code is the commonest, and so the first label."""
    rows = [(n, n, f"seen {WORDS[code]} case{n}", code) for n, code in enumerate(codes * 20 + codes[:1] * 20)]
    folder.mkdir()
    notes = write_rows(folder / "notes.csv", [("id", "mrn", "text", "codes"), *rows])
    corpus, own = make_cohort(folder, {"kind": "table", "system": "icd10", "paths": [notes]}), recipe(name, settings)
    features = {role: build_feature(spec, FeatureInputs(corpus), folder) for role, spec in own.features().items()}
    model = own.untrained(TrainingData(corpus, features), seed)[0]
    manifest = Manifest.of(corpus.record, model=name, settings=own.model_dump(mode="json"), threshold=0.5)
    SavedModel(manifest, model).save(folder / "model")
    return model


@pytest.mark.parametrize(("name", "settings"), [("caml", {"filters": 3}), ("laat", {"hidden": 3, "attention": 3})])
def test_a_network_begins_where_the_earlier_one_ended_whatever_its_codes_and_words(tmp_path, name, settings):
    earlier = untrained(tmp_path / "a", name, settings, ["I10", "M10.9", "J45.909"], seed=0)
    later = untrained(
        tmp_path / "b", name, settings | {"start_from": tmp_path / "a/model"}, ["M10.9", "R50.9", "I10"], 1
    )
    texts, shared = ["seen gout", "asthma and fever", "hypertension"], ["I10", "M10.9"]
    assert later.labels[0] != earlier.labels[0] and "R50.9" in later.labels
    assert later.predict(texts).over(shared) == pytest.approx(earlier.predict(texts).over(shared), abs=1e-6)


@pytest.mark.parametrize("name", ["caml", "dcan"])
def test_a_convolutions_attention_goes_to_exactly_the_words_that_its_state_read(name, bench):
    network, batch = bench.untrained(name)
    encoder, place = network.eval().encoder, 20
    ids = batch.ids[:1, :40].clone()
    vectors = encoder.embedding(ids).detach().requires_grad_()
    encoder.body(vectors, torch.ones_like(ids, dtype=torch.bool))[0, place].sum().backward()
    read = np.flatnonzero(vectors.grad[0].abs().sum(dim=1).cpu())
    shown = np.flatnonzero(encoder.onto_tokens(torch.eye(40)[[place]])[0])
    assert set(read) <= set(shown) and (shown[0], shown[-1]) == (place - encoder.body.window[0], read[-1])


@pytest.mark.parametrize(
    "name", ["multirescnn", "dcan", "plm-icd", "plm-ca", "gki-icd", "kept", "vanilla-cbm", "shifamind"]
)
def test_every_other_network_takes_over_all_its_weights(name, bench, tmp_path):
    settings = recipe(name, toy_settings(name))
    earlier = settings.untrained(bench.data(settings), seed=0)[0]
    settings = recipe(name, toy_settings(name, {"start_from": bench.save(name, earlier, tmp_path / "earlier")}))
    later = settings.untrained(bench.data(settings), seed=1)[0]
    assert later.predict(bench.texts[:2]).matrix == pytest.approx(earlier.predict(bench.texts[:2]).matrix, abs=1e-6)
