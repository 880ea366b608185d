"""On a GPU, autocast hands a recurrent layer fp16 whatever was asked for."""

import pytest
import torch
from building import DEVICE
from torch import nn

from icdlab.features.words import WordReader
from icdlab.models.neural import Blueprint, NetworkRecord, NeuralModel
from icdlab.models.recipes import recipe
from icdlab.training.batching import Batch
from icdlab.training.device import guard_recurrent_layers

CODES = 7942


@pytest.fixture
def like_a_gpu(monkeypatch):
    """On a CPU, a stand-in for cuDNN's layers, which under autocast round what passes through them to fp16."""
    if DEVICE.type == "cuda":
        return
    monkeypatch.setattr("icdlab.training.device.has_recurrent_bf16", lambda device: False)
    for kind in (nn.LSTM, nn.GRU):

        def forward(layer, vectors, state=None, plain=kind.forward):
            dtype = torch.float16 if torch.is_autocast_enabled("cpu") else torch.float32
            with torch.autocast("cpu", enabled=False):
                states, last = plain(layer, vectors, state)
            return states.to(dtype).float(), last

        monkeypatch.setattr(kind, "forward", forward)


def test_laats_lstm_gets_its_gradient_with_thousands_of_codes(like_a_gpu):
    torch.manual_seed(0)
    blueprint = Blueprint(WordReader(list(map(str, range(100)))), NetworkRecord(labels=list(map(str, range(CODES)))))
    network = NeuralModel(recipe("laat", {"hidden": 16, "attention": 16}), blueprint).network.to(DEVICE)
    network.encoder.dropout.p = 0
    network.output_bias().data.fill_(-6)  # as soon as it has learned that codes are rare
    batch = Batch.of(torch.randint(2, 100, (2, 1000)).tolist(), DEVICE)
    batch = batch.with_targets((torch.rand(2, CODES) < 0.002).numpy())

    def gradient(bf16):
        with torch.autocast(DEVICE.type, torch.bfloat16, enabled=bf16):
            loss = network.losses(batch, epoch=0)["loss"]
        return torch.cat([own.flatten() for own in torch.autograd.grad(loss, list(network.encoder.body.parameters()))])

    exact = gradient(bf16=False)
    assert (gradient(bf16=True) - exact).norm() < 0.05 * exact.norm()
    del network.encoder.body.ahead.forward, network.encoder.body.back.forward
    if DEVICE.type == "cpu":  # the stand-in does show the fault
        assert (gradient(bf16=True) - exact).norm() > 0.3 * exact.norm()


@pytest.mark.parametrize("kind", [nn.LSTM, nn.GRU])
def test_a_users_own_recurrent_layer_is_kept_from_fp16_too(kind, like_a_gpu):
    layer, vectors = kind(4, 4).to(DEVICE), torch.ones(3, 1, 4, device=DEVICE, dtype=torch.bfloat16)
    start = (vectors[:1], vectors[:1]) if kind is nn.LSTM else vectors[:1]
    guard_recurrent_layers(layer)
    with torch.autocast(DEVICE.type, torch.bfloat16):
        states = layer(vectors, start)[0]
    assert states.dtype == torch.float32 and torch.equal(states, layer(vectors, hx=start)[0])
