"""What the review page shows of one note, and its search for codes."""

from dataclasses import asdict
from functools import cached_property
from itertools import islice
from typing import Any

from icdlab.coder import Coder
from icdlab.concepts.mentions import MentionFinder
from icdlab.concepts.vocabulary import read_vocabulary
from icdlab.text.matching import fold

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
        for entry in account.entries:
            for code, weight in entry.weights.items():
                ceilings[code] += max(0.0, weight)
        codes = set(sorted(ceilings, key=ceilings.__getitem__, reverse=True)[:ACCOUNT_CODES])
        entries = [
            asdict(entry) | {"weights": weights}
            for entry in account.entries
            if (weights := {code: weight for code, weight in entry.weights.items() if code in codes})
        ]
        listed = [
            {"code": code, "title": self.coder.title(code), "bias": account.biases[code]} for code in sorted(codes)
        ]
        return {"account": {"codes": listed, "entries": entries}}
