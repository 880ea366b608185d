"""Latent Dirichlet allocation: MCDA's "medical concepts"."""

from collections.abc import Iterable

import numpy as np


def fit_topics(documents: Iterable[np.ndarray], words: int, topics: int, iterations: int) -> np.ndarray:
    """Topics x words, each row summing to 1, by Gibbs sampling over documents of word numbers."""
    import tomotopy

    model = tomotopy.LDAModel(k=topics, alpha=1 / topics, eta=1 / topics, seed=0)
    model.optim_interval = 0  # the prior stays 1/K, which inference on a new note assumes
    for document in documents:
        if len(document):
            model.add_doc(list(map(str, document.tolist())))
    model.train(iterations, workers=1)  # more workers would give other topics on every run
    matrix = np.zeros((topics, words), np.float32)
    matrix[:, list(map(int, model.used_vocabs))] = [model.get_topic_word_dist(k) for k in range(topics)]
    return matrix
