"""A fitted ledger: reading notes into scores, accounts and evidence."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

import numpy as np
from scipy.special import expit

from icdlab.concepts.mentions import NO_TRIGGER, Mention
from icdlab.evaluation.scores import ABSENT, Scores
from icdlab.models.base import Attribution, Examination, Model
from icdlab.models.ledger.account import Account
from icdlab.models.ledger.accounting import WeighedNotes, attribution, write_lines
from icdlab.models.ledger.equation import cell_sums, hit_scores
from icdlab.models.ledger.notes import Notes
from icdlab.models.ledger.parameters import Parameters
from icdlab.models.ledger.vocabulary import Votes
from icdlab.text.assertions import ASSERTIONS

NOTES_AT_ONCE = 256


@dataclass(frozen=True)
class _Counted:
    votes: Votes
    scores: np.ndarray  # by hit


class LedgerModel(Model):
    methods = ("account",)

    def __init__(self, parameters: Parameters) -> None:
        self.parameters, self.vocabulary, self.codes = parameters, parameters.vocabulary, parameters.codes
        self.labels, self.language = self.codes[: parameters.labels], self.vocabulary.counting.language
        self.biases = parameters.meta_model.biases(parameters.code_features).astype(float)
        self.strengths = parameters.meta_model.strengths().astype(float)
        self.least_threshold = float(expit(self.biases.max()))

    def predict(self, texts: Sequence[str]) -> Scores:
        return Scores.stack([self.probabilities(weighed) for weighed in self._weighed(texts)])

    def predict_rounded(self, texts: Sequence[str]) -> Scores:
        return Scores.stack([self.probabilities(weighed, rounded=True) for weighed in self._weighed(texts)])

    def weigh_notes(self, notes: Notes) -> WeighedNotes:
        matches, own = self.vocabulary.find(notes), self.parameters
        weights = own.weights
        if len(matches.near.codes):
            features = np.hstack([matches.near.features, own.code_features[matches.near.codes]])
            weights = np.concatenate([weights, own.meta_model.near_weights(features)])
        return WeighedNotes(notes=notes, matches=matches, strengths=self.strengths, weights=weights)

    def probabilities(self, weighed: WeighedNotes, rounded: bool = False) -> Scores:
        """The labels always get one, and other codes only where a concept points at them."""
        counted, labels = self._count(weighed), len(self.labels)
        votes, (weights, leads) = counted.votes, weighed.weights[counted.votes.hit_links].T
        sums = cell_sums(counted.scores.round() if rounded else counted.scores, weights, leads, votes)
        offered = np.union1d(np.arange(labels), votes.cell_codes)
        matrix = np.tile(np.where(offered < labels, expit(self.biases[offered]), ABSENT), (len(weighed.notes), 1))
        matrix[votes.cell_notes, np.searchsorted(offered, votes.cell_codes)] = expit(
            self.biases[votes.cell_codes] + sums
        )
        return Scores([self.codes[code] for code in offered], matrix.astype(np.float32))

    def account(self, text: str) -> Account:
        [weighed] = self._weighed([text])
        return self._account(text, weighed, self.probabilities(weighed).codes)

    def attribute(self, text: str, codes: Sequence[str], method: str) -> list[Attribution]:
        return self._attribute(text, next(self._weighed([text])), codes)

    def examine(self, texts: Sequence[str], method: str) -> Iterator[Examination]:
        for place, text in enumerate(texts):
            [weighed] = self._weighed([text])
            scores = self.probabilities(weighed)
            yield Examination(place, scores.codes, scores.matrix[0], partial(self._attribute, text, weighed))

    def mentions(self, text: str) -> list[Mention]:
        notes = Notes.read([text], self.language)
        found = self.vocabulary.finder.find(notes)[0]
        return [
            Mention(self.vocabulary.phrases[concept].name, *notes.span(first, last), ASSERTIONS[assertion], *NO_TRIGGER)
            for concept, first, last, assertion in zip(
                found.concepts, found.first, found.last, found.assertions, strict=True
            )
        ]

    def concept_scores(self, texts: Sequence[str], wanted: Sequence[str]) -> Scores:
        """As they are for a code that nothing contradicts."""
        number = {phrase.name: place for place, phrase in enumerate(self.vocabulary.phrases)}
        other = len(self.vocabulary.phrases)
        columns, parts = np.full(other + 1, len(wanted)), []
        columns[[number[name] for name in wanted]] = np.arange(len(wanted))
        for weighed in self._weighed(texts):
            found, doubts = weighed.matches.mentions, np.ones((len(weighed.notes), len(wanted) + 1), np.float32)
            strengths = (
                self.strengths[weighed.matches.kinds] * self.vocabulary.counting.for_the_patient[found.assertions]
            )
            cells = weighed.notes.note_of(found.first), columns[found.concepts.clip(0, other)]
            np.multiply.at(doubts, cells, 1 - strengths)
            parts.append(1 - doubts[:, :-1])
        return Scores(list(wanted), np.concatenate(parts))

    def sensitivities(self, texts: Sequence[str]) -> dict[str, np.ndarray]:
        """A logit's gradient at the scores of a note's concepts is their weights, and the lead for the strongest."""
        parts, labels = [], len(self.labels)
        for weighed in self._weighed(texts):
            counted = self._count(weighed)
            votes, (weights, leads) = counted.votes, weighed.weights[counted.votes.hit_links].T
            largest = cell_sums(counted.scores, 0 * weights, leads, votes)[votes.hit_cells]
            slopes = weights + leads * ((counted.scores * leads == largest) & (largest > 0))
            squares = np.zeros((len(weighed.notes), labels + 1))
            np.add.at(
                squares,
                (votes.cell_notes[votes.hit_cells], votes.cell_codes[votes.hit_cells].clip(0, labels)),
                slopes**2,
            )
            parts.append(np.sqrt(squares[:, :-1]))
        return {"head": np.concatenate(parts)}

    def save(self, folder: Path) -> None:
        self.parameters.save(folder)

    def _weighed(self, texts: Sequence[str]) -> Iterator[WeighedNotes]:
        for start in range(0, max(1, len(texts)), NOTES_AT_ONCE):
            yield self.weigh_notes(Notes.read(texts[start : start + NOTES_AT_ONCE], self.language))

    def _count(self, weighed: WeighedNotes) -> _Counted:
        votes = self.vocabulary.votes(weighed.notes, weighed.matches)
        return _Counted(votes, hit_scores(self.strengths[weighed.matches.kinds], votes))

    def _account(self, text: str, weighed: WeighedNotes, codes: Sequence[str]) -> Account:
        numbers = [self._numbers[code] for code in codes if code in self._numbers]
        wanted = np.zeros(len(self.codes), bool)
        wanted[numbers] = True
        return Account(
            biases={self.codes[number]: float(self.biases[number]) for number in numbers},
            lines=write_lines(text, weighed, self.vocabulary, self.codes, wanted),
            family_codes=frozenset(self.codes[number] for number in self.vocabulary.counting.family_codes),
        )

    def _attribute(self, text: str, weighed: WeighedNotes, codes: Sequence[str]) -> list[Attribution]:
        account = self._account(text, weighed, codes)
        return [attribution(account, code) for code in codes]

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {code: place for place, code in enumerate(self.codes)}
