"""Each head and loss against a slow transcription of its paper's equations, one note and one code at a time."""

import math

import numpy as np
import pytest
import torch
from torch import nn
from torch.nn import functional as F

from icdlab.errors import IcdlabError
from icdlab.knowledge.systems import ICD10
from icdlab.models.mcda import infer_mixtures
from icdlab.training.losses import focal
from icdlab.training.network import Output


@pytest.fixture(autouse=True)
def no_gradients():
    with torch.no_grad():
        yield


@pytest.fixture(autouse=True)
def on_the_cpu(monkeypatch):
    """Where the references are worked out. The contract suite covers other devices."""
    monkeypatch.setattr("icdlab.models.neural.best_device", lambda: torch.device("cpu"))


def shaken(network):
    """Biases and norms start at values that would hide a mistake."""
    generator = torch.Generator().manual_seed(0)
    for parameter in network.parameters():
        parameter += 0.1 * torch.randn(parameter.shape, generator=generator)
    for module in network.modules():
        if isinstance(module, nn.Embedding):
            module.weight[0] = 0
    return network


def each_note(network, batch):
    encoded = network.encoder(batch)
    return [states[mask] for states, mask in zip(encoded.states, encoded.mask, strict=True)]


def vectors_of(network, batch, note):
    return network.encoder.embedding(batch.ids[note, : batch.lengths[note]])


def pooled(scores, states):
    weights = torch.exp(scores - scores.max())
    return sum(weight * state for weight, state in zip(weights / weights.sum(), states, strict=True))


def normalised(vector, norm):
    return (vector - vector.mean()) / math.sqrt(vector.var(unbiased=False) + norm.eps) * norm.weight + norm.bias


def cross_entropy(logit, target):
    p = 1 / (1 + math.exp(-logit))
    return -(target * math.log(p) + (1 - target) * math.log(1 - p))


def mean_over_cells(function, logits, targets):
    return np.mean(
        [function(*cell) for cell in zip(logits.flatten().tolist(), targets.flatten().tolist(), strict=True)]
    )


def focal_cell(logit, target):
    p = 1 / (1 + math.exp(-logit))
    return -0.75 * (1 - p) ** 2 * math.log(p) if target else -0.25 * p**2 * math.log(1 - p)


def close(ours, theirs):
    torch.testing.assert_close(ours, torch.as_tensor(theirs, dtype=ours.dtype), atol=2e-4, rtol=1e-4)


def convolved(layer, states, padding):
    return F.conv1d(F.pad(states.T, padding), layer.weight, layer.bias, dilation=layer.dilation).T


@pytest.mark.parametrize("name", ["caml", "multirescnn", "dcan", "laat", "plm-icd"])
def test_label_attention(name, bench):
    network, batch = bench.untrained(name)
    head, logits = shaken(network).head, []
    for states in each_note(network, batch):
        keys = torch.tanh(states @ head.projection) if name in ("laat", "plm-icd") else states
        rows = zip(head.queries, head.read_out.weight, head.read_out.bias, strict=True)
        logits.append([w @ pooled(keys @ u, states) + b for u, w, b in rows])
    close(network(batch).logits, logits)
    smoothing = 0.01 if name == "dcan" else 0
    targets = batch.targets * (1 - smoothing) + smoothing / 6
    close(network.losses(batch, 0)["loss"], mean_over_cells(cross_entropy, torch.tensor(logits), targets))


def test_caml_encoder_drops_the_extra_position_of_an_even_kernel(bench):
    network, batch = bench.untrained("caml")
    layer = shaken(network).encoder.body.convolution
    for note, states in enumerate(each_note(network, batch)):
        close(states, torch.tanh(convolved(layer, vectors_of(network, batch, note), (2, 2)))[:-1])


