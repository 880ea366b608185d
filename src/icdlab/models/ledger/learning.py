"""Building a vocabulary from some notes, with the statistics by which the meta-model will weigh its links."""

from collections import Counter
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array, vstack
from scipy.special import logit

from icdlab.models.ledger.mining import mine_phrases, regress
from icdlab.models.ledger.names import MarkedSpan, Names, Stems
from icdlab.models.ledger.near import NearMatcher, NearRecord, learn_near
from icdlab.models.ledger.notes import Notes
from icdlab.models.ledger.phrases import KINDS, Phrase, PhraseFinder, factor
from icdlab.models.ledger.vocabulary import Vocabulary

NOTES_AT_ONCE = 2000
_KINDS = np.arange(KINDS)
AFFIRMED = factor(_KINDS, "assertion") == 0
CLEAN = AFFIRMED & (factor(_KINDS, "gap") <= 1) & (factor(_KINDS, "covered") == 0)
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
class CodedNotes:
    """Notes with their gold codes."""

    notes: Notes
    targets: csr_array  # notes x codes
    labels: int  # how many of the codes are the cohort's labels
    patients: np.ndarray
    names: Names
    min_patients: int
    restricted: bool


@dataclass(frozen=True)
class Learned:
    vocabulary: Vocabulary
    link_features: np.ndarray  # links x LINK_FEATURES
    code_features: np.ndarray  # codes x CODE_FEATURES


def learn(coded: CodedNotes, chosen: np.ndarray, strengths: np.ndarray, near: bool, penalty: float) -> Learned:
    """From the `chosen` notes alone. `strengths` is how much each kind of mention counts in the regression."""
    names, targets, is_chosen = coded.names, coded.targets[chosen], set(chosen.tolist())
    marked = [span for span in names.marked if span.note in is_chosen]
    named = names.phrases(marked)
    mined = mine_phrases(coded.notes, chosen, coded.patients, names.spellings, coded.min_patients)
    phrases = list(({p.stems: p for p in mined if p.stems not in names.banned} | named).values())
    number = {phrase.stems: place for place, phrase in enumerate(phrases)}
    scores, clean = _presence(PhraseFinder(phrases), coded.notes, chosen, strengths)

    once_a_note = {span._replace(words="") for span in marked if span.stems in number}
    spans = Counter((number[span.stems], span.code) for span in once_a_note)
    # A code beyond the labels has its official names only if these notes have it; else a held-out note would show.
    known = (np.arange(targets.shape[1]) < coded.labels) | (targets.sum(axis=0) > 0)
    given = {(number[stems], code) for stems, code in names.given if stems in number and known[code]}
    displacing = _displacing(named, number, {*spans, *given})
    coefficients, intercepts = regress(scores, targets, {*spans, *given}, penalty)
    links = sorted({*spans, *given, *displacing, *coefficients})
    concepts, codes = np.array(links, int).reshape(-1, 2).T
    code_features = _code_features(names, targets, intercepts)
    marked_for = np.array([spans.get(link, 0) for link in links])
    marked_at_all = np.bincount(concepts, marked_for, len(phrases))[concepts]
    clean_notes = np.bincount(clean.indices, minlength=len(phrases))[concepts]
    columns: dict[str, ArrayLike] = {
        "coefficient": [coefficients.get(link, 0.0) for link in links],
        **_agreement(scores > 0, targets, concepts, codes),
        **{f"clean_{name}": values for name, values in _agreement(clean, targets, concepts, codes).items()},
        "marked_for_code": np.log1p(marked_for),
        "marked_for_any": np.log1p(marked_at_all),
        "share_for_code": marked_for / (marked_at_all + 0.5),
        "marked": marked_for > 0,
        "share_marked": marked_for / (clean_notes + marked_for + 0.5),
        "official": [link in given for link in links],
        "displacing": [link in displacing for link in links],
        "words": [min(4, len(phrases[concept].stems)) / 2 for concept in concepts],
    }
    used, concepts = np.unique(concepts, return_inverse=True)
    matcher = NearMatcher(_learn_near(coded, chosen, marked)) if near else None
    vocabulary = Vocabulary([phrases[concept] for concept in used], concepts, codes, matcher)
    return Learned(vocabulary, _table(columns, LINK_FEATURES), code_features)


def _presence(
    finder: PhraseFinder, notes: Notes, chosen: np.ndarray, strengths: np.ndarray
) -> tuple[csr_array, csr_array]:
    """Notes x phrases: the score of the affirmed mentions, and whether one is also close and uncovered."""
    scores, clean = [], []
    for start in range(0, len(chosen), NOTES_AT_ONCE):
        part = notes.take(chosen[start : start + NOTES_AT_ONCE])
        found = finder.find(part)[0]
        cells = (part.note_of(found.first).astype(np.int32), found.concepts.astype(np.int32))
        shape = (len(part), len(finder.sizes))
        doubts = np.log1p(-strengths * AFFIRMED).astype(np.float32)
        scores.append(-csr_array((doubts[found.kinds], cells), shape).expm1())
        clean.append(csr_array((CLEAN[found.kinds], cells), shape))
        for matrix in (scores[-1], clean[-1]):
            matrix.eliminate_zeros()
    return vstack(scores, format="csr"), vstack(clean, format="csr")


def _displacing(
    named: dict[Stems, Phrase], number: dict[Stems, int], links: set[tuple[int, int]]
) -> set[tuple[int, int]]:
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


def _learn_near(coded: CodedNotes, chosen: np.ndarray, marked: list[MarkedSpan]) -> NearRecord:
    notes = coded.notes
    held = (set(notes.words[notes.bounds[note] : notes.bounds[note + 1]].tolist()) for note in chosen)
    in_notes = Counter(notes.stems[word] for words in held for word in words)
    if coded.restricted:
        in_notes = Counter({stem: count for stem, count in in_notes.items() if stem in coded.names.spellings})
    in_spans = Counter(stem for _, stem in {(span.note, stem) for span in marked for stem in span.stems})
    return learn_near(coded.names.official, [(span.code, span.stems) for span in marked], in_spans, in_notes)
