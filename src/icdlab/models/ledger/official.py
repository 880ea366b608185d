"""The names that a code has from its classification, and from the user's table of titles."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from icdlab.features.glossary import Glossary
from icdlab.knowledge.codes import CodeSystem, is_family_history
from icdlab.models.ledger.qualifiers import ENGLISH
from icdlab.text.letters import fold
from icdlab.text.stems import Stems, stem, stems_of, what_a_relative_has

OPTIONAL = re.compile(
    r"\([^)]*\)|\[[^\]]*\]|,? ?\bunspecified (eye|side|site|type|organism|part)\b"
    r"|\b(unspecified|other specified|other|not elsewhere classified|uncomplicated|site not specified|NOS|NEC)\b"
    r"|\b(SAI|NEOM|no especificad[oa]s?)\b",
    re.I,
)
WITHOUT = re.compile(r"\bwithout\b[^,]*", re.I)
PLURAL = re.compile(r"(?<![isu])s$")


def official_names(code: str, title: str, system: CodeSystem) -> list[str]:
    """Title and inclusion terms, without the words that a note need not have."""
    whole = [OPTIONAL.sub(" ", name) for name in (title, *system.describe(code).terms)]
    plain = [
        " ".join(name.replace(",", " ").lower().split()) for name in (*map(partial(WITHOUT.sub, " "), whole), *whole)
    ]
    plain = [what_a_relative_has(name, ENGLISH) for name in plain] if is_family_history(title) else plain
    return [name for name in dict.fromkeys(plain) if name]


@dataclass(frozen=True)
class OfficialNames:
    """As near matching takes them.

    For notes in another language, English words are kept whole. Their stems have lost endings such as "-itis", which
    the other language keeps.
    """

    names: list[tuple[int, Stems]]  # each with its code
    english_stems: dict[str, str]  # of the words that are kept whole

    @classmethod
    def of(cls, codes: Sequence[str], titles: Sequence[str], system: CodeSystem, language: str) -> OfficialNames:
        names, english_stems = set[tuple[int, Stems]](), dict[str, str]()
        for place, (code, title) in enumerate(zip(codes, titles, strict=True)):
            official = system.describe(code).title
            for name in official_names(code, official, system):
                whole = {} if language == ENGLISH else _whole_words(name)
                english_stems |= {word: own for own, word in whole.items()}
                names.add((place, tuple(sorted(whole.get(own, own) for own in stems_of(name, ENGLISH)))))
            if title != official:
                names.update((place, stems_of(name, language)) for name in official_names("", title, CodeSystem()))
        return cls(sorted(name for name in names if name[1]), dict(sorted(english_stems.items())))

    def translate(self, glossary: Glossary, language: str) -> Glossary:
        """A glossary of words, in terms of the notes' stems and of these names."""
        used = {word for _, name in self.names for word in name}
        found: Glossary = {}
        for written, neighbours in glossary.items():
            for titled, cosine in neighbours.items():
                source, forms = stem(fold(written), language), {_singular(fold(titled)), stem(fold(titled), language)}
                for word in sorted((forms & used) - {source}) if source else ():
                    own = found.setdefault(source, {})
                    own[word] = max(cosine, own.get(word, 0))
        return found


def _whole_words(name: str) -> dict[str, str]:
    """By their English stems."""
    return {own: _singular(word) for word in re.findall(r"[a-z]+", fold(name)) if (own := stem(word, ENGLISH))}


def _singular(word: str) -> str:
    return word[:-3] + "y" if word.endswith("ies") else PLURAL.sub("", word)
