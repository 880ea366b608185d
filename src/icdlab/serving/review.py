"""What the review page shows of one note."""

from typing import Any

from icdlab.coder import Coder
from icdlab.concepts.mentions import MentionFinder
from icdlab.concepts.vocabulary import read_vocabulary
from icdlab.models.ledger.account import Line

SHOWN = 8  # codes, if fewer are assigned
ACCOUNT_CODES = 150  # that an edit could bring into view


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
