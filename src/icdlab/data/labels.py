"""The label set: which codes a model is trained to assign."""

from collections import Counter
from collections.abc import Iterable
from typing import Literal

from pydantic import Field

from icdlab.errors import IcdlabError
from icdlab.knowledge.codes import CodeSystem
from icdlab.settings import Settings


class LabelSettings(Settings):
    top: int | None = Field(None, ge=1)
    min_count: int = Field(1, ge=1)
    codes: tuple[str, ...] = ()  # a given list, in place of `top` and `min_count`
    exclude: tuple[str, ...] = ()
    level: Literal["full", "category", "three-characters"] = "full"  # the last cuts ICD-9 E codes, as KSI does
    procedures: bool = False
    with_article: bool = False
    # Where codes are counted. Published recipes count beyond the training notes.
    count_in: Literal["train", "notes", "table"] = "train"

    def at_level(self, code: str, system: CodeSystem) -> str:
        if self.level == "full":
            return code
        return system.category(code) if self.level == "category" else system.three_characters(code)

    def spelled(self, key: Literal["codes", "exclude"], system: CodeSystem) -> list[str]:
        codes = []
        for code in getattr(self, key):
            if (spelled := system.typed(code)) is None:
                raise IcdlabError(f"cohort.labels.{key}: '{code}' is not an {system.name} code")
            codes.append(self.at_level(spelled, system))
        return list(dict.fromkeys(codes))


def select_labels(code_lists: Iterable[Iterable[str]], settings: LabelSettings, system: CodeSystem) -> list[str]:
    """Commonest first, and ties in alphabetical order."""
    counts = Counter(code for codes in code_lists for code in codes)
    excluded = settings.spelled("exclude", system)
    given = [code for code in settings.spelled("codes", system) if code not in excluded]
    eligible = given or [code for code, count in counts.items() if count >= settings.min_count]
    labels = sorted(eligible, key=lambda code: (-counts[code], code))[: None if given else settings.top]
    if not labels:
        raise IcdlabError("no code is left; check source.system and cohort.labels in params.yaml")
    return labels


def other_titles(
    titles: dict[str, str], labels: list[str], settings: LabelSettings, system: CodeSystem
) -> dict[str, str]:
    """Of the codes that a note could be given besides the labels. A title that the system has anyway is left out."""
    left_out = {*labels, *settings.spelled("exclude", system)}
    return {
        code: title
        for code, title in sorted(titles.items())
        if code not in left_out
        and settings.at_level(code, system) == code
        and (settings.procedures or not system.is_procedure(code))
        and title != system.title(code)
    }
