"""How far each cue of a sentence reaches, decided from the sentence's clauses, lists and brackets."""

from collections.abc import Iterator, Sequence
from typing import cast

from icdlab.text.assertions import Assertion, Scope
from icdlab.text.language import Language, Role
from icdlab.text.words import DASH, EMPTY_BOX, TICKED_BOX, Cue

LONGEST_SCOPE, LONGEST_ITEM, LONGEST_SUBJECT = 60, 6, 25  # in words
WALLS = frozenset([DASH, "|", "\t", "+", "(+)", "=", ";", "!", EMPTY_BOX, TICKED_BOX])  # that no scope passes
CLAUSE_ENDS = WALLS | {".", ",", ":", "(", ")", "[", "]", "?"}
OPENING, CLOSING = ("(", "["), (")", "]")
FORWARD: dict[Role, Assertion] = {
    "negated": "negated",
    "hypothetical": "hypothetical",
    "uncertain": "uncertain",
    "family": "family",
}
BACKWARD: dict[Role, Assertion] = {
    "negated_after": "negated",
    "hypothetical_after": "hypothetical",
    "uncertain_after": "uncertain",
    "family_after": "family",
}
NEGATING = ("negated", "negated_verb", "negated_either")


class Sentence:
    def __init__(self, words: Sequence[str], cues: Sequence[Cue], language: Language) -> None:
        self.words, self.cues, self.language = words, cues, language
        self._starting = {cue.first: cue for cue in cues}
        self._ending = {cue.after: cue for cue in cues}

    def scopes(self) -> Iterator[Scope]:
        for cue in self.cues:
            for assertion, words in self._governed(cue):
                if words:
                    yield Scope(assertion, words, range(cue.first, cue.after))

    def _governed(self, cue: Cue) -> Iterator[tuple[Assertion, range]]:
        role, is_last = cue.role, self._ends_clause(cue.after)
        if role == "negated" and self._is_of_adjective(cue):
            yield "negated", range(cue.after, cue.after + 1)
        elif role in FORWARD:
            assertion = FORWARD[role]
            if (
                is_last
                and assertion != "negated"
                and self._word(cue.after) != ":"
                and self._word(cue.first - 1).isalnum()
            ):
                yield assertion, self._backward(cue)  # "pneumonia is possible"
            else:
                yield from ((assertion, words) for words in self._forward(cue, assertion))
        elif role in BACKWARD:
            yield BACKWARD[role], self._backward(cue)
        elif role == "hypothetical_word":
            yield "hypothetical", self._just_before(cue, 3)
        elif role == "negated_word":
            first = cue.after + (self._word(cue.after) == "-")
            yield "negated", range(first, min(first + 1, len(self.words)))
        elif role == "negated_verb":
            yield from (("negated", words) for words in self._after_negated_verb(cue))
        elif role == "negated_either":
            yield "negated", self._either_side(cue)
        elif role == "relative":
            yield from (("family", words) for words in self._of_relative(cue))

    def _forward(self, cue: Cue, assertion: Assertion) -> Iterator[range]:
        """To the end of the clause, and on through a list. An aside, as in "no tablets for gout", is left out."""
        language, start = self.language, cast(int | None, cue.after)
        depth, place, is_direct = 0, cue.after, True  # direct: nothing but fillers has come since the cue
        takes_list = assertion != "uncertain" and self.words[cue.after - 1] not in language.repeated_cues
        takes_list |= self.words[cue.first] in language.enumerators
        while place < min(len(self.words), cue.after + LONGEST_SCOPE):
            word, other = self.words[place], self._starting.get(place)
            depth += (word in OPENING) - (word in CLOSING)
            if depth < 0 or (other and other.role == "stop"):
                break
            if depth == 0 and not is_direct and self._ends_scope(place, assertion, takes_list):
                break
            is_aside = other is not None and other.role == "aside" and not is_direct and assertion != "family"
            is_had = is_direct and assertion == "hypothetical" and word in language.possessives  # "if her pain worsens"
            if (is_aside or is_had) and start is not None:
                yield range(start, place)
                start = None
            elif start is None and (word == "," or word in language.closing_conjunctions + language.enumerators):
                start = place
            takes_list |= (
                word in language.enumerators or word == ":" or (is_direct and word in language.verbs_of_having)
            )
            is_direct = is_direct and (other is not None or word in language.fillers or word in (":", DASH))
            place = other.after if other else place + 1
        if start is not None:
            yield range(start, place)

    def _ends_scope(self, place: int, assertion: Assertion, takes_list: bool) -> bool:
        """None of this ends a scope at its very start: "never diagnosed with" and "if she has" are still governed."""
        word, other, language = self.words[place], self._starting.get(place), self.language
        if other and other.role == "clause":
            return assertion != "family" or self._names_patient(other)
        if word == ":":
            return self._word(place - 1) not in language.list_openers
        if word == "," or word in language.conjunctions:
            return not self._list_goes_on(place, assertion, takes_list)
        return word in WALLS

    def _is_of_adjective(self, cue: Cue) -> bool:
        """As in "dolor no irradiado", where the negation follows a noun and is of one word."""
        word, language = self._word(cue.after), self.language
        is_adjective = self.words[cue.first] == "no" and word.endswith(language.adjective_endings)
        return is_adjective and not self._begins_clause(cue.first) and word not in language.fillers

    def _names_patient(self, cue: Cue) -> bool:
        return not self.language.patient_words.isdisjoint(self.words[cue.first : cue.after])

    def _list_goes_on(self, comma: int, assertion: Assertion, takes_list: bool) -> bool:
        """Whether what follows a comma or an "and" is one more item, and no statement of its own."""
        language, first = self.language, comma + 1
        if self._word(first) in language.conjunctions + language.closing_conjunctions:
            return True  # it is decided there
        if takes_list and self._word(first) in language.enumerators:
            return True
        other, item = self._starting.get(first), self._item(first)
        if assertion == "family":
            return not (other and other.role in NEGATING)
        if other and other.role != "pseudo":
            return other.role in NEGATING and assertion == "hypothetical"
        if self._word(first) in language.subjects or not language.verbs.isdisjoint(item[:1]):
            return False
        if self.words[comma] == "," and self._is_closed(first):
            return True
        if not takes_list:
            return assertion == "uncertain" and self.words[comma] != ","
        edges = [*item[:1], *item[-1:]]
        is_statement = not (language.verbs.isdisjoint(item) and language.findings.isdisjoint(edges))
        is_measure = any(word[0].isdigit() for word in edges) and language.qualified.isdisjoint(item)
        return bool(item) and len(item) <= LONGEST_ITEM and not is_statement and not is_measure

    def _item(self, first: int) -> Sequence[str]:
        last, ends = first, self.language.conjunctions + self.language.closing_conjunctions
        while not self._ends_clause(last) and self.words[last] not in ends and last - first <= LONGEST_ITEM:
            if last > first and last in self._starting and self._starting[last].role in ("stop", "clause", "aside"):
                break
            last += 1
        return self.words[first:last]

    def _is_closed(self, first: int) -> bool:
        """Whether an "or" comes before anything that would end a list."""
        for place in range(first, min(len(self.words), first + LONGEST_SCOPE)):
            word, other = self.words[place], self._starting.get(place)
            if word in self.language.closing_conjunctions:
                return True
            if (
                word in WALLS
                or word in self.language.verbs
                or (other and other.role not in ("pseudo", "aside", "negated_word"))
            ):
                return False
        return False

    def _after_negated_verb(self, cue: Cue) -> Iterator[range]:
        """ "Does not have" denies all that follows. "Not taking" denies only the next few words."""
        verb = cue.after
        while self._word(verb) in self.language.adverbs or self._word(verb) in self.language.auxiliaries:
            verb += 1
        if self._word(verb) in self.language.verbs_of_having:
            yield from self._forward(cue, "negated")
            return
        last = verb + 1
        while (
            not self._ends_clause(last)
            and last not in self._starting
            and self.words[last] not in self.language.conjunctions
        ):
            if self.words[last] in self.language.prepositions or last - verb > LONGEST_ITEM:
                break
            last += 1
        yield range(cue.after, min(last, len(self.words)))

    def _either_side(self, cue: Cue) -> range:
        """ "HIV negative", "negative troponin", "(-) fever"."""
        has_before = self._word(cue.first - 1) == "-" or not self._begins_clause(cue.first)
        is_last = self._ends_clause(cue.after) or self._word(cue.after) in self.language.function_words
        is_sign = not self.words[cue.first].isalnum() and self._word(cue.first) != "-"
        if has_before and is_last:
            return self._backward(cue)
        if is_last and self._word(cue.first - 1) in OPENING:
            return self._just_before(Cue(cue.role, cue.first - 1, cue.after), LONGEST_ITEM)
        signs_follow = not self._word(len(self.words) - 1 - (self.words[-1] == ".")).isalnum()
        if has_before and (signs_follow if is_sign else self._word(cue.first - 1) not in self.language.function_words):
            return self._just_before(cue, 2)
        return range(cue.after, cue.after + len(self._item(cue.after)))

    def _backward(self, cue: Cue) -> range:
        """The clause before the cue. With a verb of its own, as in "were negative", a list may be its subject."""
        language, place = self.language, cue.first
        while self._word(place - 1) in language.adverbs or self._word(place - 1) in language.auxiliaries:
            place -= 1
        has_verb = not language.auxiliaries.isdisjoint(self.words[place : cue.after])
        place -= self._word(place - 1) in (":", DASH, "(") or (self._word(place - 1) == "," and not has_verb)
        may_be_list, depth = False, 0
        while place > max(0, cue.first - LONGEST_SUBJECT):
            word, other = self.words[place - 1], self._ending.get(place)
            depth += (word in CLOSING) - (word in OPENING)
            is_joint = word in language.conjunctions or word in language.closing_conjunctions
            may_be_list |= is_joint and (has_verb or self.words[cue.after - 1] in language.plural_results)
            is_wall = (
                word in WALLS
                or word == ":"
                or word in language.verbs
                or ((word == "," or is_joint) and not may_be_list)
            )
            if depth < 0 or (
                depth == 0 and (is_wall or (other and other.role not in ("pseudo", "aside", "negated_word")))
            ):
                break
            place -= 1
        return range(place, cue.first)

    def _just_before(self, cue: Cue, most: int) -> range:
        place = cue.first - (self._word(cue.first - 1) == "-")
        earliest = max(0, place - most)
        while place > earliest and (self._word(place - 1).isalnum() or self._word(place - 1) == "-"):
            if self.words[place - 1] in self.language.function_words or place in self._ending:
                break
            place -= 1
        return range(place, cue.first)

    def _of_relative(self, cue: Cue) -> Iterator[range]:
        """A relative may have the condition, or only report it or come along."""
        language, before, after = self.language, cue.first - 1, cue.after
        while self._word(before) in language.before_relatives:
            before -= 1
        while self._word(after) in language.adverbs or self._word(after) in language.auxiliaries:
            after += 1
        has_it = self._word(cue.after + (self._word(cue.after) == ",")) in language.relative_pronouns
        is_last = self._ends_clause(cue.after) or self._word(cue.after) in language.conjunctions
        if self._word(before) in language.holder_prepositions or (self._word(before) in ("(", ":", DASH) and is_last):
            yield self._backward(Cue(cue.role, before + (not self._word(before).isalnum()), cue.after))
        if self._word(after) in language.verbs_of_informants:
            return
        is_bystander = (
            self._word(before) in language.prepositions and self._word(before - 1) not in language.list_openers
        )
        if has_it or not (is_bystander or self._word(before) in language.ages):
            yield from self._forward(cue, "family")

    def _word(self, place: int) -> str:
        return self.words[place] if 0 <= place < len(self.words) else ""

    def _ends_clause(self, place: int) -> bool:
        return place >= len(self.words) or self.words[place] in CLAUSE_ENDS

    def _begins_clause(self, place: int) -> bool:
        return not self._word(place - 1).isalnum()
