"""All that a fitted ledger consists of, and its files."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save_file

from icdlab.errors import IcdlabError
from icdlab.files.atomic import read_json
from icdlab.files.records import Record
from icdlab.models.ledger.learning import Learned
from icdlab.models.ledger.meta_model import MetaModel, of_one_sign
from icdlab.models.ledger.names import counting_of
from icdlab.models.ledger.near.judge import Judge
from icdlab.models.ledger.near.matcher import NearMatcher
from icdlab.models.ledger.near.names import NameTable
from icdlab.models.ledger.near.record import NearRecord
from icdlab.models.ledger.phrases import MAX_WORDS, Phrase
from icdlab.models.ledger.vocabulary import Counting, Vocabulary
from icdlab.models.manifest import read_manifest
from icdlab.text.language import LanguageCode
from icdlab.text.stems import plain_stems, stems_of

SMALLEST_WEIGHT = 0.01  # smaller links are dropped, so that accounts stay readable
RECORD, VOCABULARY, WEIGHTS = "ledger.json", "vocabulary.json", "weights.safetensors"


class LedgerRecord(Record):
    codes: list[str]
    labels: int  # how many of the codes are the cohort's labels
    language: LanguageCode
    near: NearRecord | None
    counting: Counting | None = None  # format 1 has none


@dataclass(frozen=True)
class Parameters:
    codes: list[str]
    labels: int
    vocabulary: Vocabulary
    weights: np.ndarray  # links x 2: the weight and the lead
    code_features: np.ndarray
    meta_model: MetaModel

    @classmethod
    def weigh(cls, learned: Learned, meta_model: MetaModel, codes: list[str], labels: int) -> Parameters:
        old = learned.vocabulary
        features = np.hstack([learned.link_features, learned.code_features[old.link_codes]])
        weights = meta_model.link_weights(features).astype(float).round(4)
        kept = old.finder.is_name[old.link_concepts] | (np.abs(weights).max(axis=1, initial=0) >= SMALLEST_WEIGHT)
        used, concepts = np.unique(old.link_concepts[kept], return_inverse=True)
        phrases = [old.phrases[concept] for concept in used]
        return cls(
            codes=codes,
            labels=labels,
            vocabulary=Vocabulary(phrases, concepts, old.link_codes[kept], old.counting, old.near),
            weights=weights[kept],
            code_features=learned.code_features,
            meta_model=meta_model,
        )

    def save(self, folder: Path) -> None:
        """`vocabulary.json` has a concept a line, to be read and edited. Each link is [weight, lead]."""
        vocabulary = self.vocabulary
        links: list[dict[str, list[float]]] = [{} for _ in vocabulary.phrases]
        for concept, code, pair in zip(
            vocabulary.link_concepts, vocabulary.link_codes, self.weights.tolist(), strict=True
        ):
            links[concept][self.codes[code]] = pair
        lines = (
            json.dumps({"concept": phrase.name, "name": phrase.is_name, "links": own}, ensure_ascii=False)
            for phrase, own in zip(vocabulary.phrases, links, strict=True)
        )
        (folder / VOCABULARY).write_text("[\n" + ",\n".join(lines) + "\n]\n", encoding="utf-8")
        LedgerRecord(
            codes=self.codes,
            labels=self.labels,
            language=vocabulary.counting.language,
            near=vocabulary.near.record if vocabulary.near else None,
            counting=vocabulary.counting,
        ).write(folder / RECORD, indent=None)
        judge = vocabulary.near.judge.arrays() if vocabulary.near and vocabulary.near.judge else {}
        arrays = {"code_features": np.ascontiguousarray(self.code_features), **self.meta_model.parameters, **judge}
        save_file(arrays, folder / WEIGHTS)

    @classmethod
    def load(cls, folder: Path) -> Parameters:
        record, tensors = LedgerRecord.read(folder / RECORD), load_file(folder / WEIGHTS)
        code_features, judge = tensors.pop("code_features"), Judge.take_from(tensors)
        phrases, concepts, codes, weights = _read_vocabulary(folder / VOCABULARY, record)
        near = (
            NearMatcher(record.near, NameTable(record.near, record.codes), code_features, judge)
            if record.near
            else None
        )
        return cls(
            codes=record.codes,
            labels=record.labels,
            vocabulary=Vocabulary(phrases, concepts, codes, record.counting or _from_titles(folder, record), near),
            weights=of_one_sign(weights[:, 0], weights[:, 1].clip(0)),
            code_features=code_features,
            meta_model=MetaModel(tensors) if record.counting else MetaModel.of_format_1(tensors),
        )


def _from_titles(folder: Path, record: LedgerRecord) -> Counting:
    """Format 1 learned its codes of family history like any other, so they keep their links."""
    titles = read_manifest(folder).titles
    return counting_of([titles.get(code, "") for code in record.codes], record.language).replace(family_codes=[])


def _read_vocabulary(path: Path, record: LedgerRecord) -> tuple[list[Phrase], np.ndarray, np.ndarray, np.ndarray]:
    """The phrases, and each link's concept, code, and weight and lead."""
    number = {code: place for place, code in enumerate(record.codes)}
    phrases, concepts, codes, weights = list[Phrase](), list[int](), list[int](), list[list[float]]()
    seen: set[tuple[str, ...]] = set()
    for line, concept in enumerate(read_json(path), 2):
        stems = (stems_of if concept["name"] else plain_stems)(concept["concept"], record.language)
        # Format 1 cut words otherwise, so a few of its concepts are now the same as others, or empty.
        is_unusable = record.counting is not None and (stems in seen or not 0 < len(stems) <= MAX_WORDS)
        if is_unusable or not concept["links"].keys() <= number.keys():
            raise IcdlabError(
                f"{path}, line {line}: a concept has 1 to {MAX_WORDS} content words, "
                "differs from the others in more than order and inflection, and links to codes of this model"
            )
        seen.add(stems)
        concepts += [len(phrases)] * len(concept["links"])
        codes += map(number.__getitem__, concept["links"])
        weights += concept["links"].values()
        phrases.append(Phrase(concept["concept"], stems, concept["name"]))
    return phrases, np.array(concepts, int), np.array(codes, int), np.array(weights, float).reshape(-1, 2)
