"""Each code's article as counts of the words that notes and articles share, and topics over those words."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from pydantic import Field
from scipy.sparse import csr_array, load_npz, save_npz

from icdlab.errors import IcdlabError
from icdlab.features.spec import FeatureSpec, Material
from icdlab.features.tokens import Tokens
from icdlab.features.words import UNKNOWN, WordReader, WordSpec
from icdlab.files.atomic import write_json
from icdlab.files.hashing import hash_file, hash_value
from icdlab.knowledge.articles import Articles
from icdlab.knowledge.topics import fit_topics


class ArticleSpec(FeatureSpec):
    words: WordSpec

    def needs(self) -> dict[str, FeatureSpec]:
        return {"words": self.words}

    def outside_inputs(self, material: Material) -> str:
        facts = material.corpus.facts
        return hash_value(facts["label_hash"], facts["titles"], material.articles and hash_file(material.articles))

    def build(self, material: Material, needed: Mapping[str, Path], out: Path) -> None:
        from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

        facts, reader = material.corpus.facts, WordReader.load(needed["words"])
        library = Articles(material.articles, facts["system"])
        articles = reader.ids([library.text(code, facts["titles"][code]) for code in facts["labels"]])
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
        without = [code for code in facts["labels"] if not library.about(code)]
        write_json(out / "coverage.json", {"codes": len(articles), "without_article": without, "words": len(shared)})


def load_articles(folder: Path) -> tuple[np.ndarray, csr_array]:
    """The shared words' ids, and labels x shared words of counts."""
    return np.load(folder / "shared.npy"), load_npz(folder / "counts.npz")


class TopicSpec(FeatureSpec):
    articles: ArticleSpec
    topics: int = Field(ge=2)
    iterations: int = Field(ge=1)

    def needs(self) -> dict[str, FeatureSpec]:
        return {"words": self.articles.words, "articles": self.articles}

    def build(self, material: Material, needed: Mapping[str, Path], out: Path) -> None:
        shared, counts = load_articles(needed["articles"])
        tokens, reader = Tokens(needed["words"]), WordReader.load(needed["words"])
        place = np.full(reader.size, -1)
        place[shared] = np.arange(len(shared))
        notes = (place[tokens[row]] for row in material.corpus.rows("train"))
        bounds = zip(counts.indptr, counts.indptr[1:], strict=False)
        articles = [np.repeat(counts.indices[a:b], counts.data[a:b].astype(int)) for a, b in bounds]
        documents = (words[words >= 0] for group in (notes, articles) for words in group)
        topics = fit_topics(documents, len(shared), self.topics, self.iterations)
        np.save(out / "topics.npy", topics)
        top_words = [
            {reader.words[shared[word] - 2]: float(topic[word]) for word in np.argsort(-topic)[:20]} for topic in topics
        ]
        write_json(out / "top_words.json", top_words)
