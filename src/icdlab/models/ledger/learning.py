"""Building a vocabulary from some notes, with the statistics by which the meta-model will weigh its links."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array
from scipy.special import logit

from icdlab.models.ledger.coded_notes import CodedNotes
from icdlab.models.ledger.mining import Regressions, mine_phrases, regress
from icdlab.models.ledger.names import Names
from icdlab.models.ledger.near.judge import Judge
from icdlab.models.ledger.near.learning import learn_near
from icdlab.models.ledger.near.matcher import NearMatcher
from icdlab.models.ledger.near.names import NameTable
from icdlab.models.ledger.phrases import Phrase, PhraseFinder
from icdlab.models.ledger.presence import Presence, find_presence
from icdlab.models.ledger.vocabulary import Vocabulary
from icdlab.text.stems import Stems

Link = tuple[int, int]  # a concept and a code
# The meta-model's inputs, in the order in which saved models have them. Each is scaled to a range of a few units.
AGREEMENT = ("together", "apart", "precision", "recall")  # of a link's concept and code, over the notes
LINK_FEATURES = (
    "coefficient",  # in the code's regression
    *AGREEMENT,
    *(f"clean_{name}" for name in AGREEMENT),
    *("marked_for_code", "marked_for_any", "share_for_code", "marked", "share_marked"),  # by coders
    *("official", "displacing", "words"),
)
CODE_FEATURES = ("intercept", "prior", "seen", "in_letter", "in_category", "in_subcategory", "vague", "last", "length")
LOGIT_SCALE = 4


@dataclass(frozen=True)
class Learned:
    vocabulary: Vocabulary
    link_features: np.ndarray  # links x LINK_FEATURES
    code_features: np.ndarray  # codes x CODE_FEATURES

    @cached_property
    def distinct_code_features(self) -> tuple[np.ndarray, np.ndarray]:
        """The distinct rows, and each code's."""
        return np.unique(self.code_features, axis=0, return_inverse=True)

    def judged_by(self, judge: Judge) -> Learned:
        return replace(self, vocabulary=self.vocabulary.judged_by(judge))


def learn(coded: CodedNotes, chosen: np.ndarray, near: bool, penalty: float) -> Learned:
    """From the `chosen` notes alone."""
    names, targets, is_chosen = coded.names, coded.targets[chosen], set(chosen.tolist())
    marked = [span for span in names.marked if span.note in is_chosen]
    named = names.phrases(marked)
    mined = mine_phrases(
        coded.notes, chosen, coded.patients, names.spellings, coded.min_patients, names.counting.language
    )
    phrases = list(({p.stems: p for p in mined if p.stems not in names.banned} | named).values())
    number = {phrase.stems: place for place, phrase in enumerate(phrases)}
    of_patient, of_family = find_presence(PhraseFinder(phrases), coded.notes, chosen)

    once_a_note = {span._replace(words="") for span in marked if span.stems in number}
    spans = Counter((number[span.stems], span.code) for span in once_a_note)
    # A code beyond the labels has its official names only if these notes have it; else a held-out note would show.
    known = (np.arange(targets.shape[1]) < coded.labels) | (targets.sum(axis=0) > 0)
    given = {(number[stems], code) for stems, code in names.given if stems in number and known[code]}
    displacing, is_family = _displacing(named, number, {*spans, *given}), names.counting.is_family
    fitted = Regressions()
    for presence, codes in ((of_patient, ~is_family), (of_family, is_family)):
        regress(presence.scores, targets, np.flatnonzero(codes), {*spans, *given}, penalty, fitted)
    links = sorted({*spans, *given, *displacing, *fitted.coefficients})
    concepts, codes = np.array(links, int).reshape(-1, 2).T
    marked_for = np.array([spans.get(link, 0) for link in links])
    columns: dict[str, ArrayLike] = {
        "coefficient": [fitted.coefficients.get(link, 0.0) for link in links],
        "official": [link in given for link in links],
        "displacing": [link in displacing for link in links],
        "words": [min(4, len(phrases[concept].stems)) / 2 for concept in concepts],
    }
    own, relatives = (
        _statistics(presence, targets, concepts, codes, marked_for) for presence in (of_patient, of_family)
    )
    columns |= {name: np.where(is_family[codes], relatives[name], own[name]) for name in own}
    used, concepts = np.unique(concepts, return_inverse=True)
    code_features, record = (
        _code_features(names, targets, fitted.intercepts),
        near and learn_near(coded, chosen, marked),
    )
    matcher = NearMatcher(record, NameTable(record, names.codes), code_features) if record else None
    vocabulary = Vocabulary([phrases[concept] for concept in used], concepts, codes, names.counting, matcher)
    return Learned(vocabulary, _table(columns, LINK_FEATURES), code_features)


