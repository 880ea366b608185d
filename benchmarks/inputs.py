"""Synthetic notes as long as MIMIC's, with a vocabulary and a tail of codes to match."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from icdlab.concepts.annotation import ConceptSettings, annotate
from icdlab.concepts.vocabulary import read_vocabulary
from icdlab.data.cohort import CohortSettings, build_cohort
from icdlab.data.corpus import Corpus
from icdlab.data.source_settings import SourceSettings
from icdlab.data.sources.reading import extract_source
from icdlab.data.split_memory import SplitMemory
from icdlab.features.building import build_feature
from icdlab.features.spec import FeatureInputs
from icdlab.models.base import Recipe, TrainingData

COMMON = ["the", "of", "and", "with", "was", "to", "in", "for", "on", "a", "is", "no", "at", "she", "had", "not", "but"]
WORDS_PER_TOKEN = 0.6


def token_lengths(random: np.random.Generator, count: int) -> np.ndarray:
    """Log-normal with a median of 2,500, capped at 6,144. One draw from each quantile, so that few notes suffice."""
    from scipy.stats import norm

    quantiles = random.permutation((np.arange(count) + random.random(count)) / count)
    return np.minimum(2500 * np.exp(0.45 * norm.ppf(quantiles)), 6142).astype(int)


def notes(seed: int, count: int, codes: int = 50, scale: float = WORDS_PER_TOKEN) -> Iterator[tuple[str, list[str]]]:
    """Hard-wrapped texts of Zipf-distributed words. Most of a note's codes leave a two-word name in it."""
    random = np.random.default_rng(seed)
    syllables = [consonant + vowel for consonant in "bdfgklmnprtvz" for vowel in "aiou"]
    invented = ["".join(parts) + "x" for parts in random.choice(syllables, (30_000, 3))]
    words = np.array([*COMMON, *invented[:80], *read_vocabulary(), *invented[80:]], object)
    word_shares, code_shares = (
        np.cumsum(w / w.sum()) for w in (1 / np.arange(3, len(words) + 3), 1 / np.arange(8, codes + 8))
    )
    names = random.choice(words[500:], (codes, 2))
    for length in (token_lengths(random, count) * scale).astype(int):
        own = np.unique(np.searchsorted(code_shares, random.random(min(15, codes // 8))))
        text = words[np.searchsorted(word_shares, random.random(length))]
        named = own[random.random(len(own)) < 0.8]
        text[random.integers(length, size=len(named))] = names[named, 0] + " " + names[named, 1]
        text[random.random(length) < 0.08] += "."
        text[10::11] += "\n"
        yield " ".join(text), [f"C{code}" for code in own]


def make_cohort(
    folder: Path, seed: int, count: int, codes: int = 50, scale: float = WORDS_PER_TOKEN, concepts: bool = True
) -> Corpus:
    texts, code_lists = zip(*notes(seed, count, codes, scale), strict=True)
    table = pa.table(
        {"id": np.arange(count), "text": pa.array(texts, pa.large_string()), "codes": list(map(";".join, code_lists))}
    )
    pq.write_table(table, folder / "notes.parquet", row_group_size=4096)
    del texts, table
    for name in ("extract", "cohort", "concepts"):
        (folder / name).mkdir()
    extract_source(
        SourceSettings(kind="table", paths=(folder / "notes.parquet",), sensitivity="open"), folder / "extract"
    )
    cohort = CohortSettings(labels={"codes": [f"C{code}" for code in range(codes)]}, splits={"val": 0.05, "test": 0.05})
    build_cohort(folder / "extract", cohort, None, SplitMemory(), folder / "cohort")
    if concepts:
        annotate(Corpus(folder / "cohort"), ConceptSettings(min_prevalence=0), folder / "concepts")
    return Corpus(folder / "cohort")


def training_data(folder: Path, recipe: Recipe, articles: Path | None = None) -> TrainingData:
    inputs = FeatureInputs(Corpus(folder / "cohort"), articles)
    features = {role: build_feature(spec, inputs, folder / "features") for role, spec in recipe.features().items()}
    return TrainingData(inputs.corpus, features, folder / "concepts")
