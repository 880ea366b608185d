"""A fitted ledger: reading notes into scores, accounts and evidence."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save_file
from scipy.special import expit

from icdlab.concepts.mentions import Mention
from icdlab.errors import IcdlabError
from icdlab.evaluation.scores import ABSENT, Scores
from icdlab.files.atomic import read_json
from icdlab.files.records import Record
from icdlab.models.base import Attribution, Examination, Model
from icdlab.models.ledger.account import Account, Entry, Occurrence
from icdlab.models.ledger.learning import Learned
from icdlab.models.ledger.meta_model import MetaModel, concept_scores, hit_weights
from icdlab.models.ledger.near import NearMatcher, NearRecord
from icdlab.models.ledger.notes import Notes, stems_of
from icdlab.models.ledger.phrases import MAX_WORDS, PER_ASSERTION, Phrase
from icdlab.models.ledger.vocabulary import Matches, Vocabulary
from icdlab.text.assertions import ASSERTIONS
from icdlab.text.language import LanguageCode

NOTES_AT_ONCE = 256
NEAR = "≈ "  # before the name of a concept that is not in the vocabulary
SMALLEST_WEIGHT = 0.01  # smaller links are dropped, so that accounts stay readable


class LedgerRecord(Record):
    codes: list[str]
    labels: int  # how many of the codes are the cohort's labels
    language: LanguageCode
    near: NearRecord | None


@dataclass(frozen=True)
class WeighedNotes:
    """Some notes' matches, with a score per entry and a weight per hit."""

    notes: Notes
    matches: Matches
    scores: np.ndarray
    weights: np.ndarray


