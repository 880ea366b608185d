"""Chunking and the attention kernels, against stock transformers."""

import copy
import inspect
import json
from functools import cache

import numpy as np
import pytest
import torch
from building import DEVICE, save_tiny_encoder

from icdlab.coder import Coder
from icdlab.errors import IcdlabError
from icdlab.models.parts import compiling, kernels
from icdlab.training.batching import Batch
from icdlab.training.dropout import drop


def stock(encoder):
    backbone = copy.deepcopy(encoder.backbone)
    backbone.config._attn_implementation = "sdpa"
    return lambda ids: backbone(torch.tensor([ids], device=DEVICE)).last_hidden_state[0]


def notes(*lengths):
    return [np.random.default_rng(length).integers(5, 60, length).tolist() for length in lengths]


@pytest.mark.parametrize("window", [16, 128])
def test_blockwise_attention_equals_stock_modernbert(window, bench):
    encoder = bench.untrained(
        "shifamind", {"encoder": {"config": {"local_attention": window, "initializer_range": 0.3}}}
    )[0].encoder
    cls, sep, texts = encoder.reader.marker("cls"), encoder.reader.marker("sep"), notes(300, 62, 290, 1)
    encoded = encoder(Batch.of(texts, DEVICE))
    for ids, states, mask in zip(texts, encoded.states, encoded.mask, strict=True):
        torch.testing.assert_close(states[mask], stock(encoder)([cls, *ids, sep]), atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("name", ["shifamind", "plm-icd"])
def test_the_bf16_training_kernel_has_the_gradients_of_the_fused_one(name, bench):
    network, batch = bench.untrained(name)
    gradients = []
    for bf16 in (False, True):
        network.zero_grad()
        with torch.autocast(DEVICE.type, torch.bfloat16, enabled=bf16):
            network.losses(batch, 0)["loss"].backward()
        gradients.append(torch.cat([parameter.grad.flatten() for parameter in network.encoder.parameters()]))
    assert torch.cosine_similarity(*gradients, dim=0) > 0.995


def assert_gradients_are_stock(encoder, lengths, precisions):
    """Against stock transformers in fp32, with each chunk alone."""
    texts, reference, room = notes(*lengths), copy.deepcopy(encoder.backbone), encoder.room
    cls, sep = encoder.reader.marker("cls"), encoder.reader.marker("sep")
    chunks = [[cls, *ids[start : start + room], sep] for ids in texts for start in range(0, max(1, len(ids)), room)]

    def gradients(backbone, states):
        pattern = torch.linspace(-1, 1, states.numel(), device=DEVICE).mul(999).sin().view(states.shape)
        loss = (states.float() * pattern).sum()
        return torch.cat([part.flatten() for part in torch.autograd.grad(loss, list(backbone.parameters()))])

    expected = gradients(reference, torch.cat([reference(torch.tensor([ids], device=DEVICE))[0][0] for ids in chunks]))
    for bf16 in precisions:
        with torch.autocast(DEVICE.type, torch.bfloat16, enabled=bf16):
            encoded = encoder(Batch.of(texts, DEVICE))
        error = (gradients(encoder.backbone, encoded.states[encoded.mask]) - expected).norm() / expected.norm()
        assert error < (0.03 if bf16 else 1e-4)


@pytest.fixture(params=["modernbert", "roberta", "bert"])
def packed(request, bench, tmp_path):
    encoder = {
        "name": f"scratch:{request.param}",
        "config": {"initializer_range": 0.1, "num_hidden_layers": 6},
        "checkpointing": True,
    }
    if request.param == "modernbert":
        encoder["config"]["attention_bias"] = True
    if request.param == "bert":
        save_tiny_encoder(tmp_path / "bert", words=60)
        encoder |= {"name": str(tmp_path / "bert"), "attention_dropout": 0, "config": {"hidden_dropout_prob": 0.0}}
    return bench.untrained("shifamind", {"encoder": encoder})[0].encoder.train()


@pytest.mark.parametrize("lengths", [(700, 640), (90, 0, 3, 200), (600,)])
def test_packed_notes_have_stock_gradients_in_both_precisions(lengths, packed, monkeypatch):
    monkeypatch.setattr("icdlab.models.parts.products.TILE", 100_000)
    assert_gradients_are_stock(packed, lengths, [False, True])


@pytest.fixture
def stand_in_kernel(monkeypatch):
    """The stand-in binds its arguments to the real function's, and computes what torch's documentation says."""
    from torch.nn.attention import varlen

    signature = inspect.signature(varlen.varlen_attn)

    def stand_in(*arguments, **options):
        given = signature.bind(*arguments, **options).arguments
        query, key, value, bounds = (given[name] for name in ("query", "key", "value", "cu_seq_q"))
        assert bounds.dtype == torch.int32 and given["max_q"] == given["max_k"] == bounds.diff().max()
        places, (left, right) = torch.arange(len(query), device=DEVICE), given["window_size"]
        chunk, ahead = torch.bucketize(places, bounds, right=True), places - places[:, None]
        seen = (chunk == chunk[:, None]) & ((left < 0) | ((ahead >= -left) & (ahead <= right)))
        scores = torch.einsum("qhd,khd->hqk", query, key) * given["scale"]
        return torch.einsum("hqk,khd->qhd", scores.masked_fill(~seen, -torch.inf).softmax(-1), value)

    monkeypatch.setattr(varlen, "varlen_attn", stand_in)


def test_the_first_checkpointed_step_may_be_the_one_that_probes_the_kernel(packed, stand_in_kernel, monkeypatch):
    probe = cache(kernels.varlen_agrees.__wrapped__)
    monkeypatch.setattr(kernels, "has_varlen", probe)
    assert_gradients_are_stock(packed, (90, 0, 3, 200), [False])
    assert probe.cache_info().misses == 1 and probe(torch.empty(0, device=DEVICE).device, torch.float32, 16)


def test_the_call_of_the_variable_length_kernel(packed, stand_in_kernel, monkeypatch):
    monkeypatch.setattr(kernels, "has_varlen", lambda *_: True)
    monkeypatch.setattr(kernels.SelfAttention, "plainly", None)
    assert_gradients_are_stock(packed, (90, 0, 3, 200), [False])


def test_the_compiled_parts_are_whole_graphs_that_serve_every_layer_and_length(packed, monkeypatch):
    graphs = []

    def backend(graph, inputs):
        graphs.append(graph)
        return graph.forward

    torch.compiler.reset()
    monkeypatch.setattr(compiling, "pays", lambda *_: True)
    monkeypatch.setattr(
        compiling, "compiled", lambda own: torch.compile(own, backend=backend, dynamic=True, fullgraph=True)
    )
    assert_gradients_are_stock(packed, (90, 3, 200), [False])
    count = len(graphs)
    assert_gradients_are_stock(packed, (77, 130), [False])
    assert 0 < count == len(graphs) <= 4


def test_a_large_encoder_predicts_in_bf16_and_still_apart_from_its_batch(bench, fitted, tmp_path, monkeypatch):
    monkeypatch.setattr("icdlab.models.parts.transformer.LARGE_WIDTH", 1)
    coder = Coder.load(
        bench.save("shifamind", fitted("shifamind"), tmp_path / "m", {"training": {"precision": "bf16"}})
    )
    texts = bench.texts[:6]
    together, exact = (model.predict(texts).matrix for model in (coder.model, fitted("shifamind")))
    assert 0 < np.abs(together - exact).max() < 0.03
    alone = np.vstack([coder.model.predict([text]).matrix for text in texts])
    np.testing.assert_allclose(
        together, alone, rtol=0, atol=0.03 if DEVICE.type == "cuda" else 0
    )  # a GPU takes batches
    for evidence in (False, True):  # with it, the head goes note by note
        best = [result.codes[0].probability for result in coder.predict(texts, top=1, evidence=evidence)]
        np.testing.assert_allclose(best, together.max(axis=1), rtol=0, atol=0.03 * (evidence and DEVICE.type == "cuda"))
    assert coder.model.computation == "trained in bf16, predicts in bf16, with packed attention"


@pytest.mark.parametrize("markers", [False, True])
def test_chunks_are_encoded_apart(markers, bench):
    encoder = bench.untrained("plm-icd", {"encoder": {"chunk_markers": markers}})[0].encoder
    cls, sep, texts = (encoder.reader.marker("cls"), encoder.reader.marker("sep"), notes(100, 46, 47, *range(3, 30)))
    encoded, reference = encoder(Batch.of(texts, DEVICE)), stock(encoder)
    for row, ids in enumerate(texts):
        if markers:
            chunks = [[cls, *ids[start : start + 46], sep] for start in range(0, len(ids), 46)]
        else:
            chunks = [[cls, *ids, sep][start : start + 48] for start in range(0, len(ids) + 2, 48)]
        states = list(map(reference, chunks))
        torch.testing.assert_close(encoded.states[row][encoded.mask[row]], torch.cat(states), atol=1e-4, rtol=1e-4)
        torch.testing.assert_close(
            encoded.summary[row], torch.stack([s[0] for s in states]).mean(0), atol=1e-4, rtol=1e-4
        )
        assert np.concatenate(chunks)[encoder.places(len(ids)).numpy()].tolist() == ids


@pytest.mark.parametrize("name", ["shifamind", "kept"])
def test_an_encoder_from_a_folder_is_read_in_chunks_and_then_not_needed(name, bench, tmp_path):
    original = save_tiny_encoder(tmp_path / "bert")
    changes = {"encoder": {"name": str(tmp_path / "bert")}, "training": {"epochs": 1, "lr": 1e-9, "batch_size": 64}}
    model = bench.fit(name, changes)
    torch.testing.assert_close(
        model.network.encoder.embedding_module().weight.cpu(), original.get_input_embeddings().weight
    )
    assert model.network.encoder.chunk == 64 and model.characters_read("gout " * 500) == 2500
    assert 3 not in model.reader.ids(["gout [SEP] fever"])[0]
    bench.save(name, model, tmp_path / "model", changes)
    (tmp_path / "bert").rename(tmp_path / "gone")
    np.testing.assert_allclose(
        Coder.load(tmp_path / "model").model.predict(bench.texts).matrix, model.predict(bench.texts).matrix, atol=1e-6
    )


def test_an_encoder_that_cannot_be_had_is_named(bench):
    with pytest.raises(IcdlabError, match="encoder nobody/nothing could not be loaded"):
        bench.fit("plm-icd", {"encoder": {"name": "nobody/nothing"}})


def test_dropout_keeps_the_mean_and_drops_its_share():
    dropped = drop(torch.ones(1001, 997), 0.3)
    assert (dropped == 0).float().mean() == pytest.approx(0.3, abs=0.003)
    assert dropped.mean() == pytest.approx(1, abs=0.005)


def test_loading_a_model_runs_no_code_from_it(bench, fitted, tmp_path):
    folder = bench.save("kept", fitted("kept"), tmp_path / "model")
    (folder / "trap.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    manifest = json.loads((folder / "model.json").read_text())
    asks = {"_attn_implementation": "somebody/kernel", "name_or_path": str(folder)}
    manifest["settings"]["encoder"]["config"] |= asks
    (folder / "model.json").write_text(json.dumps(manifest))
    assert Coder.load(folder).model.network.encoder.backbone.config._attn_implementation == "eager"
    manifest["model"] = "trap.Trap"
    (folder / "model.json").write_text(json.dumps(manifest))
    with pytest.raises(IcdlabError, match="there is no model"):
        Coder.load(folder)
    assert not (tmp_path / "ran").exists()


def test_an_encoder_without_its_tokenizer_or_its_weights_is_refused(bench, tmp_path):
    from safetensors.torch import load_file, save_file

    for name in ("no-tokenizer", "other-names"):
        save_tiny_encoder(tmp_path / name)
    for file in (tmp_path / "no-tokenizer").glob("tokenizer*"):
        file.unlink()
    weights = tmp_path / "other-names/model.safetensors"
    save_file({f"module.body.{key}": value.clone() for key, value in load_file(weights).items()}, weights)
    for name, message in {"no-tokenizer": "no tokenizer files", "other-names": "would stay random"}.items():
        with pytest.raises(IcdlabError, match=message):
            bench.untrained("plm-icd", {"encoder": {"name": str(tmp_path / name)}})


def test_an_encoder_from_the_hub_is_recorded_with_its_commit(bench, tmp_path, monkeypatch):
    commit, repository = "0123456789" * 4, tmp_path / "models--lab--tiny"
    save_tiny_encoder(repository / "snapshots" / commit)
    (repository / "refs").mkdir()
    (repository / "refs/main").write_text(commit)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    network, _ = bench.untrained("plm-icd", {"encoder": {"name": "lab/tiny"}})
    assert network.encoder.reader.encoder.revision == commit
