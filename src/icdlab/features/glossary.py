"""For each word of the training notes, the words of the codes' titles that a sentence encoder puts nearest to it."""

import re
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from icdlab.features.sentence_encoder import SentenceEncoder, fetch_encoder
from icdlab.features.spec import FeatureInputs, FeatureSpec
from icdlab.features.words import common_terms
from icdlab.files.atomic import read_json, write_json
from icdlab.files.hashing import versions

Glossary = dict[str, dict[str, float]]
GLOSSARY = "glossary.json"
WORD = re.compile(r"[^\W\d_]{3,40}")
NEIGHBOURS, LEAST_COSINE, WORDS_AT_ONCE = 3, 0.75, 1000


class GlossarySpec(FeatureSpec):
    encoder: str

    def also_reads(self, inputs: FeatureInputs) -> Any:
        record, files = inputs.corpus.record, inputs.files
        folder = files.is_known(self.encoder) and files.hash(self.encoder)
        return [record.system, versions(*inputs.corpus.system.libraries), record.all_titles, folder]

    def build(self, inputs: FeatureInputs, needed: Mapping[str, Path], out: Path) -> None:
        corpus, system = inputs.corpus, inputs.corpus.system
        described = [system.describe(code) for code in [*system.diagnosis_codes(), *corpus.labels]]
        names = [*corpus.record.all_titles.values(), *(name for own in described for name in (own.title, *own.terms))]
        titled = sorted({word for name in names for word in _words(name)})
        written = sorted(common_terms(corpus, _words, 1, inputs.cores))
        with TemporaryDirectory(dir=out) as folder:
            fetch_encoder(self.encoder, inputs.files, Path(folder))
            write_json(out / GLOSSARY, _neighbours(written, titled, SentenceEncoder(Path(folder))), indent=None)


def read_glossary(folder: Path) -> Glossary:
    glossary: Glossary = read_json(folder / GLOSSARY)
    return glossary


def _words(text: str) -> list[str]:
    return WORD.findall(text.lower())


def _neighbours(written: list[str], titled: list[str], encoder: SentenceEncoder) -> Glossary:
    glossary: Glossary = {}
    if not titled:
        return glossary
    of_written, of_titled = _centred(encoder.encode(written)), _centred(encoder.encode(titled))
    for start in range(0, len(written), WORDS_AT_ONCE):
        cosines = of_written[start : start + WORDS_AT_ONCE] @ of_titled.T
        for word, own in zip(written[start:], cosines, strict=False):
            near = np.flatnonzero(own >= LEAST_COSINE)
            if len(nearest := near[np.argsort(-own[near], kind="stable")[:NEIGHBOURS]]):
                glossary[word] = {titled[other]: round(float(own[other]), 2) for other in nearest}
    return glossary


def _centred(vectors: np.ndarray) -> np.ndarray:
    """Without what the words of one language have in common."""
    vectors = vectors - vectors.mean(axis=0)
    return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-9))
