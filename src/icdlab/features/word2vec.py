"""word2vec with negative sampling (Mikolov et al. 2013), as skip-gram or CBOW, with the usual defaults.

It departs in two ways, which turn the work into matrix products. The words of a block share their negative samples,
and a step takes many blocks at once. A block has B words, and S with the margins that their windows reach into.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from threadpoolctl import threadpool_limits
from torch import Tensor
from torch.nn import functional as F

WINDOW = 5  # each word's own is drawn from 1 to this
NEGATIVES = 5  # for each prediction
SUBSAMPLING = 1e-3  # words with more than about this share of the text are thinned out
FIRST_RATE, LAST_RATE = 0.025, 0.0001
BLOCK, SHARED_NEGATIVES = 22, 16
# A step adds up the updates of all of a word's occurrences, so it holds the commonest only about REPEATS times.
MAX_BLOCKS, REPEATS, MAX_MOVE = 64, 16, 1.0
WORDS_AT_ONCE = 100_000  # whose blocks are shuffled together
OWN = slice(WINDOW, WINDOW + BLOCK)  # of S
DISTANCES = np.abs(np.arange(BLOCK + 2 * WINDOW) - np.arange(WINDOW, WINDOW + BLOCK)[:, None]).astype(np.int8)


class Blocks(NamedTuple):
    words: Tensor  # blocks x S
    in_window: Tensor  # blocks x B x S
    negatives: Tensor  # blocks x SHARED_NEGATIVES


def word2vec(
    notes: Sequence[np.ndarray], words: int, ignored: int, size: int, skip_gram: bool, epochs: int
) -> np.ndarray:
    """Words x size, from notes of ids below `words`. The same notes give the same vectors."""
    counts = np.zeros(words)
    for pool in _pools(notes):
        counts += np.bincount(np.concatenate(pool), minlength=words)
    total, counts[ignored] = counts.sum(), 0
    rarity = SUBSAMPLING * counts.sum() / counts.clip(1)
    kept_share, noise = np.minimum(1, rarity**0.5 + rarity) * (counts > 0), counts**0.75 / (counts**0.75).sum()
    commonest = (counts * kept_share).max() / (counts * kept_share).sum()
    at_once, random = int(np.clip(REPEATS / commonest / BLOCK, 1, MAX_BLOCKS)), np.random.default_rng(0)
    inputs = torch.from_numpy(random.uniform(-1 / size, 1 / size, (words, size)).astype(np.float32))
    outputs, read = torch.zeros_like(inputs), 0
    shuffled = (notes[index] for _ in range(epochs) for index in random.permutation(len(notes)).tolist())
    with threadpool_limits(1), torch.inference_mode():  # sums over threads would depend on how many there are
        for pool in _pools(shuffled):
            steps = list(zip(*(part.split(at_once) for part in _blocks(pool, kept_share, noise, random)), strict=True))
            before, read = read, read + sum(map(len, pool))
            progress = np.linspace(before, read, len(steps), endpoint=False) / (epochs * total)
            rates = FIRST_RATE + (LAST_RATE - FIRST_RATE) * progress
            for step, rate in zip(steps, rates.tolist(), strict=True):
                _step(inputs, outputs, Blocks(*step), rate, skip_gram)
    return inputs.numpy()


def _pools(notes: Iterable[np.ndarray]) -> Iterator[list[np.ndarray]]:
    pool, words = [], 0
    for note in notes:
        pool.append(note)
        if (words := words + len(note)) >= WORDS_AT_ONCE:
            yield pool
            pool, words = [], 0
    if words:
        yield pool


def _blocks(notes: list[np.ndarray], kept_share: np.ndarray, noise: np.ndarray, random: np.random.Generator) -> Blocks:
    """The notes end to end, thinned out and cut up, in a random order. No window reaches into another note."""
    words, note_of_word = np.concatenate(notes), np.repeat(np.arange(len(notes), dtype=np.int32), list(map(len, notes)))
    kept = random.random(len(words)) < kept_share[words]
    count = -(-int(kept.sum()) // BLOCK)
    places = random.permutation(count)[:, None] * BLOCK + np.arange(BLOCK + 2 * WINDOW)
    words, note_of_word = (np.pad(own[kept], (WINDOW, WINDOW + BLOCK))[places] for own in (words, note_of_word + 1))
    windows = random.integers(1, WINDOW + 1, (count, BLOCK), np.int8) * (note_of_word[:, OWN] > 0)  # 0 is padding
    in_window = (windows[..., None] >= DISTANCES) & (DISTANCES > 0)
    in_window &= note_of_word[:, OWN, None] == note_of_word[:, None]
    negatives = random.choice(len(noise), (count, SHARED_NEGATIVES), p=noise)
    return Blocks(*map(torch.from_numpy, (words.astype(np.int64), in_window, negatives)))


def _step(inputs: Tensor, outputs: Tensor, blocks: Blocks, rate: float, skip_gram: bool) -> None:
    """In skip-gram a word predicts each word of its window. In CBOW the window's mean predicts the word."""
    in_window, own = blocks.in_window.view(torch.uint8).float(), blocks.words[:, OWN]
    sources, predicted = (own, blocks.words) if skip_gram else (blocks.words, own)
    hidden, is_right = F.embedding(sources, inputs), in_window
    if not skip_gram:
        sizes = in_window.sum(dim=2, keepdim=True)
        hidden, is_right = in_window / sizes.clamp_min(1) @ hidden, torch.eye(BLOCK) * (sizes > 0)
    targets = torch.cat([predicted, blocks.negatives], dim=1)
    vectors = F.embedding(targets, outputs)
    errors = (hidden @ vectors.mT).sigmoid_()
    of_right, of_negatives = errors.split([predicted.shape[1], SHARED_NEGATIVES], dim=2)
    of_right.sub_(1).mul_(is_right)
    of_negatives.mul_(is_right.sum(dim=2, keepdim=True) * (NEGATIVES / SHARED_NEGATIVES))
    errors *= -rate
    changes = errors @ vectors if skip_gram else in_window.mT @ (errors @ vectors)
    _add(inputs, sources.flatten(), changes.flatten(0, 1))
    _add(outputs, targets.flatten(), (errors.mT @ hidden).flatten(0, 1))


def _add(vectors: Tensor, words: Tensor, changes: Tensor) -> None:
    """No word moves further than MAX_MOVE, or a repetitive text would diverge."""
    moves = words.bincount(changes.norm(dim=1))
    vectors.index_add_(0, words, changes.div_((moves[words, None] / MAX_MOVE).clamp_min_(1)))