def _statistics(
    presence: Presence, targets: csr_array, concepts: np.ndarray, codes: np.ndarray, marked_for: np.ndarray
) -> dict[str, np.ndarray]:
    """Of each link. `marked_for` counts the notes in which coders marked its concept for its code."""
    phrases = presence.clean.shape[1]
    marked_at_all = np.bincount(concepts, marked_for, phrases)[concepts]
    clean_notes = np.bincount(presence.clean.indices, minlength=phrases)[concepts]
    return {
        **_agreement(presence.scores > 0, targets, concepts, codes),
        **{f"clean_{name}": values for name, values in _agreement(presence.clean, targets, concepts, codes).items()},
        "marked_for_code": np.log1p(marked_for),
        "marked_for_any": np.log1p(marked_at_all),
        "share_for_code": marked_for / (marked_at_all + 0.5),
        "marked": marked_for > 0,
        "share_marked": marked_for / (clean_notes + marked_for + 0.5),
    }


def _displacing(named: dict[Stems, Phrase], number: dict[Stems, int], links: set[Link]) -> set[Link]:
    """Links from each name to the codes of the shorter names within it, which it may argue against."""
    codes_of: dict[int, list[int]] = {}
    for concept, code in links:
        codes_of.setdefault(concept, []).append(code)
    return {
        (number[stems], code)
        for stems in named
        for size in range(1, len(stems))
        for part in combinations(stems, size)
        for code in codes_of.get(number.get(part, -1), [])
    } - links


def _agreement(
    present: csr_array, targets: csr_array, concepts: np.ndarray, codes: np.ndarray
) -> dict[str, np.ndarray]:
    """For each link: how often its concept occurs with its code and without, and the precision and recall of that."""
    both, holders, order = np.zeros(len(codes)), targets.T.tocsr(), np.argsort(codes, kind="stable")
    for code, links in zip(np.unique(codes), np.split(order, np.flatnonzero(np.diff(codes[order])) + 1), strict=False):
        together = present[holders.indices[holders.indptr[code] : holders.indptr[code + 1]]].indices
        both[links] = np.bincount(together, minlength=present.shape[1])[concepts[links]]
    occurs, coded = (np.bincount(present.indices, minlength=present.shape[1])[concepts], targets.sum(axis=0)[codes])
    return {
        "together": np.log1p(both) / 2,
        "apart": np.log1p(occurs - both) / 2,
        "precision": (both + 0.25) / (occurs + 1),
        "recall": both / (coded + 1),
    }


def _code_features(names: Names, targets: csr_array, intercepts: dict[int, float]) -> np.ndarray:
    counts = targets.sum(axis=0)
    prior = logit((counts + 0.05) / (targets.shape[0] + 1))

    def in_group(characters: int) -> np.ndarray:
        group = np.unique([code[:characters] for code in names.codes], return_inverse=True)[1]
        return np.log1p(np.bincount(group, counts)[group] - counts) / 3

    columns: dict[str, ArrayLike] = {
        "intercept": np.array([intercepts.get(code, value) for code, value in enumerate(prior)]) / LOGIT_SCALE,
        "prior": prior / LOGIT_SCALE,
        "seen": counts > 0,
        "in_letter": in_group(1) / 2,  # how common the other codes that begin alike are
        "in_category": in_group(3),
        "in_subcategory": in_group(5),
        "vague": names.vague,
        "last": [code.endswith(("9", "0")) for code in names.codes],  # the digits that often mean "unspecified"
        "length": [len(code) / 4 for code in names.codes],
    }
    return _table(columns, CODE_FEATURES)


def _table(columns: dict[str, ArrayLike], names: tuple[str, ...]) -> np.ndarray:
    return np.array([columns[name] for name in names], np.float32).T
