"""From an extract to one row per admission: its note, its codes and its split."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from icdlab.data.labels import LabelSettings, select_labels
from icdlab.data.splits import SplitSettings, assign_splits, read_split_file
from icdlab.errors import IcdlabError
from icdlab.files.atomic import read_json, write_json
from icdlab.files.hashing import hash_file, hash_value
from icdlab.knowledge import official
from icdlab.knowledge.articles import Articles
from icdlab.knowledge.codes import System
from icdlab.settings import Settings

BETWEEN_NOTES = "\n\n"


class CohortSettings(Settings):
    labels: LabelSettings = LabelSettings()
    splits: SplitSettings = SplitSettings()
    keep_unlabelled: bool = True  # notes with none of the selected codes
    score_all_codes: bool = False  # gold codes outside the label set count as misses


@dataclass
class Funnel:
    steps: list[dict[str, Any]] = field(default_factory=list)

    def start(self, unit: str, step: str, count: int) -> None:
        self.steps.append({"unit": unit, "step": step, "kept": int(count), "lost": 0})

    def lose(self, step: str, lost: int) -> None:
        last = self.steps[-1]
        self.steps.append({"unit": last["unit"], "step": step, "kept": last["kept"] - lost, "lost": lost})

    def keep(self, table: pd.DataFrame, wanted: pd.Series, step: str) -> pd.DataFrame:
        self.lose(step, int((~wanted).sum()))
        return table[wanted]


def build_cohort(extract: Path, settings: CohortSettings, articles: Path | None, out: Path) -> None:
    source, funnel = read_json(extract / "source.json"), Funnel()
    system = source["system"]
    all_codes = pd.read_parquet(extract / "codes.parquet")
    codes = _clean_codes(all_codes, settings.labels, system, articles, funnel)
    notes = pd.read_parquet(extract / "notes.parquet", columns=["note_id", "admission", "patient", "order", "split"])
    funnel.start("notes", "in the source", len(notes) + sum(source["dropped"].values()))
    for reason, count in source["dropped"].items():
        funnel.lose(reason, count)
    if notes.empty:
        raise IcdlabError("the source holds no notes")

    admissions = notes.drop_duplicates("admission").set_index("admission")[["patient", "split"]]
    coverage = float(admissions.index.isin(all_codes["admission"].unique()).mean())
    code_lists = _code_lists(codes)
    admissions["codes"] = [code_lists.get(admission, []) for admission in admissions.index]
    funnel.start("admissions", "with a note", len(admissions))
    if source["kind"] in ("mimic-iv", "mimic-iii", "demo"):  # elsewhere, no code is a coder's decision
        coded = all_codes["admission"][(all_codes["system"] == system) & (all_codes["code"] != "")]
        is_coded = admissions.index.to_series().isin(coded.unique())
        admissions = funnel.keep(admissions, is_coded, f"not coded in {system}")
    if settings.splits.file:
        admissions["split"] = admissions.index.map(read_split_file(settings.splits.file))
        admissions = funnel.keep(admissions, admissions["split"].notna(), "not in the split file")
    if admissions.empty:
        raise IcdlabError(f"no note is left after the step '{funnel.steps[-1]['step']}'; do the ids match?")

    given_splits = bool(admissions["split"].notna().any())
    admissions, labels, notices = _label_and_split(admissions, code_lists, settings, system, funnel)
    _write_notes(extract, notes, admissions, settings.labels, system, out)
    facts = {
        **{key: source[key] for key in ("kind", "system", "language", "sensitivity", "files")},
        "notices": source["notices"] + notices,
        "labels": labels,
        "titles": _titles(extract, labels, system),
        "score_all_codes": settings.score_all_codes,
        "level": settings.labels.level,
        "excluded": settings.labels.spelled("exclude", system),
        "split_shares": None if given_splits else settings.splits.model_dump(include={"val", "test"}),
        "by_admission": settings.splits.by_admission,
        "join_coverage": coverage,
        "funnel": funnel.steps,
        "data_hash": hash_file(out / "notes.parquet")[:20],
        "spans_hash": hash_file(out / "spans.parquet")[:20],
        "label_hash": hash_value(system, labels),
        "split_hash": hash_value(sorted(zip(admissions.index, admissions["split"], strict=True))),
    }
    write_json(out / "cohort.json", facts)


def _clean_codes(
    codes: pd.DataFrame, settings: LabelSettings, system: System, articles: Path | None, funnel: Funnel
) -> pd.DataFrame:
    funnel.start("code rows", "in the source", len(codes))
    codes = funnel.keep(codes, codes["code"] != "", "empty code")
    codes = funnel.keep(codes, codes["system"] == system, f"not {system}")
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
    admissions: pd.DataFrame, code_lists: dict[str, list[str]], settings: CohortSettings, system: System, funnel: Funnel
) -> tuple[pd.DataFrame, list[str], list[str]]:
    """Splitting comes first if codes are counted in train, and last otherwise."""
    count_in, notices = settings.labels.count_in, list[str]()
    counted = code_lists.values() if count_in == "table" else admissions["codes"]
    if count_in == "train":
        admissions["split"], notices = assign_splits(admissions, settings.splits)
        counted = admissions["codes"][admissions["split"] == "train"]
    labels = select_labels(counted, settings.labels, system)
    selected = set(labels)
    if not settings.keep_unlabelled:
        has_label = admissions["codes"].map(lambda codes: not selected.isdisjoint(codes))
        admissions = funnel.keep(admissions, has_label, "none of the selected codes")
    if count_in != "train":
        in_labels = admissions["codes"].map(selected.intersection)
        admissions["split"], notices = assign_splits(admissions.assign(codes=in_labels), settings.splits)
    return admissions, labels, notices


def _write_notes(
    extract: Path, notes: pd.DataFrame, admissions: pd.DataFrame, labels: LabelSettings, system: System, out: Path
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


def _titles(extract: Path, labels: list[str], system: System) -> dict[str, str]:
    """The source's own title where it has one. A code without any title is still a label."""
    own = pd.read_parquet(extract / "titles.parquet").query("system == @system")
    titles = dict(zip(own["code"], own["title"], strict=True))
    return {code: titles.get(code) or official.entry(code, system).title for code in labels}