def test_multirescnn_encoder(bench):
    network, batch = bench.untrained("multirescnn", {"kernels": [3, 5]})

    def block(part, states, reach):
        return part.norm(convolved(part.convolution, states, (reach, reach)))

    for note, states in enumerate(each_note(shaken(network), batch)):
        expected = []
        for branch, reach in zip(network.encoder.body.branches, (1, 2), strict=True):
            x = torch.tanh(convolved(branch.entry, vectors_of(network, batch, note), (reach, reach)))
            main = block(branch.second, torch.tanh(block(branch.first, x, reach)), reach)
            expected.append(torch.tanh(main + block(branch.shortcut, x, 0)))
        close(states, torch.cat(expected, dim=1))


def test_dcan_encoder_is_causal_with_doubling_dilation(bench):
    network, batch = bench.untrained("dcan")
    body = shaken(network).encoder.body
    for note, states in enumerate(each_note(network, batch)):
        x = vectors_of(network, batch, note)
        for level, block in enumerate(body.blocks):
            first, second = block.convolutions
            y = torch.relu(convolved(second, torch.relu(convolved(first, x, (2**level, 0))), (2**level, 0)))
            x = torch.relu(y + (convolved(block.shortcut, x, (0, 0)) if level == 0 else x))
        close(states, torch.relu(body.projection(x)))


def test_two_dense_lstms_equal_a_bidirectional_one(bench):
    network, batch = bench.untrained("laat")
    body, reference = network.encoder.body, nn.LSTM(24, 16, bidirectional=True)
    backward = {f"{key}_reverse": value for key, value in body.back.state_dict().items()}
    reference.load_state_dict(body.ahead.state_dict() | backward)
    for note, states in enumerate(each_note(network, batch)):
        close(states, reference(vectors_of(network, batch, note))[0])


def test_ksi_equals_the_dense_formulation(bench):
    network, batch = bench.untrained("caml+ksi")
    branch, expected = shaken(network).branch, network.head(network.encoder(batch)).logits.clone()
    assert branch.in_article.any()
    for note, ids in enumerate(batch.ids):
        bag = torch.zeros(len(branch.in_article), dtype=torch.bool).index_fill(0, network.shared.number[ids], True)
        for label in range(6):
            e = (bag & branch.in_article[:, label]).float() @ branch.embedding.weight
            expected[note, label] += branch.score(torch.sigmoid(branch.gate(e)) * e)[0]
    close(network(batch).logits, expected)


def test_ksi_leaves_its_backbone_as_the_first_stage_left_it(bench):
    with torch.enable_grad():
        alone, wrapped = (bench.fit(name, {"training": {"epochs": 1}}) for name in ("caml", "caml+ksi"))
    assert len(wrapped.curve) == 2
    for key, value in alone.network.state_dict().items():
        assert torch.equal(value, wrapped.network.state_dict()[key]), key


@pytest.mark.parametrize("off", [None, "label_specific", "note_specific", "note_topics", "label_topics"])
@pytest.mark.parametrize("rescale", [False, True])
def test_mcda_and_its_ablations(off, rescale, bench):
    network, batch = bench.untrained("laat+mcda", {"rescale": rescale} | ({off: False} if off else {}))
    head = network.head
    close(head.label_topics, head.article_topics)
    shaken(network)
    words, counts = network.shared(batch.ids)
    mixtures, logits = infer_mixtures(head.word_topics[words], counts), []
    topics = [topic / topic.norm() if rescale else topic for topic in head.word_topics[1:].T]
    for states, p in zip(each_note(network, batch), mixtures, strict=True):
        m = [torch.tanh(head.projection(states)) @ torch.relu(head.topic_encoder(topic)) for topic in topics]
        logits.append([])
        for label in range(6):
            q = (
                torch.ones(8)
                * (1 if off == "note_topics" else p)
                * (1 if off == "label_topics" else head.article_topics[label])
            )
            weights = {"note_specific": q / q.sum() if rescale else q, "label_specific": head.label_topics[label]}
            r = [pooled(sum(m[k] * w[k] for k in range(8)), states) for name, w in weights.items() if name != off]
            logits[-1].append(head.read_out.weight[label] @ torch.cat(r) + head.read_out.bias[label])
    close(network(batch).logits, logits)


