"""The linear floor: TF-IDF of words and word pairs, and a logistic regression per code.

Each code takes the terms most associated with it, scaled by the size of their log-odds ratio (Wang and
Manning 2012), so that telling terms are penalised less.
"""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import ClassVar

import numpy as np
from pydantic import Field
from safetensors.numpy import load_file, save_file
from scipy.sparse import csr_array
from scipy.special import expit, logit

from icdlab.data.corpus import Corpus
from icdlab.evaluation.scores import Scores, best_of
from icdlab.features.words import PAD, UNKNOWN, WORD, WordReader, common_terms, words_of
from icdlab.files.atomic import read_json, write_json
from icdlab.models.base import Attribution, Model, Recipe, TrainingData
from icdlab.models.parts.regression import logistic_regression
from icdlab.training.session import Session

MAX_WEIGHTS = 250_000_000  # terms x codes: a gigabyte
# A code's regression grows with its positives up to a bound, and not with the corpus.
MIN_NEGATIVES, NEGATIVES_PER_POSITIVE, MAX_NEGATIVES = 200, 10, 20_000
MIN_TERMS, TERMS_PER_POSITIVE, MAX_CODE_TERMS = 500, 100, 20_000
CODES_AT_ONCE = 64
LOW_BITS = 2**32 - 1


def term_keys(ids: np.ndarray) -> np.ndarray:
    """A note's words and then its pairs of neighbours, each as one number. A word is a pair whose first is PAD."""
    wide = ids.astype(np.int64)
    return np.concatenate([wide, wide[:-1] << 32 | wide[1:]])


def common_keys(notes: Sequence[np.ndarray], patients: np.ndarray, least: int) -> tuple[np.ndarray, np.ndarray]:
    """The terms of known words that at least `least` patients share, and how many do."""
    order = np.argsort(patients, kind="stable")
    held = []
    for own in np.split(order, np.flatnonzero(np.diff(patients[order])) + 1):
        keys = np.sort(np.concatenate([term_keys(notes[note]) for note in own]))
        held.append(keys[(np.diff(keys, prepend=-1) > 0) & (keys >> 32 != UNKNOWN) & (keys & LOW_BITS != UNKNOWN)])
    keys = np.concatenate(held)
    del held
    keys.sort()
    # In sorted order, a key that comes `least` times is its own neighbour at that distance.
    common = keys[least - 1 :][keys[least - 1 :] == keys[: len(keys) - least + 1]]
    common = common[np.diff(common, prepend=-1) > 0]
    return common, np.searchsorted(keys, common, "right") - np.searchsorted(keys, common)


