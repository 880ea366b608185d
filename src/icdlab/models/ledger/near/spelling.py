"""How alike two medical words are spelt, across English and the Romance languages: "neumonía" and "pneumonia"."""

import re
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from scipy.sparse import csr_array

from icdlab.data.corpus import indicator

# Letters that the languages write differently, and endings
RESPELLINGS = [(re.compile(a), b) for a, b in [
    ("ph", "f"), ("y", "i"), ("ch|qu|k", "c"), ("h", ""), ("[ao]e", "e"), ("^es(?=[ctpf])", "s"), ("mm", "nm"),
    ("[tc]ion", "cion"), ("z", "c"), ("m(?=f)", "n"), (r"(.)\1", r"\1"), ("[aeio]{1,4}$", ""),
]]  # fmt: skip
LONGEST_WORD = 40


@lru_cache(maxsize=100_000)
def trigrams(stem: str) -> tuple[str, ...]:
    """Those at the start count twice over, by its padding. A stem with a number or a mark has none."""
    if not stem.isalpha() or len(stem) > LONGEST_WORD:
        return ()
    for pattern, replacement in RESPELLINGS:
        stem = pattern.sub(replacement, stem)
    padded = f"<<{stem}"
    return tuple({padded[start : start + 3] for start in range(len(stem))})


class Spellings:
    def __init__(self, stems: Sequence[str]) -> None:
        self._trigrams = sorted({trigram for stem in stems for trigram in trigrams(stem)})
        self._own = self._vectors(stems).T.tocsr()

    def likeness(self, others: Sequence[str]) -> csr_array:
        """Others x own stems: the cosine of their sets of trigrams."""
        return self._vectors(others) @ self._own

    def _vectors(self, stems: Sequence[str]) -> csr_array:
        own = list(map(trigrams, stems))
        lengths = np.sqrt(np.array([max(1, len(grams)) for grams in own], np.float32))
        return csr_array(indicator(own, self._trigrams) / lengths[:, None])
