"""Words, as Mullenbach et al. cut them, with word2vec vectors from the training notes."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import batched, chain, repeat
from pathlib import Path
from typing import ClassVar

import numpy as np
from pydantic import Field

from icdlab.data.corpus import Corpus
from icdlab.errors import IcdlabError
from icdlab.features.spec import FeatureInputs, FeatureSpec
from icdlab.features.tokens import Tokens
from icdlab.files.atomic import read_json, write_json
from icdlab.parallel import spread

WORD = re.compile(r"(?<![^\W_])\d*[^\W\d_][^\W_]*")  # letters and digits, at least one of them a letter
PAD, UNKNOWN = 0, 1


def words_of(text: str) -> list[str]:
    return " ".join(WORD.findall(text)).lower().split()


def common_terms(
    corpus: Corpus, terms_of: Callable[[str], Iterable[str]], min_patients: int, cores: int = 1
) -> Counter[str]:
    """The terms of the training notes that enough patients share, with the number of those patients."""
    counts: Counter[str] = Counter()
    for part in spread(partial(_count_patients, terms_of), batched(_training_notes_by_patient(corpus), 256), cores):
        counts.update(part)
    least = corpus.min_patients(min_patients)
    common = Counter({term: count for term, count in counts.items() if count >= least and corpus.may_store(term)})
    if not common:
        raise IcdlabError(f"no word occurs in the training notes of {least} patients; more notes are needed")
    return common


def _training_notes_by_patient(corpus: Corpus) -> Iterator[list[str]]:
    rows = corpus.rows("train")
    totals, pending = Counter(corpus.patients[rows].tolist()), dict[int, list[str]]()
    for patient, text in zip(corpus.patients[rows].tolist(), corpus.texts(rows), strict=True):
        pending.setdefault(patient, []).append(text)
        if len(pending[patient]) == totals[patient]:
            yield pending.pop(patient)


def _count_patients(terms_of: Callable[[str], Iterable[str]], patients: list[list[str]]) -> Counter[str]:
    return Counter(chain.from_iterable(set().union(*map(terms_of, texts)) for texts in patients))


class WordReader:
    mask_id = UNKNOWN

    def __init__(self, words: Sequence[str]) -> None:
        self.words = list(words)  # a word's id is its place here plus 2
        self._ids = {word: index for index, word in enumerate(words, UNKNOWN + 1)}

    @property
    def size(self) -> int:
        return len(self.words) + 2

    def ids(self, texts: Sequence[str]) -> list[np.ndarray]:
        return [self.ids_of_words(words_of(text)) for text in texts]

    def ids_of_words(self, words: Iterable[str]) -> np.ndarray:
        return np.fromiter(map(self._ids.get, words, repeat(UNKNOWN)), np.int32)

    def ids_of_all(self, texts: Iterable[str], cores: int) -> Iterator[np.ndarray]:
        return chain.from_iterable(spread(self.ids, batched(texts, 256), cores))

    def offsets(self, text: str) -> np.ndarray:
        return np.array([match.span() for match in WORD.finditer(text)], int).reshape(-1, 2)

    def save(self, folder: Path) -> None:
        write_json(folder / "words.json", self.words, indent=None)

    @classmethod
    def load(cls, folder: Path) -> WordReader:
        return cls(read_json(folder / "words.json"))


class WordSpec(FeatureSpec):
    version: ClassVar[int] = 2

    min_patients: int = Field(3, ge=1)
    size: int = Field(100, ge=1)
    skip_gram: bool = True
    epochs: int = Field(5, ge=1)

    def build(self, inputs: FeatureInputs, needed: Mapping[str, Path], out: Path) -> None:
        from icdlab.features.word2vec import word2vec  # only this needs torch

        corpus = inputs.corpus
        reader = WordReader(sorted(common_terms(corpus, words_of, self.min_patients, inputs.cores)))
        reader.save(out)
        Tokens.write(reader.ids_of_all(corpus.texts(), inputs.cores), out)
        tokens = Tokens(out)
        notes = [tokens[row] for row in corpus.rows("train")]
        vectors = word2vec(notes, reader.size, UNKNOWN, self.size, self.skip_gram, self.epochs)
        vectors[UNKNOWN] = np.random.default_rng(0).normal(size=self.size)
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
        vectors[PAD] = 0
        np.save(out / "vectors.npy", vectors)
