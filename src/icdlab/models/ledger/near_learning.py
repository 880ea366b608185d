"""What near matching learns from coders' spans: which words they mark, and which official words those translate."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from icdlab.files.records import Record
from icdlab.text.stems import Stems

UNSEEN = ""  # stands for any other stem
ROUNDS = 6
LEAST_TRANSLATION = 0.6
# A translation's strength grows slowly with its evidence, and is 1 well before that is certain.
TRANSLATION_SCALE, TRANSLATION_POWER = 1.5, 0.35


class CodeName(NamedTuple):
    code: int
    official: int  # 1, or 0 for a name that coders marked
    stems: str  # with spaces between them


class NearRecord(Record):
    names: list[CodeName]
    translations: dict[str, dict[str, float]]  # how surely a stem of the notes stands for each official one
    keyness: dict[str, float]  # the share of a stem's notes in which coders marked it


def learn_near(
    official: Sequence[tuple[int, Stems]],
    marked: Iterable[tuple[int, Stems]],
    in_spans: Mapping[str, int],
    in_notes: Mapping[str, int],
) -> NearRecord:
    """From (code, stems) of official and of marked names, and how many notes hold each stem in a span and at all."""
    marked = sorted(set(marked))
    official_stems: dict[int, set[str]] = {}
    for code, stems in official:
        official_stems.setdefault(code, set()).update(stems)
    pairs = [(stems, sorted(official_stems[code])) for code, stems in marked if code in official_stems]
    rare = [stem for stem, count in in_notes.items() if count <= 1]
    unseen = (sum(in_spans.get(stem, 0) for stem in rare) + 1) / (len(rare) + 4)
    keyness = {
        stem: round((in_spans.get(stem, 0) + unseen) / (count + 1), 3) for stem, count in sorted(in_notes.items())
    }
    names = [CodeName(code, flag, " ".join(stems)) for flag, own in ((1, official), (0, marked)) for code, stems in own]
    return NearRecord(names=names, translations=translations(pairs), keyness=keyness | {UNSEEN: unseen})


def translations(pairs: Sequence[tuple[Sequence[str], Sequence[str]]]) -> dict[str, dict[str, float]]:
    """IBM model 1: each marked word translates one of the words of its code's official names."""
    chance: dict[tuple[str, str], float] = {}
    for _ in range(ROUNDS):
        counts: dict[tuple[str, str], float] = {}
        totals: dict[str, float] = {}
        for stems, officials in pairs:
            for stem in stems:
                weights = [chance.get((stem, official), 1.0) for official in officials]
                whole = sum(weights)
                for official, weight in zip(officials, weights, strict=True):
                    counts[stem, official] = counts.get((stem, official), 0.0) + weight / whole
                    totals[official] = totals.get(official, 0.0) + weight / whole
        chance = {(stem, official): count / (totals[official] + 0.5) for (stem, official), count in counts.items()}
    uses = Counter(stem for stems, _ in pairs for stem in stems)
    found: dict[str, dict[str, float]] = {}
    for (stem, official), count in counts.items():
        both_ways = chance[stem, official] * count / (uses[stem] + 0.5)
        if (strength := min(1.0, TRANSLATION_SCALE * both_ways**TRANSLATION_POWER)) >= LEAST_TRANSLATION:
            found.setdefault(stem, {})[official] = round(strength, 3)
    return found