def test_note_specific_attention_leaves_uniform_only_when_rescaled(bench):
    with torch.enable_grad():
        literal, rescaled = (
            bench.fit("caml+mcda", {"rescale": rescale, "training": {"lr": 0.003}}).curve[-1][
                "train_note_attention_entropy"
            ]
            for rescale in (False, True)
        )
    assert rescaled < 0.9 and rescaled < literal


def test_topic_inference_agrees_with_scikit_learn():
    from sklearn.decomposition import LatentDirichletAllocation

    random = np.random.default_rng(0)
    counts = np.array(
        [random.multinomial(200, p) for p in random.dirichlet([0.3] * 3, 60) @ random.dirichlet([0.1] * 40, 3)]
    )
    lda = LatentDirichletAllocation(3, random_state=0).fit(counts)
    topics = torch.tensor(lda.components_ / lda.components_.sum(axis=1, keepdims=True)).float().T
    ours = infer_mixtures(topics.expand(60, -1, -1), torch.tensor(counts).float())
    np.testing.assert_allclose(ours, lda.transform(counts), atol=0.02)


def test_shifamind_equations_1_to_7(bench):
    network, batch = bench.untrained("shifamind")
    n, logits, concepts, cosines = shaken(network), [], [], []
    (w_q, w_k, w_v), (b_q, b_k, b_v) = n.grounding.in_proj_weight.chunk(3), n.grounding.in_proj_bias.chunk(3)
    for states in each_note(network, batch):
        keys, values, z = states @ w_k.T + b_k, states @ w_v.T + b_v, []
        for query in n.queries @ w_q.T + b_q:
            heads = [pooled(keys[:, h] @ query[h] / math.sqrt(16), values[:, h]) for h in (slice(16), slice(16, 32))]
            z.append(n.grounding.out_proj(torch.cat(heads)))
        p_t, p_c = states[0], sum(z) / len(z)
        g = torch.sigmoid(n.gate_out(torch.relu(n.gate_in(torch.cat([p_t, p_c])))))
        logits.append(n.diagnosis_head(normalised(g * p_c, n.norm)))
        concepts.append(n.concept_head(p_t))
        cosines.append(p_c @ p_t / p_c.norm() / p_t.norm())
    close(network(batch).logits, torch.stack(logits))
    diagnosis = mean_over_cells(focal_cell, torch.stack(logits), batch.targets)
    concept = mean_over_cells(cross_entropy, torch.stack(concepts), batch.concepts)
    close(network.losses(batch, 0)["loss"], 2.0 * diagnosis + 0.5 * (1 - np.mean(cosines)) + 0.3 * concept)


def test_shifamind_has_no_bypass(bench):
    network, batch = bench.untrained("shifamind")
    summaries = 10 * torch.randn(5, 32)
    logits = shaken(network).diagnose(summaries, torch.zeros(5, 32))
    close(logits, logits[:1].expand(5, -1))
    before = network(batch).logits
    network.concept_head.weight.normal_()
    close(network(batch).logits, before)


def test_shifamind_variants(bench):
    network, batch = bench.untrained("shifamind", {"cross_attention": False, "alignment_weight": 0})
    summary, losses = network.encoder(batch).summary, network.losses(batch, 0)
    close(network(batch).logits, network.diagnose(summary, summary))
    close(losses["loss"], 2 * losses["diagnosis_loss"] + 0.3 * losses["concept_loss"])
    named, _ = bench.untrained("shifamind", {"named_queries": True})
    close(named.queries, named.encoder.describe(bench.data(named.recipe).concepts.names))


def test_vanilla_cbm(bench):
    network, batch = bench.untrained("vanilla-cbm")
    concept, diagnosis = shaken(network).concept_head, network.diagnosis_head
    expected = [
        diagnosis.weight @ torch.sigmoid(concept.weight @ h[0] + concept.bias) + diagnosis.bias
        for h in each_note(network, batch)
    ]
    close(network(batch).logits, torch.stack(expected))


def test_focal_loss_holds_at_extreme_logits():
    assert focal(torch.tensor([[200.0, -200.0]]), torch.tensor([[0.0, 1.0]]), 0.75, 2) == pytest.approx(100)


