"""The words and marks of a sentence, and the cues among them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from icdlab.text.language import Language, Role
from icdlab.text.letters import fold

WORD = re.compile(
    r"[^\W_]+(?:'[^\W\d_]+|(?<=\d)[.,/:]\d+)*"
    r"|\[\*\*[^\[\]\n]{0,100}\*\*\]|_{3,}"  # MIMIC's masks
    r"|\[ ?[x✓✔]? ?\]|\( \)|\(x\)|\( ?[-+] ?\)"  # boxes and signs
    r"|(?<=\s)--?(?=\s)|[^\s_]|\t"
)
DASH = "–"  # stands for a hyphen with space on both sides, which parts clauses and joins no words
EMPTY_BOX, TICKED_BOX = "☐", "☒"
SPELLED = dict.fromkeys(("[]", "[ ]", "[  ]", "( )", "□"), EMPTY_BOX) | {"( - )": "(-)", "( + )": "(+)", "--": DASH}
SPELLED |= dict.fromkeys(("[x]", "[ x ]", "[x ]", "[ x]", "(x)", "[✓]", "[✔]", "☑", "✓", "✔"), TICKED_BOX)


@dataclass(frozen=True, slots=True)
class Words:
    """In lower case, without accents or apostrophes. Marks count as words."""

    texts: list[str]
    starts: list[int]
    ends: list[int]

    @classmethod
    def of(cls, folded: str, start: int = 0, end: int | None = None) -> Words:
        words = cls([], [], [])
        for match in WORD.finditer(folded, start, len(folded) if end is None else end):
            text, (first, last) = match[0], match.span()
            if not text.isalnum():
                is_dash = text == "-" and folded[first - 1 : first].isspace() and folded[last : last + 1].isspace()
                text = DASH if is_dash else SPELLED.get(text, text.replace("'", "") or text)
            words.texts.append(text)
            words.starts.append(first)
            words.ends.append(last)
        return words


@dataclass(frozen=True, slots=True)
class Cue:
    role: Role
    first: int  # among the sentence's words
    after: int


class CueFinder:
    """At each word the longest cue wins. Adverbs may stand within one, as in "cannot entirely be excluded"."""

    def __init__(self, language: Language) -> None:
        self._skipped = frozenset(language.adverbs)
        self._roles = {tuple(Words.of(fold(cue)).texts): role for role, cues in language.cues.items() for cue in cues}
        self._openings = {cue[:length] for cue in self._roles for length in range(1, len(cue) + 1)}
        self._first_words = {cue[0] for cue in self._roles}

    def find(self, words: Sequence[str]) -> Iterator[Cue]:
        done = 0
        for first in [place for place, word in enumerate(words) if word in self._first_words]:
            if first >= done and (cue := self._longest(words, first)):
                done = cue.after
                yield cue

    def _longest(self, words: Sequence[str], first: int) -> Cue | None:
        cue, so_far = None, tuple[str, ...]()
        for place in range(first, len(words)):
            if (longer := (*so_far, words[place])) in self._openings:
                so_far = longer
                cue = Cue(self._roles[longer], first, place + 1) if longer in self._roles else cue
            elif words[place] not in self._skipped or place - first > 8:
                break
        return cue
