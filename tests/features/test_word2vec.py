import numpy as np
import pytest
import torch

from icdlab.features.spec import FeatureInputs
from icdlab.features.word2vec import BLOCK, OWN, _blocks, word2vec
from icdlab.features.words import PAD, UNKNOWN, WordSpec

TOPICS, WORDS_PER_TOPIC = 20, 30
WORDS = 2 + TOPICS * WORDS_PER_TOPIC


def topical_notes(count):
    """Each note has words of one topic, and some unknown ones."""
    random = np.random.default_rng(0)
    notes = 2 + WORDS_PER_TOPIC * random.integers(TOPICS, size=(count, 1)) + random.integers(30, size=(count, 40))
    return list(np.where(random.random(notes.shape) < 0.1, UNKNOWN, notes).astype(np.int32))


@pytest.mark.parametrize("skip_gram", [True, False])
def test_a_words_nearest_neighbour_is_of_its_topic(skip_gram):
    vectors = word2vec(topical_notes(600), WORDS, UNKNOWN, 24, skip_gram, epochs=10)[2:]
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    nearest = (vectors @ vectors.T - 2 * np.eye(len(vectors))).argmax(axis=1)
    assert np.mean(nearest // WORDS_PER_TOPIC == np.arange(len(vectors)) // WORDS_PER_TOPIC) > 0.99


def test_the_vectors_do_not_depend_on_threads_or_on_torchs_seed():
    def vectors(threads):
        torch.set_num_threads(threads)
        torch.manual_seed(threads)
        return word2vec(topical_notes(300), WORDS, UNKNOWN, 100, True, epochs=2)

    assert np.array_equal(vectors(2), vectors(1))


@pytest.mark.parametrize("skip_gram", [True, False])
@pytest.mark.parametrize("notes", [[[2]], [[], [2, 1], []], [[2, 3] * 150_000], [[2] * 9000 + list(range(3, 60))] * 30])
def test_few_words_and_odd_notes_give_bounded_vectors(notes, skip_gram):
    vectors = word2vec([np.array(note, np.int32) for note in notes], 60, UNKNOWN, 8, skip_gram, epochs=3)
    assert 0 < np.linalg.norm(vectors, axis=1).min() <= np.linalg.norm(vectors, axis=1).max() < 10


def test_each_word_is_in_one_block_and_its_window_in_its_own_note():
    notes, shares = np.split(np.arange(1, 101), [3, 4, 60]), np.ones(101)
    blocks = _blocks(notes, shares, shares / 101, np.random.default_rng(0))
    assert sorted(blocks.words[:, OWN].flatten().tolist()) == [0] * (-100 % BLOCK) + list(range(1, 101))
    block, word, neighbour = blocks.in_window.nonzero().T
    pairs = set(zip(blocks.words[:, OWN][block, word].tolist(), blocks.words[block, neighbour].tolist(), strict=True))
    within = {(first, second) for note in notes for first in note for second in note}
    assert {(a, b) for a, b in within if abs(a - b) == 1} < pairs < {(a, b) for a, b in within if 0 < abs(a - b) <= 5}


def test_the_feature_has_unit_vectors_and_writes_nothing_else_anywhere(bench, tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    WordSpec(size=8).build(FeatureInputs(bench.corpus), {}, tmp_path)
    lengths = np.linalg.norm(np.load(tmp_path / "vectors.npy"), axis=1)
    assert lengths[PAD] == 0 and lengths[UNKNOWN:] == pytest.approx(1, abs=1e-5)
    assert {path.name for path in tmp_path.iterdir()} == {"words.json", "tokens.bin", "bounds.npy", "vectors.npy"}
