"""Concepts, their links to codes, and what they find in notes."""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from icdlab.files.records import Record
from icdlab.models.base import ranges
from icdlab.models.ledger.mentions import Spotted
from icdlab.models.ledger.near.judge import Judge
from icdlab.models.ledger.near.matcher import NearLinks, NearMatcher
from icdlab.models.ledger.notes import Notes
from icdlab.models.ledger.phrases import Phrase, PhraseFinder
from icdlab.models.ledger.qualifiers import Contradictions
from icdlab.models.ledger.stretches import Stretches
from icdlab.text.assertions import ASSERTIONS, DENIALS
from icdlab.text.language import LanguageCode

FAMILY = ASSERTIONS.index("family")


class Counting(Record):
    """Which mentions count for which codes. None of it is learned."""

    language: LanguageCode
    codes: int
    family_codes: list[int] = []  # of family history: only a relative's condition counts for them
    qualifiers: dict[int, list[str]] = {}  # that each code's title has
    counts_denied: bool = False  # a corpus's own convention, by which what a note denies is coded too

    @cached_property
    def is_family(self) -> np.ndarray:
        return np.isin(np.arange(self.codes), self.family_codes)

    @cached_property
    def contradictions(self) -> Contradictions:
        return Contradictions(self.qualifiers, self.codes)

    @cached_property
    def for_the_patient(self) -> np.ndarray:
        """For each assertion, whether such a mention counts for the condition's own codes."""
        return np.array([self.counts_denied or assertion not in DENIALS for assertion in ASSERTIONS])

    def counts(self, assertions: np.ndarray, codes: np.ndarray) -> np.ndarray:
        """For each pair, whether a mention with that assertion counts for that code."""
        return np.where(self.is_family[codes], assertions == FAMILY, self.for_the_patient[assertions])


@dataclass(frozen=True)
class Votes:
    """How mentions add up, in some notes.

    A cell is a note and a code. A hit is a concept in a note together with one of its links, and adds to one cell.
    Mentions of one concept in one note that count for the same codes are a group, and a vote is a group in a hit.
    """

    group_of_mention: np.ndarray
    groups: int
    vote_groups: np.ndarray
    vote_hits: np.ndarray
    hit_links: np.ndarray
    hit_cells: np.ndarray
    cell_notes: np.ndarray
    cell_codes: np.ndarray


@dataclass(frozen=True)
class Matches:
    """What a vocabulary finds. Near matches are numbered after its own concepts and links."""

    mentions: Spotted
    kinds: np.ndarray
    stretches: Stretches
    link_concepts: np.ndarray  # sorted
    link_codes: np.ndarray
    near: NearLinks

    def links_of(self, concepts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The first link of each, and how many it has."""
        starts = np.searchsorted(self.link_concepts, concepts)
        return starts, np.searchsorted(self.link_concepts, concepts, "right") - starts


class Vocabulary:
    def __init__(
        self,
        phrases: Sequence[Phrase],
        link_concepts: np.ndarray,
        link_codes: np.ndarray,
        counting: Counting,
        near: NearMatcher | None,
    ) -> None:
        """Links are in the order of their concepts."""
        self.phrases, self.link_concepts, self.link_codes = phrases, link_concepts, link_codes
        self.counting, self.near, self.finder = counting, near, PhraseFinder(phrases)

    def judged_by(self, judge: Judge) -> Vocabulary:
        judged = copy(self)
        judged.near = self.near and replace(self.near, judge=judge)
        return judged

    def find(self, notes: Notes) -> Matches:
        found, longest = self.finder.find(notes)
        stretches = Stretches.of(notes, found, self.counting.language, self.counting.contradictions)
        near = self.near.find(notes, longest) if self.near else NearLinks.none()
        near_mentions, near_concepts = near.as_mentions(notes, first_concept=len(self.phrases))
        found = Spotted.join([found, near_mentions])
        found = found.take(found.assertions == stretches.assertions[stretches.of_word[found.first]])
        has_near = bool(len(near_concepts))  # the vocabulary's own links are many, and not copied without need
        return Matches(
            mentions=found,
            kinds=found.kinds(notes, longest),
            stretches=stretches,
            link_concepts=np.concatenate([self.link_concepts, near_concepts]) if has_near else self.link_concepts,
            link_codes=np.concatenate([self.link_codes, near.codes]) if has_near else self.link_codes,
            near=near,
        )

    def votes(self, notes: Notes, matches: Matches) -> Votes:
        found, stretches, counting = matches.mentions, matches.stretches, self.counting
        concepts = int(found.concepts.max(initial=0)) + 1
        entries, entry_of_mention = np.unique(
            notes.note_of(found.first) * concepts + found.concepts, return_inverse=True
        )
        entry_notes, entry_concepts = np.divmod(entries, concepts)
        first_links, link_counts = matches.links_of(entry_concepts)
        shape = (len(entries) + 1, len(stretches.qualifiers), len(ASSERTIONS))
        keys = (entry_of_mention, stretches.wordings[stretches.of_word[found.first]], found.assertions)
        groups, group_of_mention = np.unique(np.ravel_multi_index(keys, shape), return_inverse=True)
        group_entries, group_wordings, group_assertions = np.unravel_index(groups, shape)

        counts = link_counts[group_entries]
        vote_groups, links = np.repeat(np.arange(len(groups)), counts), ranges(first_links[group_entries], counts)
        codes, assertions = matches.link_codes[links], group_assertions[vote_groups]
        counted = counting.counts(assertions, codes)
        if len(stretches.qualifiers) > 1:
            against = np.stack(list(map(counting.contradictions.against, stretches.qualifiers)))
            counted &= ~against[group_wordings[vote_groups], codes]
        vote_hits = ranges((np.cumsum(link_counts) - link_counts)[group_entries], counts)

        hit_links = ranges(first_links, link_counts)
        cell_keys = np.repeat(entry_notes, link_counts) * counting.codes + matches.link_codes[hit_links]
        cells, hit_cells = np.unique(cell_keys, return_inverse=True)
        return Votes(
            group_of_mention=group_of_mention,
            groups=len(groups),
            vote_groups=vote_groups[counted],
            vote_hits=vote_hits[counted],
            hit_links=hit_links,
            hit_cells=hit_cells,
            cell_notes=cells // counting.codes,
            cell_codes=cells % counting.codes,
        )
