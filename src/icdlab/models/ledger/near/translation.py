"""What coders' spans teach about words, when each is laid beside its code's official names."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from icdlab.models.ledger.near.record import Translations
from icdlab.text.stems import Stems

ROUNDS = 6
NOTHING = ""  # what a word translates when the names have no word for it
ALREADY_ALIKE = 20  # how much likelier a pair starts out whose words are known to be alike
LEAST_TRANSLATION, LEAST_IMPLICATION = 0.5, 0.6
# A translation's strength grows slowly with its evidence, and is 1 well before that is certain.
TRANSLATION_SCALE, TRANSLATION_POWER = 1.5, 0.35
USUAL_NECESSITY, WEIGHT_OF_THE_USUAL = 0.65, 2


class Wording(NamedTuple):
    """A way in which coders marked a code."""

    stems: Stems
    official: Sequence[Stems]
    weight: float  # less where the code has many wordings


def translations(wordings: Sequence[Wording], known: Translations) -> Translations:
    """IBM model 1: each marked word translates one word of its code's official names, or none."""
    cells: dict[tuple[str, str], int] = {}
    options, sizes = list[int](), list[int]()
    for wording in wordings:
        words = [NOTHING, *sorted(set().union(*wording.official))]
        options += [cells.setdefault((stem, word), len(cells)) for stem in wording.stems for word in words]
        sizes += [len(words)] * len(wording.stems)
    if not cells:
        return {}
    stem_of, word_of = (np.unique(side, return_inverse=True)[1] for side in zip(*cells, strict=True))
    prior = 1 + ALREADY_ALIKE * np.array([known[stem].get(word, 0) for stem, word in cells])
    cell_of, use_of, chance = np.array(options), np.repeat(np.arange(len(sizes)), sizes), np.ones(len(cells))
    for _ in range(ROUNDS):
        weights = (chance * prior)[cell_of]
        counts = np.bincount(cell_of, weights / np.bincount(use_of, weights)[use_of])
        chance = counts / (np.bincount(word_of, counts)[word_of] + 0.5)
    both_ways = chance * counts / (np.bincount(stem_of, counts)[stem_of] + 0.5)
    strengths = np.minimum(1, TRANSLATION_SCALE * both_ways**TRANSLATION_POWER)
    found: Translations = {}
    for (stem, word), strength in zip(cells, strengths.tolist(), strict=True):
        if word != NOTHING and strength >= LEAST_TRANSLATION:
            found.setdefault(stem, {})[word] = round(strength, 3)
    return found


def implications(wordings: Sequence[Wording], known: Translations) -> Translations:
    """One word may stand for several, as "carcinoma" does for "malignant neoplasm"."""
    uses, unsaid = defaultdict[str, float](float), defaultdict[tuple[str, str], float](float)
    for wording in wordings:
        name = _closest(wording, known)
        for stem in wording.stems:
            uses[stem] += wording.weight
            others = [other for other in wording.stems if other != stem]
            for word in name:
                unsaid[stem, word] += wording.weight * (1 - _said(word, others, known))
    found: Translations = {}
    for (stem, word), count in unsaid.items():
        if (strength := (max(0, count) / (uses[stem] + 1.5)) ** 0.5) >= LEAST_IMPLICATION:
            found.setdefault(stem, {})[word] = round(strength, 3)
    return found


def necessities(wordings: Sequence[Wording], known: Translations) -> dict[str, float]:
    """Coders do without the "essential" of "essential hypertension", and never without its other word."""
    said, named = defaultdict[str, float](float), defaultdict[str, float](float)
    for wording in wordings:
        shares = {word: _said(word, wording.stems, known) for word in _closest(wording, known)}
        for word, share in shares.items() if any(shares.values()) else ():
            said[word] += wording.weight * share
            named[word] += wording.weight
    usual = USUAL_NECESSITY * WEIGHT_OF_THE_USUAL
    return {word: round((said[word] + usual) / (named[word] + WEIGHT_OF_THE_USUAL), 3) for word in sorted(named)}


def wordings_of(marked: Sequence[tuple[int, Stems]], official: Sequence[tuple[int, Stems]]) -> list[Wording]:
    """From distinct pairs of a code and a name."""
    names: dict[int, list[Stems]] = {}
    for code, stems in official:
        names.setdefault(code, []).append(stems)
    counts = Counter(code for code, _ in marked)
    return [Wording(stems, names[code], counts[code] ** -0.5) for code, stems in marked if code in names]


def strongest(*tables: Translations) -> Translations:
    found: Translations = {}
    for table in tables:
        for stem, words in table.items():
            own = found.setdefault(stem, {})
            own |= {word: max(strength, own.get(word, 0)) for word, strength in words.items()}
    return found


def _said(word: str, stems: Sequence[str], known: Translations) -> float:
    return max((known[stem].get(word, 0) for stem in stems), default=0)


def _closest(wording: Wording, known: Translations) -> Stems:
    return max(
        wording.official, key=lambda name: sum(_said(word, wording.stems, known) for word in name) / (len(name) + 0.5)
    )
