"""From an extract to one row per admission: its note, its codes and its split."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from icdlab.data.cohort_record import COHORT_RECORD, CohortRecord, FunnelStep
from icdlab.data.extract import EXTRACT_RECORD, ExtractRecord
from icdlab.data.given_splits import read_split_file
from icdlab.data.labels import LabelSettings, select_labels
from icdlab.data.sources.reading import SOURCES
from icdlab.data.split_memory import SPLIT_RECORD, SplitMemory
from icdlab.data.splits import Assignment, SplitSettings, assign_splits
from icdlab.errors import IcdlabError
from icdlab.files.hashing import hash_rows, hash_value
from icdlab.knowledge.articles import Articles
from icdlab.knowledge.codes import CodeSystem
from icdlab.knowledge.systems import SYSTEMS
from icdlab.settings import Settings

BETWEEN_NOTES = "\n\n"


class CohortSettings(Settings):
    labels: LabelSettings = LabelSettings()
    splits: SplitSettings = SplitSettings()
    keep_unlabelled: bool = True  # notes with none of the selected codes
    score_all_codes: bool = False  # gold codes outside the label set count as misses


@dataclass
class Funnel:
    steps: list[FunnelStep] = field(default_factory=list)

    def start(self, unit: str, step: str, count: int) -> None:
        self.steps.append(FunnelStep(unit=unit, step=step, kept=count, lost=0))

    def lose(self, step: str, lost: int) -> None:
        last = self.steps[-1]
        self.steps.append(FunnelStep(unit=last.unit, step=step, kept=last.kept - lost, lost=lost))

    def keep(self, table: pd.DataFrame, wanted: pd.Series, step: str) -> pd.DataFrame:
        self.lose(step, int((~wanted).sum()))
        return table[wanted]


def build_cohort(
    extract: Path, settings: CohortSettings, articles: Path | None, memory: SplitMemory, out: Path, made_from: str = ""
) -> None:
    """`memory` is only read. It learns of new patients when it adopts `out`."""
    source, funnel = ExtractRecord.read(extract / EXTRACT_RECORD), Funnel()
    system = SYSTEMS[source.system]
    all_codes = pd.read_parquet(extract / "codes.parquet")
    code_lists = _code_lists(_clean_codes(all_codes, settings.labels, system, articles, funnel))
    notes = _read_notes(extract, source, funnel)

    admissions = notes.drop_duplicates("admission").set_index("admission")[["patient", "split"]]
    coverage = float(admissions.index.isin(all_codes["admission"].unique()).mean())
    admissions["codes"] = [code_lists.get(admission, []) for admission in admissions.index]
    admissions = _eligible(admissions, all_codes, source, settings.splits.file, funnel)
    given_splits = bool(admissions["split"].notna().any())
    admissions, labels, assignment = _label_and_split(admissions, code_lists, settings, system, memory, funnel)
    _write_notes(extract, notes, admissions, settings.labels, system, out)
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
        files=source.files,
        notices=source.notices + assignment.notices,
        labels=labels,
        titles=_titles(extract, labels, system),
        score_all_codes=settings.score_all_codes,
        level=settings.labels.level,
        excluded=settings.labels.spelled("exclude", system),
        split_shares=None if given_splits else {"val": settings.splits.val, "test": settings.splits.test},
        by_admission=settings.splits.by_admission,
        join_coverage=coverage,
        funnel=funnel.steps,
        made_from=made_from,
    ).write(out / COHORT_RECORD)


def _read_notes(extract: Path, source: ExtractRecord, funnel: Funnel) -> pd.DataFrame:
    """Without their text."""
    notes = pd.read_parquet(extract / "notes.parquet", columns=["note_id", "admission", "patient", "order", "split"])
    funnel.start("notes", "in the source", len(notes) + sum(source.dropped.values()))
    for reason, count in source.dropped.items():
        funnel.lose(reason, count)
    if notes.empty:
        raise IcdlabError("the source holds no notes")
    return notes


def _eligible(
    admissions: pd.DataFrame, codes: pd.DataFrame, source: ExtractRecord, split_file: Path | None, funnel: Funnel
) -> pd.DataFrame:
    funnel.start("admissions", "with a note", len(admissions))
    if SOURCES[source.kind].billed:
        coded = codes["admission"][(codes["system"] == source.system) & (codes["code"] != "")]
        is_coded = admissions.index.to_series().isin(coded.unique())
        admissions = funnel.keep(admissions, is_coded, f"not coded in {source.system}")
    if split_file:
        admissions["split"] = admissions.index.map(read_split_file(split_file))
        admissions = funnel.keep(admissions, admissions["split"].notna(), "not in the split file")
    if admissions.empty:
        raise IcdlabError(f"no note is left after the step '{funnel.steps[-1].step}'; do the ids match?")
    return admissions


def _hash_table(path: Path, columns: list[str]) -> str:
    batches = pq.ParquetFile(path, pre_buffer=False).iter_batches(512, columns=columns)
    return hash_rows(row for batch in batches for row in batch.to_pylist())


def _clean_codes(
    codes: pd.DataFrame, settings: LabelSettings, system: CodeSystem, articles: Path | None, funnel: Funnel
) -> pd.DataFrame:
    funnel.start("code rows", "in the source", len(codes))
    codes = funnel.keep(codes, codes["code"] != "", "empty code")
    codes = funnel.keep(codes, codes["system"] == system.name, f"not {system.name}")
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
        assignment = assign_splits(admissions, settings.splits, memory)
        admissions["split"] = assignment.splits
        counted = admissions["codes"][admissions["split"] == "train"]
    labels = select_labels(counted, settings.labels, system)
    selected = set(labels)
    if not settings.keep_unlabelled:
        has_label = admissions["codes"].map(lambda codes: not selected.isdisjoint(codes))
        admissions = funnel.keep(admissions, has_label, "none of the selected codes")
    if count_in != "train":
        in_labels = admissions["codes"].map(selected.intersection)
        assignment = assign_splits(admissions.assign(codes=in_labels), settings.splits, memory)
        admissions["split"] = assignment.splits
    return admissions, labels, assignment


def _write_notes(
    extract: Path, notes: pd.DataFrame, admissions: pd.DataFrame, labels: LabelSettings, system: CodeSystem, out: Path
) -> None:
    """Join each admission's notes in order, and record where each starts in the joined text."""
    places = admissions.index.get_indexer(notes["admission"])
    batches, start = [], 0
    for batch in pq.ParquetFile(extract / "notes.parquet", pre_buffer=False).iter_batches(2048, columns=["text"]):
        batches.append(batch["text"].filter(places[start : start + len(batch)] >= 0))
        start += len(batch)
    texts = pa.chunked_array(batches)
    parts = notes.assign(place=places)[places >= 0].reset_index(drop=True)
    parts["length"] = pc.utf8_length(texts).to_numpy()
    parts = parts.sort_values(["place", "order"], kind="stable")
    stride = parts["length"] + len(BETWEEN_NOTES)
    parts["start"] = stride.groupby(parts["place"]).cumsum() - stride
    bounds = np.searchsorted(parts["place"], np.arange(len(admissions) + 1))
    grouped = pa.LargeListArray.from_arrays(bounds, texts.take(parts.index.to_numpy()).combine_chunks())
    table = {
        "id": pa.array(admissions.index, pa.string()),
        "patient": pa.array(admissions["patient"], pa.string()),
        "split": pa.array(admissions["split"], pa.string()),
        "codes": pa.array(admissions["codes"], pa.list_(pa.string())),
        "text": pc.binary_join(grouped, pa.scalar(BETWEEN_NOTES, pa.large_string())),
    }
    pq.write_table(pa.table(table), out / "notes.parquet", row_group_size=4096, write_statistics=False)
    parts[["admission", "note_id", "start", "length"]].to_parquet(out / "parts.parquet", index=False)

    spans = pd.read_parquet(extract / "spans.parquet").merge(parts, on="note_id")
    moved = {
        "row": spans["place"],
        "code": [labels.at_level(code, system) for code in spans["code"]],
        "starts": spans["starts"] + spans["start"],
        "ends": spans["ends"] + spans["start"],
    }
    pd.DataFrame(moved).to_parquet(out / "spans.parquet", index=False)


def _titles(extract: Path, labels: list[str], system: CodeSystem) -> dict[str, str]:
    """The source's own title where it has one. A code without any title is still a label."""
    own = pd.read_parquet(extract / "titles.parquet").query("system == @system.name")
    titles = dict(zip(own["code"], own["title"], strict=True))
    return {code: titles.get(code) or system.describe(code).title for code in labels}
