"""The review page's search for a code: by its number, its title, what clinicians call it, and its meaning."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice, takewhile
from threading import Lock

import numpy as np

from icdlab.coder import Coder
from icdlab.features.code_names import own_terms
from icdlab.models.starter.index import Index
from icdlab.models.starter.matching import FAMILY_HISTORY
from icdlab.models.starter.ready import built_index
from icdlab.text.letters import fold

MATCHES, NEIGHBOURS, LEAST_COSINE, LEAVES_OF_A_NAME = 12, 12, 0.6, 4
USUAL_LEAF = re.compile(r" (unspecified|uncomplicated|without|initial)")


@dataclass(frozen=True)
class Match:
    code: str
    title: str
    exact: bool  # the query is this very code or its whole title, and so leaves nothing to choose


class CodeSearch:
    """It offers the model's labels and complete codes, or categories if the model gives those."""

    def __init__(self, coder: Coder) -> None:
        self.coder, self._lock = coder, Lock()

    def find(self, query: str) -> list[Match]:
        words, number = _words(query), _number(query)
        if not number:
            return []
        with self._lock:  # the first call builds the tables
            by_number = self._below(number)
            found = chain(
                self._best_first(by_number), self._by_term(words), self._by_title(words), self._by_meaning(query)
            )
            codes = list(islice(_distinct(found), MATCHES))
            exact = [code for code in by_number if _number(code) == number] or self._by_whole_title.get(words, [])
        exact = exact if len(exact) == 1 else []
        return [Match(code, self.coder.title(code), code in exact) for code in dict.fromkeys(exact + codes)]

    def _by_term(self, words: str) -> Iterator[str]:
        starting = (term for term in self._terms if term.startswith(words) and len(words) > 4)
        for term in chain([words], starting):
            yield from self._leaves(self._terms.get(term, ""))

    def _by_title(self, words: str) -> Iterator[str]:
        """Each word of the query starts one of the title's."""
        starts = sorted((f" {word}" for word in words.split()), key=len, reverse=True)
        titles = (item for item in self._titles.items() if starts and starts[0] in item[1])
        return (code for code, title in titles if all(start in title for start in starts))

    def _by_meaning(self, query: str) -> Iterator[str]:
        index = self._index
        if index and index.encoder and index.vectors is not None and not re.match(r"\s*[A-Za-z]?\d", query):
            cosines = index.vectors @ index.encoder.encode([query])[0]
            for name in np.argsort(-cosines)[:NEIGHBOURS]:
                yield from self._leaves(index.names[name].code) if cosines[name] >= LEAST_COSINE else ()

    def _leaves(self, named: str) -> list[str]:
        """A name may stand for several codes, with slashes between them."""
        codes = named.split("/") if named else []
        wanted = codes if self.coder.level == "full" else map(self.coder.system.category, codes)
        return self._best_first([leaf for code in wanted for leaf in self._below(_number(code))])[:LEAVES_OF_A_NAME]

    def _best_first(self, codes: list[str]) -> list[str]:
        labels = self.coder.manifest.titles
        return sorted(codes, key=lambda code: (code not in labels, -len(USUAL_LEAF.findall(self._titles[code])), code))

    def _below(self, number: str) -> list[str]:
        later = islice(self._numbers, bisect_left(self._numbers, (number, "")), None)
        return [code for _, code in takewhile(lambda pair: pair[0].startswith(number), later)]

    @cached_property
    def _titles(self) -> dict[str, str]:
        """The model's own codes come first, and then the shorter titles."""
        coder, labels = self.coder, self.coder.manifest.titles
        titles = coder.system.complete_codes()
        if coder.level != "full":
            titles = {code: coder.title(code) for code in set(map(coder.system.category, titles))}
        worded = {code: _words(title) for code, title in (titles | coder.manifest.other_titles | labels).items()}
        return dict(sorted(worded.items(), key=lambda item: (item[0] not in labels, len(item[1]), item[0])))

    @cached_property
    def _by_whole_title(self) -> dict[str, list[str]]:
        codes: dict[str, list[str]] = {}
        for code, title in self._titles.items():
            codes.setdefault(title, []).append(code)
        return codes

    @cached_property
    def _numbers(self) -> list[tuple[str, str]]:
        return sorted((_number(code), code) for code in self._titles)

    @cached_property
    def _terms(self) -> dict[str, str]:
        """Those of family history name the relative's condition alone."""
        names = own_terms() if self.coder.system.name == "icd10" else ()
        return {
            _words("family history of " * name.code.startswith(FAMILY_HISTORY) + name.text): name.code for name in names
        }

    @cached_property
    def _index(self) -> Index | None:
        """The model's own, or starter's if that has been used here. Nothing is downloaded for a search."""
        model = self.coder.model
        own: Index | None = getattr(getattr(model, "starter", model), "index", None)
        return own or (built_index() if self.coder.system.name == "icd10" else None)


def _words(text: str) -> str:
    """Each with a space before it."""
    return "".join(f" {word}" for word in re.findall(r"\w+", fold(text)))


def _number(code: str) -> str:
    return code.strip().upper().replace(".", "")


def _distinct(codes: Iterator[str]) -> Iterator[str]:
    seen: set[str] = set()
    for code in codes:
        if code not in seen:
            seen.add(code)
            yield code
