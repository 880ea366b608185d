"""Notes in, codes and evidence out. The command line, the service and the MLflow model all come here."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from icdlab.errors import IcdlabError
from icdlab.evaluation.scores import ABSENT, best_of
from icdlab.explain.evidence import Evidence, Words
from icdlab.files.notes import Note
from icdlab.knowledge.codes import CodeSystem, is_family_history
from icdlab.knowledge.systems import SYSTEMS
from icdlab.models.base import Attribution, Examination
from icdlab.models.saved import SavedModel
from icdlab.parallel import in_batches
from icdlab.text.markup import plain
from icdlab.text.reading import Reading
from icdlab.workspace.references import Found, find_model

if TYPE_CHECKING:
    from icdlab.models.ledger.account import Account

BATCH_NOTES = 64


@dataclass(frozen=True)
class Suggestion:
    code: str
    title: str
    probability: float
    assigned: bool
    evidence: list[Evidence]  # strongest first; empty if no supporting text was found
    only_unaffirmed: bool = False  # it has evidence, and the note affirms none of it
    conflicts_with: tuple[str, ...] = ()  # assigned codes that an Excludes1 note forbids beside this one


@dataclass(frozen=True)
class Result:
    id: str
    codes: list[Suggestion]  # best first
    truncated: bool  # the note is longer than the model's context
    characters_read: int
    synthetic_model: bool  # the model has only seen invented notes
    model: str  # its variant and the start of its trial's key
    caveat: str | None = None  # what to know of the model before using its codes

    def as_json(self) -> dict[str, Any]:
        codes = [
            vars(code)
            | {"evidence": [dict(vars(span)) for span in code.evidence], "conflicts_with": list(code.conflicts_with)}
            for code in self.codes
        ]
        return vars(self) | {"codes": codes}


class Coder:
    def __init__(self, saved: SavedModel, warning: str | None = None) -> None:
        self.manifest, self.model, self.warning = saved.manifest, saved.model, warning

    @classmethod
    def load(
        cls, ref: str | PathLike[str] | None = None, workspace: str | PathLike[str] = ".", trust_code: bool = False
    ) -> "Coder":
        """From a saved model's folder, or from the workspace: its champion, a variant or a version.

        A model that has its own code needs `trust_code`, unless the code is that workspace's.
        """
        return cls.open(find_model(ref, Path(workspace)), trust_code)

    @classmethod
    def open(cls, found: Found, trust_code: bool) -> "Coder":
        saved = SavedModel.load(found.folder, lambda code: trust_code or found.trusts(code))
        if found.model is None:
            return cls(saved)
        return cls(replace(saved, manifest=saved.manifest.replace(name=found.model.name)), found.model.warning)

    @property
    def name(self) -> str:
        return self.manifest.name

    @property
    def system(self) -> CodeSystem:
        return SYSTEMS[self.manifest.system]

    @property
    def keeps_account(self) -> bool:
        return hasattr(self.model, "account")

    @property
    def threshold(self) -> float:
        return self.manifest.threshold

    def title(self, code: str) -> str:
        titles = self.manifest.titles
        return titles[code] if code in titles else self.system.title(code)

    def account(self, text: str) -> "Account":
        """A ledger's itemised account of a note, which can be edited."""
        if not self.keeps_account:
            raise IcdlabError(f"only ledger and starter keep an account, and this model is {self.manifest.model}")
        return cast(Any, self.model).account(plain(Note("0", text).text))

    def predict(
        self, notes: str | Iterable[str | Note], top: int | None = None, evidence: bool = True, at_least: int = 0
    ) -> list[Result]:
        """Each note's assigned codes, filled up to `at_least`; or its `top` best, whether assigned or not.

        A bare text's id is its place among `notes`.
        """
        return list(self.stream([notes] if isinstance(notes, str) else notes, top, evidence, at_least))

    def stream(
        self, notes: Iterable[str | Note], top: int | None = None, evidence: bool = True, at_least: int = 0
    ) -> Iterator[Result]:
        if top is not None and top < 1:
            raise IcdlabError("top must be at least 1")
        examine = self.model.examine if evidence else self.model.examine_lazily
        named = (_as_note(note, place) for place, note in enumerate(notes))
        for batch in in_batches(named, BATCH_NOTES):
            texts, results = [plain(note.text) for note in batch], {}
            for found in examine(texts, self.model.methods[0]):
                row = found.probabilities
                count = min(top or max(at_least, int((row > self.threshold).sum())), int((row != ABSENT).sum()))
                results[found.place] = self._result(batch[found.place], found, best_of(row, count), evidence)
            yield from (results[place] for place in range(len(batch)))

    def _result(self, note: Note, found: Examination, columns: np.ndarray, explain: bool) -> Result:
        codes, probabilities = [found.codes[column] for column in columns], found.probabilities[columns]
        evidence = self._evidence(note.text, found.attribute(codes)) if explain and codes else [[] for _ in codes]
        assigned = [code for code, p in zip(codes, probabilities, strict=True) if p > self.threshold]
        conflicts = self.system.conflicts(assigned)
        suggestions = [
            Suggestion(
                code=code,
                title=self.title(code),
                probability=float(probability),
                assigned=code in assigned,
                evidence=spans,
                only_unaffirmed=self._is_unaffirmed(code, spans),
                conflicts_with=conflicts.get(code, ()),
            )
            for code, probability, spans in zip(codes, probabilities, evidence, strict=True)
        ]
        read = self.model.characters_read(plain(note.text))
        return Result(
            id=note.id,
            codes=suggestions,
            truncated=read < len(note.text),
            characters_read=read,
            synthetic_model=self.manifest.sensitivity == "synthetic",
            model=self.name,
            caveat=self.manifest.caveat,
        )

    def _is_unaffirmed(self, code: str, evidence: list[Evidence]) -> bool:
        fitting = ("affirmed", "family") if is_family_history(self.title(code)) else ("affirmed",)
        return bool(evidence) and not any(span.assertion in fitting for span in evidence)

    def _evidence(self, text: str, attributions: list[Attribution]) -> list[list[Evidence]]:
        as_given, text = text, plain(text)
        words, reading = Words(text), Reading(text, self.manifest.language)
        # Where a model has concepts but points at tokens, a span is named after the concept that it holds.
        mentions = self.model.mentions(text) if attributions[0].concepts is None else []

        def named(span: Evidence) -> Evidence:
            inside = (m.concept for m in mentions if m.start < span.end and span.start < m.end)
            return replace(span, text=as_given[span.start : span.end], concept=span.concept or next(inside, None))

        return [list(map(named, words.evidence(attribution, reading))) for attribution in attributions]


def _as_note(note: str | Note, place: int) -> Note:
    if not isinstance(note, str | Note):
        raise IcdlabError(f"note {place} is a {type(note).__name__}; give a string or an icdlab.Note")
    return Note(str(place), note) if isinstance(note, str) else note
