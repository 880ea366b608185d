"""What every model in the table must do."""

from contextlib import nullcontext
from dataclasses import replace

import pytest
import torch
from building import toy_settings

from icdlab.contract import CHECKS, Candidate
from icdlab.models.neural import NeuralRecipe
from icdlab.models.recipes import recipe, recipe_class
from icdlab.models.table import MODELS
from icdlab.training.batching import Batch
from icdlab.training.session import Session
from icdlab.training.trainer import Trainer

NEURAL = [name for name in MODELS if issubclass(recipe_class(name), NeuralRecipe)]


def each(names):
    return pytest.mark.parametrize("name", [pytest.param(n, marks=pytest.mark.xdist_group(n)) for n in names])


@each(MODELS)
@pytest.mark.parametrize("check", CHECKS, ids=lambda check: check.__name__)
def test_it(check, name, bench, fitted, tmp_path):
    settings = recipe(name, toy_settings(name))
    candidate = Candidate(name, settings, None, bench.data(settings), tmp_path)
    candidate.model = fitted(name)
    check(candidate)


@each(NEURAL)
@pytest.mark.parametrize("bf16", [False, True])
def test_every_gradient_is_finite_beside_an_empty_note(name, bf16, bench):
    network, batch = bench.untrained(name)
    notes = [batch.ids[0, : batch.sizes[0]].tolist(), [], batch.ids[2, :1].tolist(), batch.ids[3, :40].tolist()]
    targets = batch.targets.cpu().numpy() * [[1], [0], [1], [1]]
    batch = replace(Batch.of(notes, network.device).with_targets(targets), concepts=batch.concepts)
    with torch.autocast(network.device.type, torch.bfloat16, enabled=bf16):
        loss = network.train().losses(batch, epoch=1)["loss"]
    loss.backward()
    for key, parameter in network.named_parameters():
        assert parameter.grad is not None and parameter.grad.isfinite().all(), key


@each(["caml", "plm-icd", "kept", "shifamind"])
def test_a_note_beyond_the_context_is_flagged(name, bench, fitted):
    coder, long = bench.coder(name, fitted(name)), "gout and fever. " * 2500
    short, cut = coder.predict([bench.texts[0], long], top=1, evidence=False)
    assert not short.truncated
    assert cut.truncated and 1000 < cut.characters_read < len(long)


@each([name for name in NEURAL if name != "kept"])  # Hugging Face's Longformer counts its global places
def test_a_step_never_waits_for_the_device(name, bench, monkeypatch):
    """A tensor on the meta device has no values, so whatever would wait for them fails."""
    settings = recipe(name, toy_settings(name))
    model, examples = settings.untrained(bench.data(settings), 0, torch.device("meta"))
    monkeypatch.setattr(torch, "autocast", lambda *_, **__: nullcontext())
    monkeypatch.setattr(torch.optim, "AdamW", lambda groups, **_: torch.optim.SGD(groups))
    trainer = Trainer(model.network.train(), examples, settings.training, Session())
    trainer.start()
    assert trainer.step(examples.train[:4])["loss"].is_meta
