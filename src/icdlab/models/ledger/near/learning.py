"""What near matching learns from some coded notes: the codes' names, what their words mean, and what coders mark."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array

from icdlab.models.ledger.coded_notes import CodedNotes
from icdlab.models.ledger.names import MarkedSpan
from icdlab.models.ledger.near.lexicon import Lexicon
from icdlab.models.ledger.near.marking import learn_marking
from icdlab.models.ledger.near.record import UNSEEN, CodeName, Limits, NearRecord, Translations
from icdlab.models.ledger.near.translation import implications, necessities, strongest, translations, wordings_of
from icdlab.models.ledger.phrases import Phrase, PhraseFinder
from icdlab.models.ledger.presence import find_presence
from icdlab.text.stems import Stems

LIMITS = Limits(per_window=10, per_run=20, least_match=0.4)
MAX_NOTES_FOR_MARKING = 2000
Name = tuple[int, Stems]  # with its code


def learn_near(coded: CodedNotes, chosen: np.ndarray, marked: Sequence[MarkedSpan]) -> NearRecord:
    """From the `chosen` notes alone, and the spans that were `marked` in them."""
    names, is_seen = coded.names, coded.targets[chosen].sum(axis=0) > 0
    # A code that no list has is known only from its notes, so a held-out note must not bring its names along.
    official = [(code, stems) for code, stems in names.official if names.is_listed[code] or is_seen[code]]
    markings = Counter((code, stems) for _, code, stems in {(span.note, span.code, span.stems) for span in marked})
    translated, necessity = learn_words(official, sorted(markings), names.english_stems, names.glossary)
    counts = _count_notes(coded, chosen, sorted({*markings, *(name for name in official if is_seen[name[0]])}))
    return NearRecord(
        names=[
            CodeName(code, is_official, " ".join(stems), markings[code, stems], *counts.get((code, stems), (0, 0)))
            for is_official, own in ((1, official), (0, sorted(markings)))
            for code, stems in own
        ],
        translations=translated,
        keyness=_keyness(coded, chosen, marked),
        english_stems=names.english_stems,
        necessity=necessity,
        marking=_marking(coded, chosen),
        limits=LIMITS,
    )


def learn_words(
    official: Sequence[Name], marked: Sequence[Name], english_stems: dict[str, str], glossary: Translations
) -> tuple[Translations, dict[str, float]]:
    """The translations, and the necessity of the official words. Each step builds on what is known by then."""
    wordings = wordings_of(marked, official)
    lexicon = Lexicon(sorted({word for own in wordings for name in own.official for word in name}), english_stems)
    stems = sorted({stem for wording in wordings for stem in wording.stems})
    alike = dict(zip(stems, lexicon.lookup(stems, glossary), strict=True))
    learned = translations(wordings, alike)
    known = strongest(alike, learned)
    return strongest(glossary, learned, implications(wordings, known)), necessities(wordings, known)


def _count_notes(coded: CodedNotes, chosen: np.ndarray, names: Sequence[Name]) -> dict[Name, tuple[int, int]]:
    """How many notes have each name, and how many of those have its code."""
    if not names:
        return {}
    number = {stems: place for place, stems in enumerate(dict.fromkeys(stems for _, stems in names))}
    finder = PhraseFinder([Phrase("", stems, is_name=True) for stems in number])
    present = csr_array(find_presence(finder, coded.notes, chosen)[0].clean, dtype=np.int32)
    concepts, codes = np.array([(number[stems], code) for code, stems in names]).T
    together = (present.tocsc()[:, concepts] * coded.targets[chosen].tocsc()[:, codes]).sum(axis=0)
    return dict(zip(names, zip(present.sum(axis=0)[concepts].tolist(), together.tolist(), strict=True), strict=True))


def _keyness(coded: CodedNotes, chosen: np.ndarray, marked: Sequence[MarkedSpan]) -> dict[str, float]:
    notes = coded.notes
    held = (set(notes.words[notes.bounds[note] : notes.bounds[note + 1]].tolist()) for note in chosen)
    in_notes = Counter(notes.stems[word] for words in held for word in words)
    in_notes = Counter({stem: count for stem, count in in_notes.items() if coded.may_store(stem)})
    in_spans = Counter(stem for _, stem in {(span.note, stem) for span in marked for stem in span.stems})
    rare = [stem for stem, count in in_notes.items() if count <= 1]
    unseen = (sum(in_spans[stem] for stem in rare) + 1) / (len(rare) + 4)
    shares = {stem: round((in_spans[stem] + unseen) / (count + 1), 3) for stem, count in sorted(in_notes.items())}
    return shares | {UNSEEN: unseen}


def _marking(coded: CodedNotes, chosen: np.ndarray) -> dict[str, float]:
    """From the notes that have spans. Where denied words are not coded, their going unmarked teaches nothing."""
    own = np.intersect1d(chosen, coded.notes.note_of(coded.marks.words))[:MAX_NOTES_FOR_MARKING]
    notes = coded.notes.take(own)
    return learn_marking(
        notes,
        stems=[stem if coded.may_store(stem) else UNSEEN for stem in notes.stems],
        is_marked=np.isin(coded.notes.words_of(own), coded.marks.words),
        is_example=coded.names.counting.for_the_patient[notes.assertions],
        patients=np.repeat(coded.patients[own], np.diff(notes.bounds)),
        least=coded.min_patients,
    )
