"""Which words of the codes' names a word of a note stands for: itself, those spelt like it, and its translations."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy.sparse import csr_array

from icdlab.models.ledger.near.record import Translations
from icdlab.models.ledger.near.spelling import Spellings

MIN_LIKENESS, SHORTEST_TO_RESPELL, LIKENESS_POWER = 0.6, 4, 1.5
BY_STEM = 0.9  # "hepático" is less like "hepatitis" than "hepatitis" is, though English gives them one stem


class Lexicon:
    def __init__(self, words: Sequence[str], english_stems: Mapping[str, str]) -> None:
        self.words, self.numbers = list(words), {word: number for number, word in enumerate(words)}
        self._whole, self._stemmed = Spellings(words), Spellings([english_stems.get(word, "") for word in words])

    def lookup(self, stems: Sequence[str], translations: Translations) -> list[dict[str, float]]:
        """For each stem, how surely it stands for each word."""
        alike = self._whole.likeness(stems).maximum(BY_STEM * self._stemmed.likeness(stems)).tocoo()
        is_long = np.array([len(stem) >= SHORTEST_TO_RESPELL for stem in stems], bool)
        kept = (alike.data >= MIN_LIKENESS) & is_long[alike.row]
        found: list[dict[str, float]] = [{} for _ in stems]
        for row, column, strength in zip(
            alike.row[kept].tolist(),
            alike.col[kept].tolist(),
            (alike.data[kept] ** LIKENESS_POWER).tolist(),
            strict=True,
        ):
            found[row][self.words[column]] = strength
        for own, stem in zip(found, stems, strict=True):
            for word, strength in {**translations.get(stem, {}), stem: 1.0}.items():
                if word in self.numbers:
                    own[word] = max(strength, own.get(word, 0))
        return found

    def meanings(self, stems: Sequence[str], translations: Translations) -> csr_array:
        """The same, as these stems x the names' words."""
        found = self.lookup(stems, translations)
        strengths = np.array([strength for own in found for strength in own.values()], np.float32)
        columns = np.array([self.numbers[word] for own in found for word in own], np.int32)
        bounds = np.cumsum([0, *map(len, found)], dtype=np.int32)
        return csr_array((strengths, columns, bounds), (len(stems), len(self.words))).sorted_indices()
