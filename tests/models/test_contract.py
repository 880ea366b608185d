"""What every model in the table must do."""

import pytest
import torch
from building import toy_settings

from icdlab.contract import CHECKS, Candidate
from icdlab.models.neural import NeuralRecipe
from icdlab.models.recipes import recipe, recipe_class
from icdlab.models.table import MODELS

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
    batch.lengths[1:3] = torch.tensor([0, 1])
    batch.ids[1], batch.ids[2, 1:], batch.targets[1] = 0, 0, 0
    with torch.autocast("cpu", torch.bfloat16, enabled=bf16):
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
