"""The names that codes have before any counting: official ones, coders' spans and the user's own."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from icdlab.data.corpus import Corpus
from icdlab.features.glossary import Glossary
from icdlab.features.words import common_terms
from icdlab.files.tables import read_table
from icdlab.knowledge.codes import CodeSystem, is_family_history
from icdlab.models.ledger.official import OfficialNames, official_names
from icdlab.models.ledger.phrases import MAX_WORDS, Phrase
from icdlab.models.ledger.qualifiers import qualifiers_of_title
from icdlab.models.ledger.vocabulary import Counting
from icdlab.text.letters import Letters, fold
from icdlab.text.stems import Stems, stem, stems_of, what_a_relative_has

VAGUE = re.compile(r"unspecified|\b(SAI|NEOM)\b|no especificad", re.I)
HAS_QUALIFIER = re.compile(r"\d|left|right|bilateral|derech|izquierd|\b(?:[a-e]|[ivx]{1,4})\b", re.I)
WORD = re.compile(r"[^\W_]+(?:'[^\W\d_]+)?")


class MarkedSpan(NamedTuple):
    """Words that a coder gave as evidence."""

    note: int
    code: int
    stems: Stems
    words: str


def counting_of(titles: Sequence[str], language: str, counts_denied: bool = False) -> Counting:
    qualified = {code: title for code, title in enumerate(titles) if HAS_QUALIFIER.search(title)}
    return Counting(
        language=language,
        codes=len(titles),
        family_codes=[code for code, title in enumerate(titles) if is_family_history(title)],
        qualifiers={code: own for code, title in qualified.items() if (own := qualifiers_of_title(title, language))},
        counts_denied=counts_denied,
    )


@dataclass(frozen=True)
class Names:
    """Codes are numbered by their place in `codes`, and notes by theirs among the fitted ones."""

    codes: list[str]
    counting: Counting
    vague: np.ndarray  # per code: its title says "unspecified"
    given: dict[tuple[Stems, int], str]  # official and the user's, for codes that occur
    official: list[tuple[int, Stems]]  # for all codes: the system's in English, and the user's titles
    is_listed: np.ndarray  # per code: it would be known even if no note had it
    english_stems: dict[str, str]  # of the words that `official` keeps whole
    glossary: Glossary  # from the notes' stems to the words of `official`
    marked: list[MarkedSpan]
    banned: set[Stems]
    spellings: dict[str, str]  # a word for each stem that may be mined

    @classmethod
    def collect(
        cls,
        corpus: Corpus,
        rows: np.ndarray,
        seen: list[str],
        unseen: bool,
        edits: Path | None,
        cores: int,
        inherited: Sequence[tuple[str, str]],
        glossary: Glossary,
    ) -> Names:
        system, language = corpus.system, corpus.record.language
        listed = _listed_codes(corpus) if unseen else seen
        codes, own_titles = list(dict.fromkeys(seen + listed)), corpus.record.all_titles
        number = {code: place for place, code in enumerate(codes)}
        titles = [own_titles.get(code) or system.describe(code).title for code in codes]
        names = [
            (name, place) for place, code in enumerate(seen) for name in official_names(code, titles[place], system)
        ]
        labels = {code: number[code] for code in corpus.labels}
        added, banned = _read_edits(edits, labels, system, language) if edits else ([], set())
        added += [(name, number[code]) for name, code in inherited if code in number]
        # A category of ICD-9 has no title here, but its members do.
        described = [
            title or "; ".join(system.describe(code).terms[:1]) * code.startswith("V")
            for code, title in zip(codes, titles, strict=True)
        ]
        counting = counting_of(described, language, corpus.record.codes_denied)
        added = [
            (what_a_relative_has(name, language) if counting.is_family[code] else name, code) for name, code in added
        ]
        given = {(stems_of(name, language), code): name for name, code in names + added}
        official = OfficialNames.of(codes, titles, system, language)
        return cls(
            codes=codes,
            counting=counting,
            vague=np.array([bool(VAGUE.search(title)) for title in titles]),
            given={key: name for key, name in given.items() if 0 < len(key[0]) <= MAX_WORDS},
            official=official.names,
            is_listed=np.isin(codes, listed),
            english_stems=official.english_stems,
            glossary=official.translate(glossary, language),
            marked=list(_marked(corpus, rows, number, counting)),
            banned=banned,
            spellings=_spellings(corpus, cores),
        )

    def phrases(self, marked: list[MarkedSpan]) -> dict[Stems, Phrase]:
        """A phrase is called by its official name, or else as coders most often marked it."""
        wordings = Counter((span.stems, span.words) for span in marked if len(span.stems) <= MAX_WORDS)
        named = dict(key for key, _ in reversed(wordings.most_common())) | {
            stems: name for (stems, _), name in self.given.items()
        }
        return {stems: Phrase(name, stems, True) for stems, name in named.items() if stems not in self.banned}


def _listed_codes(corpus: Corpus) -> list[str]:
    """The system's diagnoses, or where it has no list, the codes that the user gave titles."""
    system, record = corpus.system, corpus.record
    codes = system.diagnosis_codes() or [code for code, title in record.all_titles.items() if title]
    codes = codes if record.level == "full" else [system.category(code) for code in codes]
    return [code for code in codes if code not in record.excluded]


def _marked(corpus: Corpus, rows: np.ndarray, number: Mapping[str, int], counting: Counting) -> Iterator[MarkedSpan]:
    """In restricted data, only wordings that several patients share."""
    found, patients = [], dict[str, set[int]]()
    for note, (row, text) in enumerate(zip(rows, corpus.texts(rows), strict=True)) if corpus.spans else ():
        for code in filter(number.__contains__, corpus.codes[row]):
            for pieces in corpus.spans.get((row, code), []):
                words = " ".join(" ".join(text[start:end] for start, end in pieces).lower().split())
                words = what_a_relative_has(words, counting.language) if counting.is_family[number[code]] else words
                found.append(MarkedSpan(note, number[code], stems_of(words, corpus.record.language), words))
                patients.setdefault(words, set()).add(corpus.patients[row])
    shared = {
        words for words, own in patients.items() if len(own) >= corpus.min_patients(1) and corpus.may_store(words)
    }
    return (span for span in found if span.stems and span.words in shared)


def _words(text: str) -> list[str]:
    return WORD.findall(Letters(text).text.lower())


def _spellings(corpus: Corpus, cores: int) -> dict[str, str]:
    counts = common_terms(corpus, _words, 2, cores)
    words = sorted(counts, key=lambda word: (counts[word], word))
    return {key: word for word in words if (key := stem(fold(word).replace("'", ""), corpus.record.language))}


def _read_edits(
    path: Path, number: Mapping[str, int], system: CodeSystem, language: str
) -> tuple[list[tuple[str, int]], set[Stems]]:
    """A table of `term,code`. A term without a code is struck from the vocabulary."""
    added, banned = [], set()
    for row in read_table(path, ["term", "code"]):
        term, code = row.key("term"), row.text("code").strip()
        if not 0 < len(stems_of(term, language)) <= MAX_WORDS:
            raise row.error(f"a term has 1 to {MAX_WORDS} content words")
        if not code:
            banned.add(stems_of(term, language))
        elif (spelled := system.typed(code)) in number:
            added.append((term, number[spelled or ""]))
        else:
            raise row.error("this code is not one of the cohort's labels")
    return added, banned
