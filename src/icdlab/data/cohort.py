"""From an extract to one row per admission: its note, its codes and its split."""

from collections import Counter
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.parquet as pq

from icdlab.data.code_changes import change_notices
from icdlab.data.code_checks import check_codes
from icdlab.data.cohort_record import COHORT_RECORD, CohortRecord
from icdlab.data.cohort_tables import order_by_date, read_traits, stray_span_notices, write_cohort_tables
from icdlab.data.eligibility import coded_in_system, is_wanted, with_given_splits
from icdlab.data.extract import EXTRACT_RECORD, REVIEWED, ExtractRecord, read_spellings
from icdlab.data.funnel import Funnel
from icdlab.data.labels import LabelSettings, other_titles, select_labels
from icdlab.data.reviewed_splits import assign_with_reviewed, is_reviewed
from icdlab.data.split_memory import SPLIT_RECORD, SplitMemory
from icdlab.data.splits import Assignment, SplitSettings
from icdlab.data.time_split import split_by_time
from icdlab.data.twins import Signatures, twin_groups
from icdlab.errors import IcdlabError
from icdlab.files.hashing import hash_rows, hash_value
from icdlab.knowledge.articles import Articles
from icdlab.knowledge.codes import CodeSystem
from icdlab.knowledge.systems import SYSTEMS
from icdlab.settings import Settings

NO_PATIENTS = (
    "No column says whose each note is. A patient's notes may be on both sides of the split, which would flatter the "
    "scores, and that could not be checked. source.columns.patient_id names such a column."
)


class CohortSettings(Settings):
    labels: LabelSettings = LabelSettings()
    splits: SplitSettings = SplitSettings()
    keep_unlabelled: bool = True  # notes with none of the selected codes
    score_all_codes: bool = False  # gold codes outside the label set count as misses
    codes_denied: bool = False  # follow a corpus that also codes negated, hypothetical and family mentions


def build_cohort(
    extract: Path,
    settings: CohortSettings,
    articles: Path | None,
    memory: SplitMemory,
    out: Path,
    made_from: str = "",
    cores: int = 1,
) -> None:
    """`memory` is only read. It learns of new patients when it adopts `out`."""
    source, funnel = ExtractRecord.read(extract / EXTRACT_RECORD), Funnel()
    system = SYSTEMS[source.system]
    all_codes, titles = pd.read_parquet(extract / "codes.parquet"), _own_titles(extract, system)
    in_system = all_codes["code"][(all_codes["system"] == system.name) & is_wanted(all_codes, settings.labels)]
    notices = check_codes(Counter(in_system.value_counts().to_dict()), titles, system)
    codes = _clean_codes(all_codes, settings.labels, system, articles, funnel)
    code_lists, notes = _code_lists(codes), _read_notes(extract, source, funnel)
    notices += order_by_date(notes, source) + stray_span_notices(extract, notes)

    admissions = notes.drop_duplicates("admission").set_index("admission")[["patient", "split"]]
    coverage = float(admissions.index.isin(all_codes["admission"].unique()).mean())
    admissions["codes"] = [code_lists.get(admission, []) for admission in admissions.index]
    reviewed, admissions = admissions[is_reviewed(admissions)], admissions[~is_reviewed(admissions)]
    funnel.start("admissions", "with a note", len(admissions))
    if len(admissions):
        admissions, said = coded_in_system(admissions, all_codes, source, settings.labels, funnel)
        admissions = with_given_splits(admissions, source, settings.splits, funnel)
        notices += said
    if len(admissions) and settings.splits.method == "time":
        admissions, cuts = split_by_time(admissions, read_traits(extract), settings.splits, source.dates, funnel)
        notices.append(cuts)
    if len(reviewed):
        admissions = pd.concat([admissions, reviewed])
        funnel.start("admissions", "with the reviewed ones", len(admissions))
    admissions["twins"] = _find_twins(extract, admissions.index.get_indexer(notes["admission"]), len(admissions), cores)
    given_splits = bool(admissions["split"].notna().any())
    memory = replace(memory, spellings=read_spellings(extract))
    admissions, labels, assignment = _label_and_split(admissions, code_lists, settings, system, memory, funnel)
    if given_splits:
        notices += change_notices(admissions, labels, system, by_time=settings.splits.method == "time")
    funnel.count_labels(len(codes), admissions["codes"], set(labels))
    write_cohort_tables(extract, notes, admissions, partial(settings.labels.at_level, system=system), out)
    if assignment.record:
        assignment.record.write(out / SPLIT_RECORD, indent=None)
    CohortRecord(
        data_hash=_hash_table(out / "notes.parquet", ["id", "patient", "codes", "text"]),
        label_hash=hash_value(system.name, labels),
        split_hash=hash_value(sorted(zip(admissions.index, admissions["split"], strict=True))),
        spans_hash=_hash_table(out / "spans.parquet", ["row", "code", "starts", "ends"]),
        kind=source.kind,
        system=source.system,
        language=source.language,
        sensitivity=source.sensitivity,
        has_patients=source.has_patients,
        files=source.files,
        notices=source.notices + notices + assignment.notices + _leak_notices(admissions, source),
        labels=labels,
        titles={code: titles.get(code) or system.title(code) for code in labels},
        other_titles=other_titles(titles, labels, settings.labels, system) if settings.score_all_codes else {},
        score_all_codes=settings.score_all_codes,
        codes_denied=settings.codes_denied,
        procedures=settings.labels.procedures,
        level=settings.labels.level,
        excluded=settings.labels.spelled("exclude", system),
        split_shares=None if given_splits else {"val": settings.splits.val, "test": settings.splits.test},
        by_admission=settings.splits.by_admission,
        join_coverage=coverage,
        funnel=funnel.steps,
        made_from=made_from,
    ).write(out / COHORT_RECORD)