def test_gki_head_and_its_four_losses(bench):
    network, batch = bench.untrained("gki-icd")
    head = network.head
    close(head.queries, network.encoder.describe(network.blueprint.descriptions))
    close(head.read_out.weight, head.queries)
    logits = [
        [
            w @ normalised(pooled(states @ head.keys @ q, states @ head.values + head.value_bias), head.norm) + b
            for q, w, b in zip(head.queries, head.read_out.weight, head.read_out.bias, strict=True)
        ]
        for states in each_note(shaken(network), batch)
    ]
    close(network(batch).logits, logits)

    n1, g1, n2, g2 = (Output(torch.randn(4, 6), inner={"vectors": torch.randn(4, 6, 5)}) for _ in range(4))
    y = batch.targets
    raw, guide = (np.mean([mean_over_cells(cross_entropy, o.logits, y) for o in pair]) for pair in ((n1, n2), (g1, g2)))
    cosines = [
        F.cosine_similarity(n.inner["vectors"][i, j], g.inner["vectors"][i, j], dim=0)
        for n, g in ((n1, g1), (n2, g2))
        for i, j in y.nonzero()
    ]
    divergences = [
        ((p * (p / q).log()).sum() + (q * (q / p).log()).sum()) / (2 * 6)
        for p, q in zip(n1.logits.softmax(1), n2.logits.softmax(1), strict=True)
    ]
    expected = raw + guide + 0.5 * (1 - np.mean(cosines)) + 10 * np.mean(divergences)
    close(network.weigh([(n1, g1), (n2, g2)], y)["loss"], expected)
    assert network.weigh([(n1, g1)], torch.zeros(4, 6))["loss"].isfinite()


def test_a_guideline_goes_from_chapter_to_name():
    from icdlab.models.gki_icd import guideline_lines

    assert guideline_lines("I10", "Essential (primary) hypertension", ICD10)[1] == (
        "diseases of the circulatory system, hypertensive diseases, high blood pressure. "
    )


def test_kept_reads_each_codes_mask_with_global_attention(bench):
    network, batch = bench.untrained("kept")
    reader = shaken(network).encoder.reader
    cls, mask, sep = map(reader.marker, ("cls", "mask", "sep"))
    titles = reader.ids([bench.corpus.record.titles[code].lower() for code in bench.corpus.labels])
    prompt = [token for title in titles for token in (*title[:2], mask, sep)]
    for note, logits in enumerate(network(batch).logits):
        ids = torch.tensor([[cls, *prompt, *batch.ids[note, : batch.lengths[note]], sep]])
        states = network.encoder.backbone(ids, global_attention_mask=((ids == cls) | (ids == mask)).long())[0]
        close(logits, network.score(states[ids == mask])[:, 0])


def test_kept_refuses_prompts_that_cannot_fit(bench):
    with pytest.raises(IcdlabError, match="cannot fit its prompt: 6 codes take 24 tokens of a context of 24"):
        bench.untrained("kept", {"max_tokens": 24})


@pytest.mark.parametrize(
    ("name", "changes"), [("shifamind", {}), ("shifamind", {"cross_attention": False}), ("vanilla-cbm", {})]
)
def test_closed_form_gradients_agree_with_autograd(name, changes, bench):
    network, batch = bench.untrained(name, changes)
    inner = shaken(network)(batch).inner
    at_head, at_summary = network.gradients(inner["summary"], inner["head_input"])
    for note, (p_t, p_c) in enumerate(zip(inner["summary"], inner["head_input"], strict=True)):
        if name == "vanilla-cbm":
            of_head = torch.func.jacrev(network.diagnosis_head)(p_c)
            of_summary = torch.func.jacrev(lambda p: network.diagnosis_head(network.concept_head(p).sigmoid()))(p_t)
        else:
            of_summary, of_head = torch.func.jacrev(network.diagnose, argnums=(0, 1))(p_t, p_c)
            of_summary = torch.func.jacrev(lambda p: network.diagnose(p, p))(p_t) if changes else of_summary
        close(at_head[note], of_head)
        close(at_summary[note], of_summary)
