"""The linear floor: TF-IDF of words and word pairs, and a logistic regression per code.

Each code takes the terms most associated with it, scaled by the size of their log-odds ratio (Wang and
Manning 2012), so that telling terms are penalised less.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import pairwise
from pathlib import Path
from typing import ClassVar

import numpy as np
from pydantic import Field
from safetensors.numpy import load_file, save_file
from scipy.sparse import csr_array
from scipy.special import expit, logit

from icdlab.evaluation.scores import Scores, best_of
from icdlab.features.words import WORD, common_terms, words_of
from icdlab.files.atomic import read_json, write_json
from icdlab.models.base import Attribution, Model, Recipe, TrainingData
from icdlab.training.session import Session

MAX_WEIGHTS = 250_000_000  # terms x codes: a gigabyte
# A code's regression grows with its positives, and not with the corpus.
MIN_NEGATIVES, NEGATIVES_PER_POSITIVE = 200, 10
MIN_TERMS, TERMS_PER_POSITIVE = 500, 100
CODES_AT_ONCE = 64


def terms_of(text: str) -> list[str]:
    words = words_of(text)
    return words + list(map(" ".join, pairwise(words)))


def sample_notes(gold: np.ndarray, likeness: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Rows and their weights: all positives, the negatives most like them, and a draw that stands for the rest."""
    half = max(MIN_NEGATIVES, NEGATIVES_PER_POSITIVE * int(gold.sum())) // 2
    certain, rest = np.split(np.lexsort((-likeness, ~gold)), [gold.sum() + half])
    drawn = np.random.default_rng(0).permutation(rest)[:half]
    weights = np.repeat([1, len(rest) / max(1, len(drawn))], [len(certain), len(drawn)])
    return np.concatenate([certain, drawn]), weights


class Tfidf(Recipe):
    seeded: ClassVar[bool] = False

    min_patients: int = Field(3, ge=1)
    max_terms: int = Field(200_000, ge=1)
    inverse_penalty: float = Field(100.0, gt=0)  # scikit-learn's C

    def fit(self, data: TrainingData, session: Session) -> "TfidfModel":
        corpus, train = data.corpus, data.corpus.rows("train")
        counts = common_terms(corpus, terms_of, self.min_patients)
        terms = sorted(counts, key=lambda term: (-counts[term], term))
        terms = terms[: min(self.max_terms, MAX_WEIGHTS // len(corpus.labels))]
        patients = len(set(corpus.patients[train]))
        arrays = {
            "idf": np.array([np.log((1 + patients) / (1 + counts[term])) + 1 for term in terms], np.float32),
            "weights": np.zeros((len(terms), len(corpus.labels)), np.float32),
            "bias": np.zeros(len(corpus.labels), np.float32),
        }
        model = TfidfModel(corpus.labels, terms, arrays)
        vectors, holders = model.vectors(corpus.texts(train)), corpus.targets[train].T.tocsr()
        present = csr_array((np.ones_like(vectors.data), vectors.indices, vectors.indptr), vectors.shape)
        occurs = present.sum(axis=0)
        for start in range(0, len(corpus.labels), CODES_AT_ONCE):
            block = holders[start : start + CODES_AT_ONCE]
            golds, with_code = block.toarray(), (block @ present).toarray()
            shares = (golds.sum(axis=1, keepdims=True) + 0.5) / (len(train) + 1)
            odds = (with_code + 2 * shares) / (occurs - with_code + 2 - 2 * shares)
            ratios = (np.log(odds) - logit(shares)).astype(np.float32)
            expected, likeness = occurs * shares, (vectors @ ratios.T).T
            surprise = np.abs(with_code - expected) / np.sqrt(expected + 1)
            for row, gold in enumerate(golds):
                if gold.all() or not gold.any():
                    arrays["bias"][start + row] = logit(shares[row, 0])
                    continue
                kept = np.sort(best_of(surprise[row], MIN_TERMS + TERMS_PER_POSITIVE * int(gold.sum())))
                rows, weights = sample_notes(gold, likeness[row])
                fitted = self._regress(vectors[rows][:, kept], np.abs(ratios[row, kept]), gold[rows], weights)
                arrays["weights"][kept, start + row], arrays["bias"][start + row] = fitted
        return model

    def _regress(
        self, vectors: csr_array, scale: np.ndarray, gold: np.ndarray, weights: np.ndarray
    ) -> tuple[np.ndarray, float]:
        from sklearn.linear_model import LogisticRegression

        vectors.data = vectors.data.astype(float) * scale[vectors.indices]
        # The tolerance is liblinear's own for this solver.
        fitted = LogisticRegression(
            C=self.inverse_penalty, solver="liblinear", dual=True, tol=0.1, max_iter=1000, random_state=0
        )
        fitted.fit(vectors, gold, weights)
        return fitted.coef_[0] * scale, float(fitted.intercept_[0])

    def load(self, folder: Path) -> "TfidfModel":
        return TfidfModel(**read_json(folder / "terms.json"), arrays=load_file(folder / "weights.safetensors"))


class TfidfModel(Model):
    methods = ("weights",)

    def __init__(self, labels: list[str], terms: list[str], arrays: dict[str, np.ndarray]) -> None:
        self.labels, self.terms, self.arrays = labels, terms, arrays
        self._columns = {term: column for column, term in enumerate(terms)}

    def vectors(self, texts: Iterable[str]) -> csr_array:
        """Unit-length rows of (1 + log count) x idf."""
        indices, values = [np.empty(0, np.int32)], [np.empty(0, np.float32)]
        for text in texts:
            counts = Counter(map(self._columns.get, terms_of(text)))
            del counts[None]
            indices.append(np.array(list(counts), np.int32))
            row = (1 + np.log(np.array(list(counts.values()), np.float32))) * self.arrays["idf"][indices[-1]]
            values.append(row / max(np.linalg.norm(row), 1e-9))
        bounds = np.cumsum(list(map(len, indices)), dtype=np.int32)
        return csr_array((np.concatenate(values), np.concatenate(indices), bounds), (len(bounds) - 1, len(self.terms)))

    def predict(self, texts: Sequence[str]) -> Scores:
        return Scores(self.labels, expit(self.vectors(texts) @ self.arrays["weights"] + self.arrays["bias"]))

    def attribute(self, text: str, codes: Sequence[str], method: str) -> list[Attribution]:
        """A term's part of the logit is shared among its occurrences, and a pair's between its words."""
        spans = np.array([match.span() for match in WORD.finditer(text)], int).reshape(-1, 2)
        columns = np.array([self._columns.get(term, -1) for term in terms_of(text)], int)
        _, which, occurrences = np.unique(columns, return_inverse=True, return_counts=True)
        shares = self.vectors([text]).toarray()[0, columns] * (columns >= 0) / occurrences[which]
        attributions = []
        for code in codes:
            words, pairs = np.split(shares * self.arrays["weights"][columns, self.labels.index(code)], [len(spans)])
            words[:-1] += pairs / 2
            words[1:] += pairs / 2
            attributions.append(Attribution(spans, words))
        return attributions

    def save(self, folder: Path) -> None:
        write_json(folder / "terms.json", {"labels": self.labels, "terms": self.terms}, indent=None)
        save_file(self.arrays, folder / "weights.safetensors")