def _find_twins(extract: Path, places: np.ndarray, admissions: int, cores: int) -> np.ndarray:
    """`places` holds each note's admission, or -1."""
    batches = pq.ParquetFile(extract / "notes.parquet", pre_buffer=False).iter_batches(512, columns=["text"])
    texts = (text for batch in batches for text in batch["text"].to_pylist())
    kept = (text or "" for text, place in zip(texts, places, strict=True) if place >= 0)
    return twin_groups(Signatures.of(kept, cores).joined(places[places >= 0], admissions))


def _leak_notices(admissions: pd.DataFrame, source: ExtractRecord) -> list[str]:
    notices = [] if source.has_patients else [NO_PATIENTS]
    twins = admissions[admissions["twins"].duplicated(keep=False)]
    apart = int((twins.groupby("twins")["split"].transform("nunique") > 1).sum())
    where = f"{apart:,} of them have one in another split" if apart else "each is in the same split as its twins"
    return notices + [f"{len(twins):,} notes have a near-duplicate; {where}."] * bool(len(twins))


def _read_notes(extract: Path, source: ExtractRecord, funnel: Funnel) -> pd.DataFrame:
    """Without their text."""
    notes = pd.read_parquet(extract / "notes.parquet", columns=["note_id", "admission", "patient", "order", "split"])
    funnel.start("notes", "in the source", len(notes) + sum(source.dropped.values()))
    for reason, count in source.dropped.items():
        funnel.lose(reason, count)
    if notes.empty:
        raise IcdlabError("the source holds no notes")
    return notes


def _hash_table(path: Path, columns: list[str]) -> str:
    batches = pq.ParquetFile(path, pre_buffer=False).iter_batches(512, columns=columns)
    return hash_rows(row for batch in batches for row in batch.to_pylist())


def _clean_codes(
    codes: pd.DataFrame, settings: LabelSettings, system: CodeSystem, articles: Path | None, funnel: Funnel
) -> pd.DataFrame:
    funnel.start("code rows", "in the source", len(codes))
    codes = funnel.keep(codes, codes["code"] != "", "empty code")
    codes = funnel.keep(codes, codes["system"] == system.name, f"not {system.name}") if system.has_rules else codes
    if not settings.procedures:
        codes = funnel.keep(codes, ~codes["procedure"], "procedure")
    elif not codes["procedure"].any():
        raise IcdlabError(
            "cohort.labels.procedures is on, but the source has no procedures. PhysioNet keeps them beside "
            "the diagnoses, as hosp/procedures_icd.csv.gz (MIMIC-IV) or PROCEDURES_ICD.csv.gz (MIMIC-III)"
        )
    codes = codes.assign(code=codes["code"].map({c: settings.at_level(c, system) for c in codes["code"].unique()}))
    codes = funnel.keep(codes, ~codes.duplicated(["admission", "code"]), "repeated in its admission")
    codes = funnel.keep(codes, ~codes["code"].isin(settings.spelled("exclude", system)), "excluded code")
    if settings.with_article:
        if articles is None:
            raise IcdlabError("cohort.labels.with_article needs a file of articles; set knowledge.articles")
        library = Articles(articles, system)
        covered = [code for code in codes["code"].unique() if library.about(code)]
        codes = funnel.keep(codes, codes["code"].isin(covered), "code without an article")
    return codes


