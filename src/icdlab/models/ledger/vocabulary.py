"""Concepts, their links to codes, and reading notes with them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from icdlab.models.base import ranges
from icdlab.models.ledger.near import FEATURES, NearMatcher
from icdlab.models.ledger.notes import Notes
from icdlab.models.ledger.phrases import Mentions, Phrase, PhraseFinder, kinds_of


@dataclass(frozen=True)
class Matches:
    """What a vocabulary finds in some notes.

    An entry is one concept in one note. A hit is an entry together with one of that concept's links.
    Near matches are numbered after the vocabulary's own concepts and links, each with one link.
    """

    mentions: Mentions
    entry_of_mention: np.ndarray
    entry_notes: np.ndarray
    entry_concepts: np.ndarray
    hit_entries: np.ndarray
    hit_links: np.ndarray
    hit_codes: np.ndarray
    near_codes: np.ndarray
    near_features: np.ndarray

    @cached_property
    def hit_notes(self) -> np.ndarray:
        return np.asarray(self.entry_notes[self.hit_entries])


class Vocabulary:
    def __init__(
        self, phrases: Sequence[Phrase], link_concepts: np.ndarray, link_codes: np.ndarray, near: NearMatcher | None
    ) -> None:
        """Links are in the order of their concepts."""
        self.phrases, self.link_concepts, self.link_codes, self.near = (phrases, link_concepts, link_codes, near)
        self.finder = PhraseFinder(phrases)

    def read(self, notes: Notes) -> Matches:
        mentions, longest = self.finder.find(notes)
        link_concepts = self.link_concepts
        near_codes = np.empty(0, int)
        near_features = np.empty((0, len(FEATURES)), np.float32)
        if self.near and len(notes):
            found = self.near.find(notes, longest)
            first, last, near_codes, near_features = (
                np.concatenate(part) for part in zip(*(vars(f).values() for f in found), strict=True)
            )
            places, concepts = np.unique(np.stack([first, last]), axis=1, return_inverse=True)
            order = np.argsort(concepts, kind="stable")
            near_codes, near_features = near_codes[order], near_features[order]
            link_concepts = np.concatenate([link_concepts, len(self.phrases) + concepts[order]])
            kinds = kinds_of(notes, places[0], places[1], places[1] - places[0] + 1, longest)
            added = (len(self.phrases) + np.arange(len(kinds)), *places, kinds)
            mentions = Mentions(*map(np.concatenate, zip(vars(mentions).values(), added, strict=True)))
        width = int(mentions.concepts.max(initial=0)) + 1
        entries, entry_of_mention = np.unique(
            notes.note_of(mentions.first) * width + mentions.concepts, return_inverse=True
        )
        entry_notes, entry_concepts = np.divmod(entries, width)
        starts = np.searchsorted(link_concepts, entry_concepts)
        counts = np.searchsorted(link_concepts, entry_concepts, "right") - starts
        links = ranges(starts, counts)
        return Matches(
            mentions=mentions,
            entry_of_mention=entry_of_mention,
            entry_notes=entry_notes,
            entry_concepts=entry_concepts,
            hit_entries=np.repeat(np.arange(len(entries)), counts),
            hit_links=links,
            hit_codes=np.concatenate([self.link_codes, near_codes])[links],
            near_codes=near_codes,
            near_features=near_features,
        )
