"""From what a vocabulary found in one note to its account, and from an account to evidence."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from icdlab.models.base import Attribution, ranges
from icdlab.models.ledger.account import Account, Line, Link, Match, Share, line_names
from icdlab.models.ledger.mentions import PER_ASSERTION
from icdlab.models.ledger.notes import Notes
from icdlab.models.ledger.vocabulary import Matches, Vocabulary
from icdlab.text.assertions import ASSERTIONS

NEAR = "≈ "  # before the name of a concept that is not in the vocabulary
TELLING_SHARE = 0.5  # of a line's strongest mention; weaker ones are not part of its evidence


@dataclass(frozen=True)
class WeighedNotes:
    """Some notes' matches, with each mention's strength and each link's weight and lead."""

    notes: Notes
    matches: Matches
    strengths: np.ndarray  # by kind
    weights: np.ndarray  # links x 2


def write_lines(
    text: str, weighed: WeighedNotes, vocabulary: Vocabulary, codes: Sequence[str], wanted: np.ndarray
) -> tuple[Line, ...]:
    """Of a lone note, as far as it bears on the `wanted` codes."""
    notes, stretches = weighed.notes, weighed.matches.stretches
    by_stretch: dict[int, list[Match]] = {}
    for mention, links in _links_by_mention(weighed, vocabulary, codes, wanted).items():
        stretch = int(stretches.of_word[weighed.matches.mentions.first[mention]])
        by_stretch.setdefault(stretch, []).append(_match(text, weighed, vocabulary, mention, links))
    order = sorted(by_stretch)
    spans = [notes.span(*stretches.words(stretch)) for stretch in order]
    return tuple(
        Line(name, start, end, ASSERTIONS[stretches.assertions[stretch]], tuple(by_stretch[stretch]))
        for stretch, (start, end), name in zip(order, spans, line_names([text[a:b] for a, b in spans]), strict=True)
    )


def _links_by_mention(
    weighed: WeighedNotes, vocabulary: Vocabulary, codes: Sequence[str], wanted: np.ndarray
) -> dict[int, dict[str, Link]]:
    matches, stretches = weighed.matches, weighed.matches.stretches
    starts, counts = matches.links_of(matches.mentions.concepts)
    mentions, links = np.repeat(np.arange(len(counts)), counts), ranges(starts, counts)
    own, wordings = matches.link_codes[links], stretches.wordings[stretches.of_word[matches.mentions.first]]
    against = np.stack(list(map(vocabulary.counting.contradictions.against, stretches.qualifiers)))
    kept = wanted[own] & ~against[wordings[mentions], own]
    found: dict[int, dict[str, Link]] = {}
    rows = zip(mentions[kept].tolist(), own[kept].tolist(), weighed.weights[links[kept]].tolist(), strict=True)
    for mention, code, pair in rows:
        found.setdefault(mention, {})[codes[code]] = Link(*pair)
    return found


def _match(text: str, weighed: WeighedNotes, vocabulary: Vocabulary, mention: int, links: dict[str, Link]) -> Match:
    found = weighed.matches.mentions
    start, end = weighed.notes.span(found.first[mention], found.last[mention])
    concept, is_known = found.concepts[mention], found.concepts[mention] < len(vocabulary.phrases)
    strengths = weighed.strengths[weighed.matches.kinds[mention] % PER_ASSERTION :: PER_ASSERTION]
    return Match(
        concept=vocabulary.phrases[concept].name if is_known else NEAR + " ".join(text[start:end].lower().split()),
        start=start,
        end=end,
        strengths=dict(zip(ASSERTIONS, (strengths * vocabulary.counting.for_the_patient).tolist(), strict=True)),
        links=links,
        is_repeatable=bool(is_known),
    )


def attribution(account: Account, code: str) -> Attribution:
    """A span for each line, narrowed to the words that tell most, with all that the line adds.

    A code that a rule assigns also has the evidence of the codes that made it fire.
    """
    by_line: dict[str, list[Share]] = {}
    causes = [cause for rule in account.fired(code) if rule.amount > 0 for cause in rule.because]
    for share in (share for own in dict.fromkeys([code, *causes]) for share in account.shares(own)):
        by_line.setdefault(share.line.name, []).append(share)
    spans, weights, concepts, assertions = [], [], [], []
    for shares in by_line.values():
        if total := sum(share.amount for share in shares):
            best = max(shares, key=lambda share: share.amount / total)
            telling = [share.match for share in shares if share.amount / best.amount >= TELLING_SHARE]
            spans.append((min(match.start for match in telling), max(match.end for match in telling)))
            weights.append(total)
            concepts.append(best.match.concept)
            assertions.append(best.line.assertion)
    return Attribution(np.array(spans, int).reshape(-1, 2), np.array(weights), concepts, assertions)
