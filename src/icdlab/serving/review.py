"""What the review page shows of one note, and its search for codes."""

from functools import cached_property
from itertools import islice
from typing import Any

from icdlab.coder import Coder
from icdlab.concepts.mentions import MentionFinder
from icdlab.concepts.vocabulary import read_vocabulary
from icdlab.models.ledger.account import Line
from icdlab.text.letters import fold

SHOWN = 8  # codes, if fewer are assigned
ACCOUNT_CODES = 150  # that an edit could bring into view
MATCHES = 12


class Reviewer:
    def __init__(self, coder: Coder) -> None:
        self.coder, self.manifest = coder, coder.manifest
        self._finder = MentionFinder(read_vocabulary(), self.manifest.language)

    def review(self, text: str) -> dict[str, Any]:
        is_ledger = self.coder.keeps_account
        [result] = self.coder.predict(text, at_least=SHOWN, evidence=not is_ledger)
        if is_ledger:
            return result.as_json() | self._account(text)
        own = self.coder.model.mentions(text)
        mentions = [mention._asdict() for mention in self._finder.find(text) if mention.assertion != "affirmed"]
        scores = self.coder.model.concept_scores([text], list(dict.fromkeys(m.concept for m in own)))
        concepts = scores and sorted(
            zip(scores.codes, scores.matrix[0].tolist(), strict=True), key=lambda pair: -pair[1]
        )
        return result.as_json() | {"mentions": mentions, "concept_scores": concepts}

    def search(self, query: str) -> list[dict[str, str]]:
        """By the start of a code, or by all the words of the query. The model's own codes come first."""
        words, start = fold(query).split(), query.strip().upper().replace(".", "")
        found = (
            code
            for code, title in self._searchable.items()
            if code.upper().replace(".", "").startswith(start) or all(word in title for word in words)
        )
        codes = list(islice(found, MATCHES)) if words else []
        exact = self.coder.system.typed(query)
        if exact and (exact in self._searchable or self.coder.title(exact)):
            codes = [exact, *(code for code in codes if code != exact)]
        return [{"code": code, "title": self.coder.title(code)} for code in codes]

    @cached_property
    def _searchable(self) -> dict[str, str]:
        system, labels = self.coder.system, self.manifest.titles
        others = system.diagnosis_codes()
        if all(system.category(code) == code for code in labels):
            others = [system.category(code) for code in others]
        titles = {code: fold(self.coder.title(code)) for code in dict.fromkeys([*labels, *others])}
        return dict(sorted(titles.items(), key=lambda item: (item[0] not in labels, len(item[1]))))

    def _account(self, text: str) -> dict[str, Any]:
        account = self.coder.account(text)
        ceilings = dict(account.biases)
        for match in (match for line in account.lines for match in line.matches):
            for code, link in match.links.items():
                ceilings[code] += max(0.0, link.weight + link.lead)
        codes = set(sorted(ceilings, key=ceilings.__getitem__, reverse=True)[:ACCOUNT_CODES])
        codes |= {code for rule in account.rules for code in (rule.code, *rule.because)}
        listed = [
            {
                "code": code,
                "title": self.coder.title(code),
                "bias": account.biases[code],
                "ofFamily": code in account.family_codes,
            }
            for code in sorted(codes)
        ]
        lines = [vars(line) | {"matches": _matches(line, codes)} for line in account.lines]
        return {
            "account": {
                "codes": listed,
                "lines": [line for line in lines if line["matches"]],
                "rules": list(map(vars, account.rules)),
            }
        }


def _matches(line: Line, codes: set[str]) -> list[dict[str, Any]]:
    linked = ((match, {code: link for code, link in match.links.items() if code in codes}) for match in line.matches)
    return [vars(match) | {"links": links} for match, links in linked if links]
