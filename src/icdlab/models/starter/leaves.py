"""From a name's code down to a complete, billable one, by what the note says of side, site, kind and encounter."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from functools import lru_cache

from icdlab.features.code_names import SIDE_ORDER
from icdlab.knowledge.tabular import Tree
from icdlab.text.stems import plain_stems

SIDES = frozenset(SIDE_ORDER[:3])
# The words of a title that a note need not say: the classification's defaults.
DEFAULT = re.compile(
    r"\b(unspecified|uncomplicated|without|not intractable|site not specified|displaced|closed)\b", re.I
)
NEED_NOT_BE_SAID = re.compile(
    r"\b(without|not)\b[^,]*|\b(unspecified|uncomplicated|displaced|closed|site|specified)\b", re.I
)
UNSAID_WORD, DEFAULT_BONUS, OTHER_PENALTY, WRONG_SIDE = 0.6, 0.5, 0.3, 3.0
AFTERCARE = re.compile(
    r"\b(post-?op\w*|status post|s/p|healing|cast removal|subsequent encounter)\b"
    r"|\bfollow[- ]?up (of|for|on)\b.{0,40}\b(fracture|sprain|injury|strain)"
)
SEQUELA = re.compile(r"\b(sequelae?|late effects?)\b")
_stems = lru_cache(100_000)(lambda text: frozenset(plain_stems(text, "en")))


@dataclass(frozen=True)
class Context:
    """What a problem's words say, filled in from the rest of the note."""

    stems: frozenset[str]
    side: str  # one of SIDE_ORDER
    encounter: str  # an injury's seventh character


def side_of(stems: list[str]) -> str:
    said = {"bilateral" if stem in ("bilater", "both") else stem for stem in stems} & SIDES
    return "bilateral" if len(said) > 1 else next(iter(said), "unspecified")


def usual_side(sides: Counter[str]) -> str:
    """Of all the phrases that name the same part of the body."""
    [(side, count)] = sides.most_common(1) or [("unspecified", 0)]
    return side if count > 0.6 * sides.total() else "unspecified"


def encounter_of(complaint_and_assessment: str) -> str:
    """An injury is under active treatment unless the note says that it is healing, or long past."""
    if SEQUELA.search(complaint_and_assessment):
        return "S"
    return "D" if AFTERCARE.search(complaint_and_assessment) else "A"


def choose_leaves(code: str, context: Context, tree: Tree) -> list[str]:
    """One, or one for each side where both are affected and there is no code for that."""
    leaf = _leaf(code, context, tree)
    if context.side != "bilateral" or "bilateral" in tree.title(leaf).lower():
        return [leaf]
    return list(dict.fromkeys(_leaf(code, replace(context, side=side), tree) for side in ("right", "left")))


def _leaf(code: str, context: Context, tree: Tree) -> str:
    if "/" in code:
        code = code.split("/")[SIDE_ORDER.index(context.side)]
    while code in tree.children:
        parent = _stems(tree.titles[code])
        code = max(tree.children[code], key=lambda child: _fit(tree.titles[child], parent, context))
    if code not in tree.seventh:
        return code
    endings = tree.endings[tree.seventh[code]]
    if "A" in endings and "S" in endings:
        return tree.with_seventh(code, context.encounter if context.encounter in endings else "A")
    return tree.with_seventh(code, max(endings, key=lambda character: _fit(endings[character], frozenset(), context)))


def _fit(title: str, parent: frozenset[str], context: Context) -> float:
    """Of one subdivision: what it adds to its parent must be in the note, or be the default."""
    added = _stems(NEED_NOT_BE_SAID.sub(" ", title)) - parent
    side = side_of(list(added))
    added -= {"left", "right", "bilater", "other"}
    fit = len(added & context.stems) - UNSAID_WORD * min(3, len(added - context.stems))
    if side != "unspecified":
        fit += 1.5 if side == context.side else -WRONG_SIDE
    return fit + DEFAULT_BONUS * min(2, len(DEFAULT.findall(title))) - OTHER_PENALTY * title.lower().startswith("other")