def sample_notes(gold: np.ndarray, likeness: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Rows and their weights: all positives, the negatives most like them, and a draw that stands for the rest."""
    half = int(np.clip(NEGATIVES_PER_POSITIVE * gold.sum(), MIN_NEGATIVES, MAX_NEGATIVES)) // 2
    certain, rest = np.split(np.lexsort((-likeness, ~gold)), [gold.sum() + half])
    drawn = np.random.default_rng(0).permutation(rest)[:half]
    weights = np.repeat([1, len(rest) / max(1, len(drawn))], [len(certain), len(drawn)])
    return np.concatenate([certain, drawn]), weights


class Tfidf(Recipe):
    seeded: ClassVar[bool] = False

    min_patients: int = Field(3, ge=1)
    max_terms: int = Field(200_000, ge=1)
    inverse_penalty: float = Field(100.0, gt=0)  # 1 over the L2 penalty of each code's regression

    def fit(self, data: TrainingData, session: Session) -> TfidfModel:
        corpus, train = data.corpus, data.corpus.rows("train")
        reader = WordReader(list(common_terms(corpus, words_of, self.min_patients, session.cores)))
        notes = list(reader.ids_of_all(corpus.texts(train), session.cores))
        counts = self._commonest(notes, reader, corpus)
        terms, patients = list(counts), len(set(corpus.patients[train]))
        arrays = {
            "idf": np.array([np.log((1 + patients) / (1 + counts[term])) + 1 for term in terms], np.float32),
            "weights": np.zeros((len(terms), len(corpus.labels)), np.float32),
            "bias": np.zeros(len(corpus.labels), np.float32),
        }
        model = TfidfModel(corpus.labels, terms, arrays)
        renumbered = np.concatenate([[PAD, UNKNOWN], model.reader.ids_of_words(reader.words)])
        vectors, holders = model.vectors_of(renumbered[ids] for ids in notes), corpus.targets[train].T.tocsr()
        del notes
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
                wanted = min(MAX_CODE_TERMS, MIN_TERMS + TERMS_PER_POSITIVE * int(gold.sum()))
                kept = np.sort(best_of(surprise[row], wanted))
                rows, weights = sample_notes(gold, likeness[row])
                fitted = self._regress(vectors[rows][:, kept], np.abs(ratios[row, kept]), gold[rows], weights)
                arrays["weights"][kept, start + row], arrays["bias"][start + row] = fitted
        return model

    def _commonest(self, notes: Sequence[np.ndarray], reader: WordReader, corpus: Corpus) -> dict[str, int]:
        """Terms with their numbers of patients, commonest first and ties in alphabetical order."""
        keys, counts = common_keys(notes, corpus.patients[corpus.rows("train")], corpus.min_patients(self.min_patients))
        wanted, words = min(self.max_terms, MAX_WEIGHTS // len(corpus.labels), len(keys)), ["", "", *reader.words]
        enough = counts >= np.partition(counts, -wanted)[-wanted]
        terms = (f"{words[key >> 32]} {words[key & LOW_BITS]}".lstrip() for key in keys[enough].tolist())
        ranked = sorted(zip(terms, counts[enough].tolist(), strict=True), key=lambda item: (-item[1], item[0]))
        return dict(ranked[:wanted])

    def _regress(
        self, vectors: csr_array, scale: np.ndarray, gold: np.ndarray, weights: np.ndarray
    ) -> tuple[np.ndarray, float]:
        vectors.data = vectors.data.astype(float) * scale[vectors.indices]
        coefficients, intercept = logistic_regression(vectors, gold, 1 / self.inverse_penalty, weights)
        return coefficients * scale, intercept

    def load(self, folder: Path) -> TfidfModel:
        return TfidfModel(**read_json(folder / "terms.json"), arrays=load_file(folder / "weights.safetensors"))


class TfidfModel(Model):
    methods = ("weights",)

    def __init__(self, labels: list[str], terms: list[str], arrays: dict[str, np.ndarray]) -> None:
        self.labels, self.terms, self.arrays = labels, terms, arrays
        self.reader = WordReader(sorted({word for term in terms for word in term.split()}))
        ids = self.reader.ids_of_words(" ".join(terms).split())
        is_pair = np.array([" " in term for term in terms], bool)
        last = np.cumsum(1 + is_pair) - 1
        keys = np.where(is_pair, ids[last - 1], PAD).astype(np.int64) << 32 | ids[last]
        self._order = np.argsort(keys)
        self._keys = keys[self._order]

    def columns(self, ids: np.ndarray) -> np.ndarray:
        """Of each of a note's `term_keys`, and -1 for a term that the model lacks."""
        keys = term_keys(ids)
        places = np.searchsorted(self._keys, keys).clip(max=len(self._keys) - 1)
        return np.where(self._keys[places] == keys, self._order[places], -1)

    def vectors(self, texts: Sequence[str]) -> csr_array:
        return self.vectors_of(self.reader.ids(texts))

    def vectors_of(self, notes: Iterable[np.ndarray]) -> csr_array:
        """Unit-length rows of (1 + log count) x idf."""
        indices, values = [np.empty(0, np.int32)], [np.empty(0, np.float32)]
        for ids in notes:
            columns = self.columns(ids)
            own, counts = np.unique(columns[columns >= 0].astype(np.int32), return_counts=True)
            row = (1 + np.log(counts, dtype=np.float32)) * self.arrays["idf"][own]
            indices.append(own)
            values.append(row / max(np.linalg.norm(row), 1e-9))
        bounds = np.cumsum(list(map(len, indices)), dtype=np.int32)
        return csr_array((np.concatenate(values), np.concatenate(indices), bounds), (len(bounds) - 1, len(self.terms)))

    def predict(self, texts: Sequence[str]) -> Scores:
        return Scores(self.labels, expit(self.vectors(texts) @ self.arrays["weights"] + self.arrays["bias"]))

    def attribute(self, text: str, codes: Sequence[str], method: str) -> list[Attribution]:
        """A term's part of the logit is shared among its occurrences, and a pair's between its words."""
        spans = np.array([match.span() for match in WORD.finditer(text)], int).reshape(-1, 2)
        columns = self.columns(self.reader.ids([text])[0])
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