def _code_lists(codes: pd.DataFrame) -> dict[str, list[str]]:
    lists: dict[str, list[str]] = {}
    for admission, code in zip(codes["admission"].tolist(), codes["code"].tolist(), strict=True):
        lists.setdefault(admission, []).append(code)
    return {admission: sorted(codes) for admission, codes in lists.items()}


def _label_and_split(
    admissions: pd.DataFrame,
    code_lists: dict[str, list[str]],
    settings: CohortSettings,
    system: CodeSystem,
    memory: SplitMemory,
    funnel: Funnel,
) -> tuple[pd.DataFrame, list[str], Assignment]:
    """Splitting comes first if codes are counted in train, and last otherwise."""
    count_in = settings.labels.count_in
    counted = code_lists.values() if count_in == "table" else admissions["codes"]
    if count_in == "train":
        assignment = assign_with_reviewed(admissions, settings.splits, memory)
        admissions = _with_splits(admissions, assignment, funnel)
        counted = admissions["codes"][admissions["split"] == "train"]
    labels = select_labels(counted, settings.labels, system)
    selected = set(labels)
    if not settings.keep_unlabelled:
        has_label = admissions["codes"].map(lambda codes: not selected.isdisjoint(codes))
        admissions = funnel.keep(admissions, has_label, "none of the selected codes")
    if count_in != "train":
        in_labels = admissions["codes"].map(selected.intersection)
        assignment = assign_with_reviewed(admissions.assign(codes=in_labels), settings.splits, memory)
        admissions = _with_splits(admissions, assignment, funnel)
    return admissions, labels, assignment


def _with_splits(admissions: pd.DataFrame, assignment: Assignment, funnel: Funnel) -> pd.DataFrame:
    placed = admissions.assign(split=assignment.splits)
    if placed["split"].notna().all():
        return placed
    return funnel.keep(placed, placed["split"].notna(), "reviewed again, or a review of a held-out patient or note")


def _own_titles(extract: Path, system: CodeSystem) -> dict[str, str]:
    """A code without any title is still a label."""
    own = pd.read_parquet(extract / "titles.parquet").query("system == @system.name")
    return dict(zip(own["code"], own["title"], strict=True))


def build_outside(extract: Path, labels: LabelSettings, out: Path) -> list[str]:
    """The tables of a cohort that is all `test`, for a model that was trained elsewhere.

    It has no record, so its notices are returned.
    """
    source, funnel = ExtractRecord.read(extract / EXTRACT_RECORD), Funnel()
    system, all_codes = SYSTEMS[source.system], pd.read_parquet(extract / "codes.parquet")
    labels = labels.model_copy(update={"procedures": labels.procedures and all_codes["procedure"].any()})
    code_lists = _code_lists(_clean_codes(all_codes, labels, system, None, funnel))
    notes = _read_notes(extract, source, funnel)
    notices = source.notices + order_by_date(notes, source)
    unanchored = notes[notes["split"] != REVIEWED]  # the codes of the others lean towards a model's suggestions
    if unanchored.empty:
        raise IcdlabError("these notes were reviewed with a model's suggestions in view, and so cannot test one")
    admissions = unanchored.drop_duplicates("admission").set_index("admission")[["patient"]]
    admissions["codes"] = [code_lists.get(admission, []) for admission in admissions.index]
    if not any(admissions["codes"]):
        raise IcdlabError(f"none of these notes has a code in the model's system, which is {system.name}")
    admissions, said = coded_in_system(admissions, all_codes, source, labels, funnel)
    admissions = admissions.assign(split="test", twins=np.arange(len(admissions)))
    write_cohort_tables(extract, notes, admissions, partial(labels.at_level, system=system), out)
    return notices + said
