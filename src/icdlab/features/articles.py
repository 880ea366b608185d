"""Each code's article as counts of the words that notes and articles share, and topics over those words."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import Field
from scipy.sparse import csr_array, load_npz, save_npz

from icdlab.errors import IcdlabError
from icdlab.features.spec import FeatureInputs, FeatureSpec
from icdlab.features.tokens import Tokens
from icdlab.features.words import UNKNOWN, WordReader, WordSpec
from icdlab.files.hashing import versions
from icdlab.files.records import Record, write_list
from icdlab.knowledge.articles import Articles
from icdlab.knowledge.topics import fit_topics

COVERAGE, TOP_WORDS = "coverage.json", "top_words.json"


class Coverage(Record):
    codes: int
    without_article: list[str]
    words: int  # that notes and articles share

    @property
    def with_article(self) -> int:
        return self.codes - len(self.without_article)


class Topic(Record):
    words: dict[str, float]  # the likeliest, with their probabilities


class ArticleSpec(FeatureSpec):
    words: WordSpec

    def needs(self) -> dict[str, FeatureSpec]:
        return {"words": self.words}

    def also_reads(self, inputs: FeatureInputs) -> Any:
        cohort, libraries = inputs.corpus.record, versions(*inputs.corpus.system.libraries)
        return [cohort.label_hash, cohort.titles, libraries, inputs.articles and inputs.files.hash(inputs.articles)]

    def build(self, inputs: FeatureInputs, needed: Mapping[str, Path], out: Path) -> None:
        from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

        cohort, reader = inputs.corpus.record, WordReader.load(needed["words"])
        library = Articles(inputs.articles and inputs.files.require(inputs.articles), inputs.corpus.system)
        articles = reader.ids([library.text(code, cohort.titles[code]) for code in cohort.labels])
        words = np.array(["", "", *reader.words], object)
        occurring = np.unique(np.concatenate(articles))
        shared = np.array([i for i in occurring if i > UNKNOWN and words[i] not in ENGLISH_STOP_WORDS], int)
        if not len(shared):
            raise IcdlabError("notes and articles share no word; set knowledge.articles, or source.titles")
        rows = np.repeat(np.arange(len(articles)), [len(ids) for ids in articles])
        counts = csr_array(
            (np.ones(len(rows), np.float32), (rows, np.concatenate(articles))), (len(articles), reader.size)
        )
        save_npz(out / "counts.npz", counts[:, shared])
        np.save(out / "shared.npy", shared)
        without = [code for code in cohort.labels if not library.about(code)]
        Coverage(codes=len(articles), without_article=without, words=len(shared)).write(out / COVERAGE)


def load_articles(folder: Path) -> tuple[np.ndarray, csr_array]:
    """The shared words' ids, and labels x shared words of counts."""
    return np.load(folder / "shared.npy"), load_npz(folder / "counts.npz")


class TopicSpec(FeatureSpec):
    articles: ArticleSpec
    topics: int = Field(ge=2)
    iterations: int = Field(ge=1)

    def needs(self) -> dict[str, FeatureSpec]:
        return {"words": self.articles.words, "articles": self.articles}

    def build(self, inputs: FeatureInputs, needed: Mapping[str, Path], out: Path) -> None:
        shared, counts = load_articles(needed["articles"])
        tokens, reader = Tokens(needed["words"]), WordReader.load(needed["words"])
        place = np.full(reader.size, -1)
        place[shared] = np.arange(len(shared))
        notes = (place[tokens[row]] for row in inputs.corpus.rows("train"))
        bounds = zip(counts.indptr, counts.indptr[1:], strict=False)
        articles = [np.repeat(counts.indices[a:b], counts.data[a:b].astype(int)) for a, b in bounds]
        documents = (words[words >= 0] for group in (notes, articles) for words in group)
        topics = fit_topics(documents, len(shared), self.topics, self.iterations)
        np.save(out / "topics.npy", topics)
        top_words = [
            {reader.words[shared[word] - 2]: float(topic[word]) for word in np.argsort(-topic)[:20]} for topic in topics
        ]
        write_list(out / TOP_WORDS, [Topic(words=words) for words in top_words])
