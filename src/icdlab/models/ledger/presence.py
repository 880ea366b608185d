"""Which notes have which phrases, before the meta-model has learned what each kind of mention is worth."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array, vstack

from icdlab.models.ledger.mentions import FACTOR_OF_KIND
from icdlab.models.ledger.notes import PLACES, Notes
from icdlab.models.ledger.phrases import PhraseFinder
from icdlab.text.assertions import ASSERTIONS, Assertion

NOTES_AT_ONCE = 2000
# By kind of mention
FIRST_STRENGTHS = np.where(FACTOR_OF_KIND["place"] == PLACES.index("opening"), 0.95, 0.6)
IS_CLEAN = (FACTOR_OF_KIND["gap"] <= 1) & (FACTOR_OF_KIND["covered"] == 0)


@dataclass(frozen=True)
class Presence:
    """Notes x phrases, from the mentions that have one assertion."""

    scores: csr_array
    clean: csr_array  # whether one is also close and uncovered


def find_presence(finder: PhraseFinder, notes: Notes, chosen: np.ndarray) -> tuple[Presence, Presence]:
    """Of what the patient is said to have, and of what a relative is."""
    parts: dict[Assertion, list[Presence]] = {"affirmed": [], "family": []}
    for start in range(0, len(chosen), NOTES_AT_ONCE):
        part = notes.take(chosen[start : start + NOTES_AT_ONCE])
        found, longest = finder.find(part)
        for assertion, so_far in parts.items():
            own = found.take(found.assertions == ASSERTIONS.index(assertion))
            kinds, shape = own.kinds(part, longest), (len(part), finder.count)
            cells = (part.note_of(own.first).astype(np.int32), own.concepts.astype(np.int32))
            doubts, clean = (
                np.log1p(-FIRST_STRENGTHS[kinds]).astype(np.float32),
                csr_array((IS_CLEAN[kinds], cells), shape),
            )
            clean.eliminate_zeros()
            so_far.append(Presence(-csr_array((doubts, cells), shape).expm1(), clean))
    of_patient, of_family = (
        Presence(
            vstack([part.scores for part in own], format="csr"), vstack([part.clean for part in own], format="csr")
        )
        for own in parts.values()
    )
    return of_patient, of_family
