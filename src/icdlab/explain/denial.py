"""The denial test: how often a code is still assigned when its evidence is negated, or given to a relative."""

import re

import numpy as np

from icdlab.explain.evaluated_model import EvaluatedModel
from icdlab.explain.evidence import Words
from icdlab.explain.results import Denial
from icdlab.knowledge.codes import is_family_history
from icdlab.text.language import language
from icdlab.text.reading import Reading


def measure_denial(evaluated: EvaluatedModel, size: int) -> Denial | None:
    """On assigned codes that have affirmed evidence. Codes of family history are left out."""
    record, notes, survives = evaluated.corpus.record, [], []
    own = language(record.language)
    for note, column in evaluated.assigned_pairs(size):
        words, code = Words(evaluated.texts[note]), evaluated.scores.codes[column]
        [attribution] = evaluated.attribute(words, [code], evaluated.model.methods[0])
        reading = Reading(words.text, record.language)
        quotes = [span.text for span in words.evidence(attribution, reading) if span.assertion == "affirmed"]
        if quotes and not is_family_history(record.titles.get(code, "")):
            texts = [rewritten(words.text, quotes, frame) for frame in (own.denial_frame, own.family_frame)]
            notes.append(note)
            survives.append(evaluated.model.predict(texts).over([code])[:, 0] > evaluated.threshold)
    if not notes:
        return None
    resamples = evaluated.resamples(notes)
    negated, family = (resamples.rate(column, np.ones(len(notes))) for column in np.transpose(survives))
    return Denial(pairs=len(notes), negated=negated, family=family)


def rewritten(text: str, quotes: list[str], frame: str) -> str:
    """Wherever the note has one of these quotes, it gets a sentence of its own in that frame."""
    pattern = "|".join(map(re.escape, sorted(quotes, key=len, reverse=True)))
    return re.sub(rf"(?<!\w)(?:{pattern})(?!\w)", lambda match: f". {frame} {match[0]}. ", text, flags=re.I)
