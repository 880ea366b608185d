"""Notes in, codes and evidence out. The command line, the service and the MLflow model all come here."""

from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from dataclasses import dataclass, replace
from itertools import batched
from math import floor
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from icdlab.errors import IcdlabError
from icdlab.evaluation.operating import CONFIDENCE, note_sureness
from icdlab.evaluation.reliance import Reliance
from icdlab.evaluation.scores import ABSENT, best_of
from icdlab.explain.evidence import Evidence, Words
from icdlab.files.notes import Note
from icdlab.knowledge.codes import CodeSystem, is_family_history
from icdlab.knowledge.systems import SYSTEMS
from icdlab.models.base import Attribution, Examination
from icdlab.models.saved import SavedModel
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
    calibrated: float | None = None  # the share of codes with this probability that were right on validation


@dataclass(frozen=True)
class Result:
    id: str
    codes: list[Suggestion]  # best first
    truncated: bool  # the note is longer than the model's context
    characters_read: int
    synthetic_model: bool  # the model has only seen invented notes
    model: str  # its variant and the start of its trial's key
    caveat: str | None = None  # what to know of the model before using its codes
    cleared: bool | None = None  # at a wanted precision: whether its whole set of codes may go unreviewed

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
        self.threshold = self.manifest.threshold
        self._precision: float | None = None

    @classmethod
    def load(
        cls, ref: str | PathLike[str] | None = None, workspace: str | PathLike[str] = ".", trust_code: bool = False
    ) -> Coder:
        """From a saved model's folder, or from the workspace: its champion, a variant or a version.

        A model that has its own code needs `trust_code`, unless the code is that workspace's.
        """
        return cls.open(find_model(ref, Path(workspace)), trust_code)

    @classmethod
    def open(cls, found: Found, trust_code: bool) -> Coder:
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
    def level(self) -> str:
        """Whether it gives full codes or categories. A model of format 1 does not say, so its labels decide."""
        if self.manifest.level:
            return self.manifest.level
        labels = self.model.labels
        are_categories = self.system.has_rules and labels and all(self.system.category(code) == code for code in labels)
        return "category" if are_categories else "full"

    @property
    def keeps_account(self) -> bool:
        return hasattr(self.model, "account")

    def at(self, precision: float | None = None, threshold: float | None = None) -> Coder:
        """The same model at another threshold, or at the lowest that validation proves to deliver a precision."""
        if precision is not None and threshold is not None:
            raise IcdlabError("give either a precision or a threshold")
        if not all(0 < value < 1 for value in (precision, threshold) if value is not None):
            raise IcdlabError("a precision or a threshold is between 0 and 1, such as 0.95")
        coder = copy(self)
        coder._precision, coder.threshold = precision, threshold or self.manifest.threshold
        if precision is not None:
            ladder = self.reliance.codes
            if (proven := ladder.threshold_for(precision)) is None:
                raise IcdlabError(
                    f"no threshold of {self.name} delivers a precision of {precision:g} with "
                    f"{CONFIDENCE:.0%} confidence. "
                    f"Its validation notes vouch for {floor(100 * ladder.best_precision) / 100:g} at most"
                )
            coder.threshold = proven
        return coder

    @property
    def reliance(self) -> Reliance:
        if self.manifest.reliance is None:
            raise IcdlabError(f"{self.name} has no record of validation to choose by; train it with `dvc repro`")
        return self.manifest.reliance

    def is_cleared(self, probabilities: np.ndarray, precision: float) -> bool:
        """Whether a note is among those of which that share has exactly the right codes, at the tuned threshold."""
        least = self.reliance.notes.threshold_for(precision)
        return least is not None and note_sureness(probabilities, self.manifest.threshold) > least

    def title(self, code: str) -> str:
        own = self.manifest
        return own.titles[code] if code in own.titles else own.other_titles.get(code) or self.system.title(code)

    def account(self, text: str) -> Account:
        """A ledger's itemised account of a note, which can be edited."""
        if not self.keeps_account:
            raise IcdlabError(f"only ledger and starter keep an account, and this model is {self.manifest.model}")
        return cast(Any, self.model).account(plain(Note("0", text).text))

    def evidence(self, text: str, codes: Sequence[str]) -> dict[str, list[Evidence]]:
        """For any codes, assigned or not. One that the model does not offer for this note has none."""
        [found] = self.model.examine([plain(text)], self.model.methods[0])
        offered = list(set(found.codes).intersection(codes))
        spans = self._evidence(text, found.attribute(offered)) if offered else []
        return {code: [] for code in codes} | dict(zip(offered, spans, strict=True))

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
        for batch in batched(named, BATCH_NOTES):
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
        reliance = self.manifest.reliance
        calibrated = reliance.calibration.of(probabilities).tolist() if reliance else [None] * len(codes)
        suggestions = [
            Suggestion(
                code=code,
                title=self.title(code),
                probability=float(probability),
                assigned=code in assigned,
                evidence=spans,
                only_unaffirmed=self.is_unaffirmed(code, spans),
                conflicts_with=conflicts.get(code, ()),
                calibrated=share,
            )
            for code, probability, share, spans in zip(codes, probabilities, calibrated, evidence, strict=True)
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
            cleared=self._cleared(found.probabilities),
        )

    def _cleared(self, probabilities: np.ndarray) -> bool | None:
        if self._precision is None:
            return None
        is_same = np.array_equal(probabilities > self.threshold, probabilities > self.manifest.threshold)
        return is_same and self.is_cleared(probabilities, self._precision)

    def is_unaffirmed(self, code: str, evidence: list[Evidence]) -> bool:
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
