"""The letters that ICD-10-GM writes after a code: how certain the diagnosis is, and its side."""

import re
from collections import Counter

import pyarrow as pa

from icdlab.data.extract import Extract
from icdlab.data.source_settings import Certainty, SourceSettings
from icdlab.errors import IcdlabError
from icdlab.knowledge.codes import CodeSystem
from icdlab.knowledge.systems import ICD10

SUFFIXED = re.compile(r"([A-Z]\d\d)\.?(\d{0,2})[-.†*+! ]*(?:([GVZA]) ?[LRB]?|[LRB] ?([GVZA])?)", re.I)
NEW_CODES_SHARE = 0.01  # of the rows, that may be of a later edition than the dictionary


def read_suffixes(extract: Extract, settings: SourceSettings) -> None:
    """Takes them off the extract's codes. A code whose certainty does not count becomes an empty one."""
    codes, counted = pa.concat_tables(extract.codes), settings.suffixes
    written = codes["code"].to_pylist()
    rows = Counter(written)
    if counted == "ask" and (found_some := unread_suffixes(rows, settings.code_system)):
        raise IcdlabError(
            f"{found_some} Set source.suffixes to the certainties that count as a code, such as [G] or [G, V, Z]; "
            "or to keep, if the letters belong to the codes"
        )
    if isinstance(counted, str):
        return
    suffixed = {code: found for code in rows if (found := SUFFIXED.fullmatch(code))}
    bare = {code: _bare(found, counted) for code, found in suffixed.items()}
    stripped = pa.array([bare.get(code, code) for code in written], pa.string())
    extract.codes[:] = [codes.set_column(codes.column_names.index("code"), "code", stripped)]
    for span in extract.spans:
        if found := SUFFIXED.fullmatch(span["code"]):
            span["code"] = _bare(found, counted)
    left_out = sum(rows[code] for code in bare if not bare[code])
    extract.notices.append(
        f"ICD-10-GM's suffixes are taken off. {left_out:,} codes whose certainty is not {' or '.join(counted)} "
        "are left out, and counted as empty."
    )


def _bare(found: re.Match[str], counted: tuple[Certainty, ...]) -> str:
    """A code with a side alone is confirmed, as one without any suffix is."""
    certainty = (found[3] or found[4] or "G").upper()
    return ICD10.dotted(found[1] + found[2]) if certainty in counted else ""


def unread_suffixes(rows: Counter[str], system: CodeSystem) -> str:
    """A sentence, if these codes seem to have suffixes.

    Some codes of ICD-10-CM end in A, such as F32.A, and each year adds a few. Free labels may be ATC's, such as A10B.
    """
    suffixed = (code for code in rows if SUFFIXED.fullmatch(code) and (system.has_rules or "." in code))
    unknown = Counter({code: rows[code] for code in suffixed if not ICD10.title(ICD10.dotted(code))})
    if all(code.upper().endswith("A") for code in unknown) and unknown.total() <= NEW_CODES_SHARE * rows.total():
        return ""
    return (
        f"{unknown.total():,} codes, such as {', '.join(code for code, _ in unknown.most_common(3))}, seem to end in "
        "ICD-10-GM's suffixes: G is confirmed, V is suspected, Z is past and A is excluded; L, R and B give the side."
    )
