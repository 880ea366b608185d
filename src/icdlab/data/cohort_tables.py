"""Writing a cohort's notes and spans."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from icdlab.data.corpus import GROUPS_TABLE
from icdlab.data.extract import DATE, REVIEWED, TRAITS, TRAITS_TABLE, ExtractRecord
from icdlab.errors import IcdlabError
from icdlab.files.dates import read_dates

BETWEEN_NOTES = "\n\n"


def write_cohort_tables(
    extract: Path, notes: pd.DataFrame, admissions: pd.DataFrame, at_level: Callable[[str], str], out: Path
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
    np.save(out / "twins.npy", admissions["twins"].to_numpy())
    _write_spans(extract, parts, at_level, out)
    traits = read_traits(extract)
    groups = traits[traits["name"] != DATE].drop_duplicates(["admission", "name"])
    if len(groups):
        by_row = groups.pivot(index="admission", columns="name", values="value").reindex(admissions.index)
        by_row.fillna("").to_parquet(out / GROUPS_TABLE, index=False)


def order_by_date(notes: pd.DataFrame, source: ExtractRecord) -> list[str]:
    """Makes `order` sortable, and returns notices. For a table, it is a note's date as that was written."""
    dates = notes["order"][notes["order"] != ""]
    if source.kind != "table" or notes["admission"].is_unique or dates.str.match(r"\d{4}-\d\d-\d\d").all():
        return []
    try:
        times = read_dates(dates.set_axis(notes["note_id"][dates.index]), source.dates)
    except IcdlabError as error:
        notes["order"] = ""
        return [f"An encounter's notes are joined in the order of the file, and not by date ({error})."]
    notes.loc[dates.index, "order"] = np.datetime_as_string(times.to_numpy())
    return []


def stray_span_notices(extract: Path, notes: pd.DataFrame) -> list[str]:
    stray = (~pd.read_parquet(extract / "spans.parquet", columns=["note_id"])["note_id"].isin(notes["note_id"])).sum()
    return [f"{stray:,} spans of the evidence are of no note in the source, and are not used."] * bool(stray)


def read_traits(extract: Path) -> pd.DataFrame:
    path = extract / TRAITS_TABLE
    return pd.read_parquet(path) if path.exists() else TRAITS.empty_table().to_pandas()


def _write_spans(extract: Path, parts: pd.DataFrame, at_level: Callable[[str], str], out: Path) -> None:
    given = pd.read_parquet(extract / "spans.parquet")
    spans = given.merge(parts.drop_duplicates("note_id"), on="note_id")
    if spans.empty and not given["note_id"].str.startswith(REVIEWED).all():
        raise IcdlabError("no span of the evidence is of a note in the cohort; do the ids match?")
    if beyond := sum(max(ends) > length for ends, length in zip(spans["ends"], spans["length"], strict=True)):
        raise IcdlabError(f"{beyond:,} spans of the evidence end after their note does; offsets count characters")
    moved = {
        "row": spans["place"],
        "code": list(map(at_level, spans["code"])),
        "starts": spans["starts"] + spans["start"],
        "ends": spans["ends"] + spans["start"],
    }
    pd.DataFrame(moved).to_parquet(out / "spans.parquet", index=False)
