"""Words and word pairs of the training notes that predict a code. This needs no evidence spans."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
from scipy.sparse import csr_array

from icdlab.models.ledger.notes import Notes
from icdlab.models.ledger.phrases import Phrase
from icdlab.models.parts.regression import logistic_regression
from icdlab.text.stems import BOUND, LIKE_A_KIND, plain_stems

GROUP, PAIR_GROUPS = 4000, 4  # patients are counted in groups; the commonest pairs show in the first few
MAX_PHRASES = 300_000
MIN_POSITIVES = 8  # a rarer code has only its names
LINKS_PER_POSITIVE, MAX_LINKS_PER_CODE, MAX_LINKS = 8, 4000, 600_000
MAX_NOTES = 6000  # of each class, in one code's regression


def mine_phrases(
    notes: Notes, chosen: np.ndarray, patients: np.ndarray, spellings: Mapping[str, str], least: int, language: str
) -> list[Phrase]:
    """The commonest words and adjacent pairs among those that at least `least` patients share."""
    width, allowed = len(notes.stems), np.array([stem in spellings for stem in notes.stems], bool)
    is_bound = np.array([BOUND in stem and stem.partition(BOUND)[0] in spellings for stem in notes.stems], bool)
    by_patient = chosen[np.argsort(patients[chosen], kind="stable")]
    cuts = np.flatnonzero(np.diff(patients[by_patient]))[GROUP - 1 :: GROUP] + 1
    keys: np.ndarray = np.empty(0, np.int64)
    counts: np.ndarray = np.empty(0)
    for number, group in enumerate(np.split(by_patient, cuts)):
        part = notes.take(group)
        words = part.words.astype(np.int64)
        owners = np.repeat(np.unique(patients[group], return_inverse=True)[1], np.diff(part.bounds))
        single = allowed[words] & ~part.is_cue
        pair = single[:-1] & (single | is_bound[words])[1:] & (np.diff(part.runs) == 0) & (np.diff(words) != 0)
        pair &= number < PAIR_GROUPS
        own = np.concatenate([(words * width + words)[single], (words[:-1] * width + words[1:])[pair]])
        owned = np.sort(own * GROUP + np.concatenate([owners[single], owners[:-1][pair]]))
        distinct = owned[np.diff(owned, prepend=-1) > 0] // GROUP
        if number == PAIR_GROUPS:  # pairs that are still too rare will stay so
            kept = (counts >= least) | (keys // width == keys % width)
            keys, counts = keys[kept], counts[kept]
        keys, which = np.unique(np.concatenate([keys, distinct]), return_inverse=True)
        counts = np.bincount(which, np.concatenate([counts, np.ones(len(distinct))]))
    order = np.argsort(-counts, kind="stable")[: min(MAX_PHRASES, int((counts >= least).sum()))]
    phrases = []
    for key in reversed(keys[order].tolist()):  # so that of a pair's two orders the commoner comes last, and stays
        stems = list(dict.fromkeys(notes.stems[word] for word in divmod(key, width)))
        phrases.append(
            Phrase(
                " ".join(spellings.get(stem) or stem.partition(BOUND)[2] for stem in stems), tuple(sorted(stems)), False
            )
        )
    return [phrase for phrase in phrases if not _is_misread(phrase, language)]


def _is_misread(phrase: Phrase, language: str) -> bool:
    """A saved phrase is known by its name, and "hepatitis A" may be spelled "hepatic a", which reads as "hepatic"."""
    is_at_risk = BOUND in "".join(phrase.stems) or any(map(LIKE_A_KIND.fullmatch, phrase.name.split()))
    return (is_at_risk or not phrase.name.replace(" ", "").isalpha()) and plain_stems(
        phrase.name, language
    ) != phrase.stems


@dataclass
class Regressions:
    coefficients: dict[tuple[int, int], float] = field(default_factory=dict)  # by concept and code
    intercepts: dict[int, float] = field(default_factory=dict)  # by code


def regress(
    scores: csr_array,
    targets: csr_array,
    wanted_codes: np.ndarray,
    named: set[tuple[int, int]],
    penalty: float,
    into: Regressions,
) -> None:
    """A logistic regression for each code with notes enough, on its names and its most associated phrases."""
    total, holders = scores.shape[0], targets.T.tocsr()
    sizes, occurs, columns = np.diff(holders.indptr), scores.sum(axis=0), scores.tocsc()
    codes = np.intersect1d(wanted_codes, np.flatnonzero((sizes >= MIN_POSITIVES) & (sizes <= total - MIN_POSITIVES)))
    wanted = np.minimum(LINKS_PER_POSITIVE * sizes, MAX_LINKS_PER_CODE)
    wanted = np.ceil(wanted * min(1, MAX_LINKS / max(1, wanted[codes].sum()))).astype(int)
    names_of: dict[int, list[int]] = {}
    for concept, code in named:
        names_of.setdefault(code, []).append(concept)
    for code in codes.tolist():
        gold, random = holders[[code]].toarray()[0], np.random.default_rng(code)
        both = scores[gold].sum(axis=0)
        expected = occurs * gold.mean()
        surprise = np.abs(both - expected) / np.sqrt(expected + 1)
        best = np.argpartition(-surprise, min(wanted[code], len(surprise) - 1))[: wanted[code]]
        concepts = np.union1d(best, np.array(names_of.get(code, []), int))
        positives, negatives = (random.permutation(np.flatnonzero(side))[:MAX_NOTES] for side in (gold, ~gold))
        rows = np.concatenate([positives, negatives])
        # Scaling by the log-odds ratio (Wang and Manning 2012) penalises telling phrases less.
        odds = ((both[concepts] + 1) / gold.sum()) / ((occurs[concepts] - both[concepts] + 1) / (~gold).sum())
        scale = 0.5 + 0.5 * np.abs(np.log(odds))
        features = csr_array(columns[:, concepts].tocsr()[rows] * scale)
        coefficients, intercept = logistic_regression(features, gold[rows], penalty, intercept_scale=10)
        into.coefficients |= {
            (c, code): w for c, w in zip(concepts.tolist(), (coefficients * scale).tolist(), strict=True)
        }
        sampling = np.log(len(negatives) / (~gold).sum() * gold.sum() / len(positives))
        into.intercepts[code] = float(intercept + sampling)
