"""Starter's account of one note: from problems to names, from names to complete codes, and then the rules."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from itertools import groupby

from icdlab.knowledge.codes import is_family_history
from icdlab.knowledge.tabular import is_within
from icdlab.models.ledger.account import Account, Line, Link, Match, line_names
from icdlab.models.ledger.notes import Notes
from icdlab.models.starter.index import Index
from icdlab.models.starter.leaves import Context, choose_leaves, encounter_of, side_of, usual_side
from icdlab.models.starter.matching import Candidate, Matcher
from icdlab.models.starter.problems import Problem, Role, Setting, find_problems, strengths_of_roles
from icdlab.models.starter.rules import EXTERNAL_CAUSES, rules_among
from icdlab.text.assertions import ASSERTIONS
from icdlab.text.reading import Reading

BIAS, LEAD = -3.0, 6.0  # so a code is assigned when its concept's score is above a half
CAUSE_STRENGTH, CAUSE_PER_WORD, CAUSE_LEAD = 0.3, 0.1, 2.5  # an external cause never stands without its injury
RIVALS, RIVAL_SHARE = 4, 0.3  # the next best names of a problem are offered too, as weak mentions
WELL_EXPLAINED, MEANING_MARGIN = 0.75, 0.06
MAX_BY_MEANING, MAX_CODES = 40, 120  # of one note
UNCERTAIN_INPATIENT = 0.9
PAST = re.compile(r"^(status post|s/p)\b|^history of\b.*\b(repair|removal|resection|surgery)\b")


class Accountant:
    """For one note."""

    def __init__(self, text: str, index: Index, setting: Setting, at_level: Callable[[str], str]) -> None:
        self.text, self.index, self.setting, self.at_level = text, index, setting, at_level
        self.reading = Reading(text, "en")
        self.notes = Notes.of_reading(self.reading, "en")
        self.matcher, self.problems = Matcher(index, self.notes), find_problems(self.reading, self.notes)
        leading = [own for own in self.problems if own.role in ("headline", "complaint")]
        self.encounter = encounter_of(" ".join(self._wording(own.first, own.last) for own in leading))

    def account(self) -> Account:
        named = self._name_problems()
        has_headlines = any(
            problem.role == "headline" and candidate.strength > 0.5 and not self.notes.assertions[candidate.first]
            for problem, candidate, _ in named
        )
        has_assessment = any(section.kind == "diagnosis" for section in self.reading.sections)
        roles = strengths_of_roles(self.setting, has_headlines, has_assessment)
        lines = self._lines(
            [(candidate, self._match(problem, candidate, share, roles)) for problem, candidate, share in named]
        )
        codes = dict.fromkeys(code for line in lines for match in line.matches for code in match.links)
        family = frozenset(code for code in codes if is_family_history(self.index.tree.title(code)))
        account = Account(dict.fromkeys(codes, BIAS), lines, family)
        affirmed = account.edit(assertions={line.name: "affirmed" for line in lines})
        logits = {code: account.logit_of_lines(code) for code in codes}
        likeliest = sorted(logits, key=lambda code: -logits[code])[:MAX_CODES]
        possible = {code: max(logits[code], affirmed.logit_of_lines(code)) for code in likeliest}
        rules = rules_among({code: logits[code] for code in likeliest}, possible, self.index.notes)
        rules = tuple(replace(rule, code=self.at_level(rule.code)) for rule in rules)
        return replace(account, biases=dict.fromkeys([*codes, *(rule.code for rule in rules)], BIAS), rules=rules)

    def _name_problems(self) -> list[tuple[Problem, Candidate, float]]:
        """Each with the share of its strength that it keeps."""
        spelled = {problem: self.matcher.by_spelling(problem) for problem in self.problems}
        unexplained = [
            problem
            for role in ("headline", "concluded", "complaint")
            for problem in self.problems
            if problem.role == role
            and not problem.is_label
            and self.matcher.explained(spelled[problem], problem.first, problem.last) < WELL_EXPLAINED
        ][:MAX_BY_MEANING]
        spans = [(problem.first, problem.last) for problem in unexplained]
        meant = dict(
            zip(unexplained, self.matcher.by_meaning(spans, [self._wording(*span) for span in spans]), strict=True)
        )
        elsewhere = [
            own.name
            for problem in self.problems
            if problem.role != "history"
            for own in spelled[problem]
            if not self.notes.assertions[own.first] and self.index.names[own.name].is_term
        ]
        return [
            (
                problem,
                self._more_exact(candidate, elsewhere) if problem.role == "headline" and share == 1 else candidate,
                share,
            )
            for problem in self.problems
            for candidate, share in self._choose(
                problem, *self._current(problem, spelled[problem], meant.get(problem, []))
            )
        ]

    def _current(self, problem: Problem, *found: list[Candidate]) -> list[list[Candidate]]:
        """What has been operated on or cured is no longer there, and takes a code of status or history."""
        is_past = PAST.search(self._wording(problem.first, problem.last))
        return [[own for own in part if not is_past or self.index.names[own.name].code[0] == "Z"] for part in found]

    def _more_exact(self, candidate: Candidate, elsewhere: list[int]) -> Candidate:
        """The assessment may say "arthritis" of what the rest of the note calls arthritis of the knee."""
        index, own = self.index, set(self.index.stems[candidate.name])
        chapter = index.names[candidate.name].code[0]
        fuller = Counter(
            name for name in elsewhere if own < set(index.stems[name]) and index.names[name].code[0] == chapter
        )
        return replace(candidate, name=fuller.most_common(1)[0][0]) if fuller else candidate

    def _choose(
        self, problem: Problem, spelled: list[Candidate], meant: list[Candidate]
    ) -> list[tuple[Candidate, float]]:
        """A name by meaning must say clearly more of the problem than those that are spelled out.

        How an injury came about must be spelled out: "rest, ice and a brace" is near to "slipped on ice".
        """
        names = self.index.names
        meant = [own for own in meant if own.strength and not is_within(names[own.name].code, EXTERNAL_CAUSES)]
        meant = meant[: 1 + RIVALS]
        if not meant:
            return [(candidate, 1.0) for candidate in spelled]
        explained = [self.matcher.explained(own, problem.first, problem.last) for own in (meant[:1], spelled)]
        is_better = not spelled or (explained[0] > explained[1] + MEANING_MARGIN and meant[0].strength > 0.8)
        best, others = (meant[:1], spelled + meant[1:]) if is_better else (spelled, meant)
        return [(candidate, 1.0) for candidate in best] + [(candidate, RIVAL_SHARE) for candidate in others]

    def _match(self, problem: Problem, candidate: Candidate, share: float, roles: dict[Role, float]) -> Match:
        name, tree = self.index.names[candidate.name], self.index.tree
        code, *other_side = choose_leaves(name.code, self._context(problem, candidate), tree)
        strength, lead = roles[problem.role] * candidate.strength * share, LEAD
        if is_within(code, EXTERNAL_CAUSES):
            strength, lead = (
                min(0.9, CAUSE_STRENGTH + CAUSE_PER_WORD * len(self.index.stems[candidate.name])),
                CAUSE_LEAD,
            )
        uncertain = UNCERTAIN_INPATIENT * strength * (self.setting == "inpatient")
        start, end = self.notes.span(candidate.first, candidate.last)
        return Match(
            concept=tree.title(code).lower() if share == 1 else f"≈ {name.text}",
            start=start,
            end=end,
            strengths=dict.fromkeys(ASSERTIONS, 0.0) | {"affirmed": strength, "uncertain": uncertain},
            links={self.at_level(own): Link(weight=0.0, lead=lead) for own in (code, *other_side)},
            is_repeatable=share == 1 and lead == LEAD,
        )

    def _context(self, problem: Problem, candidate: Candidate) -> Context:
        """The side is the phrase's own, or else the one that the note usually gives with these words."""
        stems = self.matcher.stems
        first, last = min(problem.first, candidate.first), max(problem.last, candidate.last)
        if (side := side_of(stems[first : last + 1])) == "unspecified":
            own = set(stems[candidate.first : candidate.last + 1])
            phrases = (stems[other.first : other.last + 1] for other in self.problems)
            sides = Counter(side_of(phrase) for phrase in phrases if not own.isdisjoint(phrase))
            del sides["unspecified"]
            side = usual_side(sides)
        return Context(stems=frozenset(stems[first : last + 1]), side=side, encounter=self.encounter)

    def _lines(self, matches: list[tuple[Candidate, Match]]) -> tuple[Line, ...]:
        """Mentions whose noun phrases overlap share a line."""
        notes, bounds, numbered = self.notes, list[list[int]](), []
        for candidate, match in sorted(matches, key=lambda pair: pair[0].first):
            firsts, lasts = notes.run_bounds([candidate.first, candidate.last])
            if not bounds or firsts[0] > bounds[-1][1]:
                bounds.append([firsts[0], lasts[1]])
            bounds[-1][1] = max(bounds[-1][1], lasts[1])
            numbered.append((len(bounds) - 1, match))
        spans = [notes.span(*own) for own in bounds]
        names = line_names([self.text[start:end] for start, end in spans])
        return tuple(
            Line(
                name=names[number],
                start=spans[number][0],
                end=spans[number][1],
                assertion=ASSERTIONS[notes.assertions[bounds[number][0] : bounds[number][1] + 1].min()],
                matches=tuple(match for _, match in members),
            )
            for number, members in groupby(numbered, lambda pair: pair[0])
        )

    def _wording(self, first: int, last: int) -> str:
        return " ".join(self.text[slice(*self.notes.span(first, last))].lower().split())
