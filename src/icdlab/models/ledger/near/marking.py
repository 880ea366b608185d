"""How likely coders are to mark a word, by its spelling and by the words around it in its noun phrase."""

from collections.abc import Callable, Iterator, Mapping, Sequence

import numpy as np
from scipy.sparse import csr_array
from scipy.special import expit

from icdlab.models.ledger.notes import Notes
from icdlab.models.parts.regression import logistic_regression

EDGE, INTERCEPT = "|", ""  # beyond the noun phrase; the weight that every word gets
PENALTY, SMALLEST_WEIGHT = 3.0, 0.005
# Each trait is a view of the stem at some distance from the word.
TRAITS: dict[str, tuple[int, Callable[[str], str]]] = {
    **{f"stem{distance:+}": (distance, str) for distance in range(-3, 4)},
    **{f"ending{distance:+}": (distance, lambda stem: stem[-3:]) for distance in (-1, 0, 1)},
    "last2": (0, lambda stem: stem[-2:]),
    "last4": (0, lambda stem: stem[-4:]),
    "first4": (0, lambda stem: stem[:4]),
    "first6": (0, lambda stem: stem[:6]),
    "length": (0, lambda stem: str(min(len(stem), 12))),
}


def marking_chances(notes: Notes, weights: Mapping[str, float]) -> np.ndarray:
    logits = np.full(len(notes.words), weights.get(INTERCEPT, 0.0))
    for values, value_of_word in _traits(notes, notes.stems) if weights else ():
        logits += np.array([weights.get(value, 0.0) for value in values])[value_of_word]
    return np.asarray(expit(logits), np.float32)


def learn_marking(
    notes: Notes, stems: Sequence[str], is_marked: np.ndarray, is_example: np.ndarray, patients: np.ndarray, least: int
) -> dict[str, float]:
    """A logistic regression on the traits that `least` patients share.

    `stems` stands in for the notes' own, with those blanked that may not be stored. The arrays are by word.
    """
    if len(np.unique(is_marked[is_example])) < 2:
        return {}
    numbers: dict[str, int] = {}
    columns = np.stack(
        [
            np.array([numbers.setdefault(value, len(numbers)) for value in values], np.int32)[value_of_word[is_example]]
            for values, value_of_word in _traits(notes, stems)
        ],
        axis=1,
    )
    owned = np.unique(patients[is_example, None].astype(np.int64) * len(numbers) + columns)
    shared = np.flatnonzero(np.bincount(owned % len(numbers), minlength=len(numbers)) >= least)
    if not len(shared):
        return {}
    bounds = np.arange(len(columns) + 1, dtype=np.int32) * columns.shape[1]
    traits = csr_array((np.ones(columns.size), columns.ravel(), bounds), (len(columns), len(numbers)))
    coefficients, intercept = logistic_regression(traits[:, shared], is_marked[is_example], PENALTY)
    weights = zip(np.array(list(numbers), object)[shared], coefficients.round(3).tolist(), strict=True)
    kept = {value: weight for value, weight in weights if abs(weight) >= SMALLEST_WEIGHT}
    return kept | {INTERCEPT: round(intercept, 3)}


def _traits(notes: Notes, stems: Sequence[str]) -> Iterator[tuple[list[str], np.ndarray]]:
    """For each trait, its values and each word's place among them. Pairs of neighbours come last."""
    used, words = np.unique(notes.words, return_inverse=True)
    spelled, places = [*(stems[word] for word in used), EDGE], np.arange(len(words))

    def at(distance: int) -> np.ndarray:
        there = (places + distance).clip(0, len(words) - 1)
        return np.where((there == places + distance) & (notes.runs[there] == notes.runs), words[there], len(used))

    for name, (distance, view) in TRAITS.items():
        yield [f"{name} {view(stem)}" for stem in spelled], at(distance)
    for distance in (-1, 1):
        pairs, pair_of_word = np.unique(words * len(spelled) + at(distance), return_inverse=True)
        sides = (divmod(pair, len(spelled)) for pair in pairs.tolist())
        yield [f"pair{distance:+} {spelled[own]} {spelled[other]}" for own, other in sides], pair_of_word