class LedgerModel(Model):
    methods = ("account",)

    def __init__(
        self,
        codes: list[str],
        labels: int,
        language: str,
        vocabulary: Vocabulary,
        weights: np.ndarray,
        code_features: np.ndarray,
        meta_model: MetaModel,
    ) -> None:
        """The first `labels` of `codes` always get a probability; the others only where a concept points at them."""
        self.codes, self.labels, self.language = codes, codes[:labels], language
        self.vocabulary, self.weights, self.code_features, self.meta_model = (
            vocabulary,
            weights,
            code_features,
            meta_model,
        )
        self.biases = meta_model.biases(code_features).astype(float)
        self.strengths = meta_model.strengths().astype(float)

    @classmethod
    def weigh(
        cls, learned: Learned, meta_model: MetaModel, codes: list[str], labels: int, language: str
    ) -> "LedgerModel":
        old = learned.vocabulary
        features = np.hstack([learned.link_features, learned.code_features[old.link_codes]])
        weights = meta_model.weights(features).astype(float).round(4)
        is_name = old.finder.is_name[old.link_concepts]
        kept = is_name | (np.abs(weights).max(axis=1, initial=0) >= SMALLEST_WEIGHT)
        used, concepts = np.unique(old.link_concepts[kept], return_inverse=True)
        vocabulary = Vocabulary([old.phrases[concept] for concept in used], concepts, old.link_codes[kept], old.near)
        return cls(codes, labels, language, vocabulary, weights[kept], learned.code_features, meta_model)

    def predict(self, texts: Sequence[str]) -> Scores:
        return Scores.stack([self.probabilities(weighed) for weighed in self._weighed(texts)])

    def predict_rounded(self, texts: Sequence[str]) -> Scores:
        return Scores.stack([self.probabilities(weighed, rounded=True) for weighed in self._weighed(texts)])

    def probabilities(self, weighed: WeighedNotes, rounded: bool = False) -> Scores:
        matches, count = weighed.matches, len(weighed.notes)
        offered = np.union1d(np.arange(len(self.labels)), matches.hit_codes)
        cells = matches.hit_notes * len(offered) + np.searchsorted(offered, matches.hit_codes)
        terms = (weighed.scores.round() if rounded else weighed.scores)[matches.hit_entries] * weighed.weights
        sums, hits = (
            np.bincount(cells, values, count * len(offered)).reshape(count, len(offered)) for values in (terms, None)
        )
        matrix = np.where((hits > 0) | (offered < len(self.labels)), expit(self.biases[offered] + sums), ABSENT)
        return Scores([self.codes[code] for code in offered], matrix.astype(np.float32))

    def weigh_notes(self, notes: Notes) -> WeighedNotes:
        matches = self.vocabulary.read(notes)
        near = np.hstack([matches.near_features, self.code_features[matches.near_codes]])
        near = self.meta_model.weights(near, near=True).astype(float)
        own = matches.hit_links < len(self.weights)
        pairs = np.empty((len(own), 2))
        pairs[own] = self.weights[matches.hit_links[own]]
        pairs[~own] = near[matches.hit_links[~own] - len(self.weights)]
        strengths = self.strengths[matches.mentions.kinds]
        scores = concept_scores(strengths, matches.entry_of_mention, len(matches.entry_notes))
        cells = np.unique(matches.hit_notes * len(self.codes) + matches.hit_codes, return_inverse=True)[1]
        return WeighedNotes(notes, matches, scores, hit_weights(scores[matches.hit_entries], pairs, cells))

    def account(self, text: str) -> Account:
        [weighed] = self._weighed([text])
        matches, found = weighed.matches, weighed.matches.mentions
        mentions: list[list[Occurrence]] = [[] for _ in matches.entry_notes]
        by_assertion = self.strengths.reshape(len(ASSERTIONS), PER_ASSERTION).T
        for place in np.argsort(found.first, kind="stable"):
            assertion, rest = divmod(int(found.kinds[place]), PER_ASSERTION)
            span = weighed.notes.span(found.first[place], found.last[place])
            mentions[matches.entry_of_mention[place]].append(
                Occurrence(*span, ASSERTIONS[assertion], tuple(by_assertion[rest].tolist()))
            )
        weights: list[dict[str, float]] = [{} for _ in mentions]
        for entry, code, weight in zip(
            matches.hit_entries.tolist(), matches.hit_codes.tolist(), weighed.weights.tolist(), strict=True
        ):
            weights[entry][self.codes[code]] = weight
        entries = map(Entry, self._names(text, weighed), map(tuple, mentions), weights)
        offered = np.union1d(np.arange(len(self.labels)), matches.hit_codes).tolist()
        return Account({self.codes[code]: float(self.biases[code]) for code in offered}, tuple(entries))

    def attribute(self, text: str, codes: Sequence[str], method: str) -> list[Attribution]:
        return self._attribute(text, next(self._weighed([text])), codes)

    def examine(self, texts: Sequence[str], method: str) -> Iterator[Examination]:
        for place, text in enumerate(texts):
            [weighed] = self._weighed([text])
            scores = self.probabilities(weighed)
            yield Examination(place, scores.codes, scores.matrix[0], partial(self._attribute, text, weighed))

    def _attribute(self, text: str, weighed: WeighedNotes, codes: Sequence[str]) -> list[Attribution]:
        """A concept's contribution is shared among its mentions by their strength."""
        matches, notes, names = weighed.matches, weighed.notes, self._names(text, weighed)
        order = np.argsort(matches.mentions.first, kind="stable")
        first = matches.mentions.first[order]
        last = matches.mentions.last[order]
        entries = matches.entry_of_mention[order]
        spans = np.stack([notes.starts[first], notes.starts[last] + notes.lengths[last]], axis=1).astype(int)
        strengths = self.strengths[matches.mentions.kinds[order]]
        shares = strengths * (weighed.scores / np.bincount(entries, strengths))[entries]
        attributions = []
        for code in codes:
            hits = matches.hit_codes == self._numbers.get(code, -1)
            weights = np.bincount(matches.hit_entries[hits], weighed.weights[hits], len(names))[entries]
            kept = np.flatnonzero(weights)
            attributions.append(Attribution(spans[kept], (shares * weights)[kept], [names[e] for e in entries[kept]]))
        return attributions

    def _names(self, text: str, weighed: WeighedNotes) -> list[str]:
        """Of a lone note's entries. A near match is called by its words."""
        matches, phrases = weighed.matches, self.vocabulary.phrases
        names = [phrases[concept].name for concept in matches.entry_concepts.tolist() if concept < len(phrases)]
        for mention in np.flatnonzero(matches.mentions.concepts >= len(phrases)):  # each is an entry, in their order
            start, end = weighed.notes.span(matches.mentions.first[mention], matches.mentions.last[mention])
            name = NEAR + " ".join(text[start:end].lower().split())
            names.append(f"{name} (at {start})" if name in names else name)
        return names

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {code: place for place, code in enumerate(self.codes)}

    def mentions(self, text: str) -> list[Mention]:
        notes = Notes.read([text], self.language)
        found = self.vocabulary.finder.find(notes)[0]
        return [
            Mention(
                self.vocabulary.phrases[concept].name,
                *notes.span(first, last),
                ASSERTIONS[kind // PER_ASSERTION],
                None,
                None,
                None,
            )
            for concept, first, last, kind in zip(*(column.tolist() for column in vars(found).values()), strict=True)
        ]

    def concept_scores(self, texts: Sequence[str], wanted: Sequence[str]) -> Scores:
        number = {phrase.name: place for place, phrase in enumerate(self.vocabulary.phrases)}
        columns, parts = np.full(len(number) + 1, len(wanted)), []
        columns[[number[name] for name in wanted]] = np.arange(len(wanted))
        for weighed in self._weighed(texts):
            matrix = np.zeros((len(weighed.notes), len(wanted) + 1), np.float32)
            matrix[weighed.matches.entry_notes, columns[weighed.matches.entry_concepts.clip(0, len(number))]] = (
                weighed.scores
            )
            parts.append(matrix[:, :-1])
        return Scores(list(wanted), np.concatenate(parts))

    def sensitivities(self, texts: Sequence[str]) -> dict[str, np.ndarray]:
        """A logit's gradient at the scores of a note's concepts is their weights."""
        parts = []
        for weighed in self._weighed(texts):
            squares = np.zeros((len(weighed.notes), len(self.labels) + 1))
            np.add.at(
                squares,
                (weighed.matches.hit_notes, weighed.matches.hit_codes.clip(0, len(self.labels))),
                weighed.weights**2,
            )
            parts.append(np.sqrt(squares[:, :-1]))
        return {"head": np.concatenate(parts)}

    def _weighed(self, texts: Sequence[str]) -> Iterator[WeighedNotes]:
        for start in range(0, max(1, len(texts)), NOTES_AT_ONCE):
            yield self.weigh_notes(Notes.read(texts[start : start + NOTES_AT_ONCE], self.language))

    def save(self, folder: Path) -> None:
        """`vocabulary.json` has a concept a line, to be read and edited. Each link is [weight, lead]."""
        vocabulary = self.vocabulary
        concepts = [{"concept": phrase.name, "name": phrase.is_name, "links": {}} for phrase in vocabulary.phrases]
        for concept, code, pair in zip(
            vocabulary.link_concepts, vocabulary.link_codes, self.weights.tolist(), strict=True
        ):
            concepts[concept]["links"][self.codes[code]] = pair
        lines = ",\n".join(json.dumps(concept, ensure_ascii=False) for concept in concepts)
        (folder / "vocabulary.json").write_text(f"[\n{lines}\n]\n", encoding="utf-8")
        near = vocabulary.near.record if vocabulary.near else None
        record = LedgerRecord(codes=self.codes, labels=len(self.labels), language=self.language, near=near)
        record.write(folder / "ledger.json", indent=None)
        tensors = {"code_features": np.ascontiguousarray(self.code_features), **self.meta_model.parameters}
        save_file(tensors, folder / "weights.safetensors")

    @classmethod
    def load(cls, folder: Path) -> "LedgerModel":
        record = LedgerRecord.read(folder / "ledger.json")
        tensors = load_file(folder / "weights.safetensors")
        code_features, meta_model = tensors.pop("code_features"), MetaModel(tensors)
        number = {code: place for place, code in enumerate(record.codes)}
        phrases, links = dict[tuple[str, ...], Phrase](), list[tuple[float, ...]]()
        for line, concept in enumerate(read_json(folder / "vocabulary.json"), 2):
            stems = stems_of(concept["concept"], record.language)
            if stems in phrases or not 0 < len(stems) <= MAX_WORDS or concept["links"].keys() - number.keys():
                raise IcdlabError(
                    f"{folder / 'vocabulary.json'}, line {line}: a concept has 1 to {MAX_WORDS} content words, "
                    "differs from the others in more than order and inflection, and links to codes of this model"
                )
            links += [(len(phrases), number[code], weight, lead) for code, (weight, lead) in concept["links"].items()]
            phrases[stems] = Phrase(concept["concept"], stems, concept["name"])
        table = np.array(links, float).reshape(-1, 4)
        near = NearMatcher(record.near) if record.near else None
        vocabulary = Vocabulary(list(phrases.values()), table[:, 0].astype(int), table[:, 1].astype(int), near)
        return cls(record.codes, record.labels, record.language, vocabulary, table[:, 2:], code_features, meta_model)
