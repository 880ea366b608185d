"""The tables that expectations run on: a row per note, a row per label, and one row for the cohort."""

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from scipy.stats import norm

from icdlab.data.corpus import Corpus
from icdlab.data.given_splits import SPLITS

FALSE_ALARMS = 1e-4  # the chance that a sound split fails the drift check on any label


def cohort_tables(corpus: Corpus, concepts: csr_array) -> dict[str, pd.DataFrame]:
    return {"notes": _notes(corpus, concepts), "labels": _labels(corpus), "cohort": _cohort(corpus)}


def _notes(corpus: Corpus, concepts: csr_array) -> pd.DataFrame:
    """Flags are 0 or 1, so that a sum counts them and a mean is their share."""
    splits = corpus.splits
    characters, words, contents = np.array([_measure(text) for text in corpus.texts()]).T
    table = pd.DataFrame({"split": splits, "characters": characters, "words": words})
    table["codes"], table["labels"] = list(map(len, corpus.codes)), corpus.targets.sum(axis=1)
    table["concepts"] = concepts.sum(axis=1)
    flags = {f"in_{split}": splits == split for split in SPLITS}
    flags |= {"is_empty": words == 0, "has_concept": table["concepts"] > 0}
    in_several = table.groupby(corpus.patients)["split"].transform("nunique") > 1
    if corpus.record.has_patients:
        flags["first_of_shared_patient"] = in_several & ~pd.Series(corpus.patients).duplicated()
    table = table.assign(**{name: np.asarray(values, int) for name, values in flags.items()})
    for split in ("val", "test"):  # empty outside that split
        is_copy = np.isin(contents, contents[splits != split]) & (words > 0)
        table[f"copied_into_{split}"] = np.where(splits == split, is_copy, np.nan)
        table.loc[splits == split, f"twin_before_{split}"] = corpus.has_earlier_twin(split).astype(float)
    return table


def _measure(text: str) -> tuple[int, int, int]:
    words = text.lower().split()
    return len(text), len(words), hash(" ".join(words))


def _labels(corpus: Corpus) -> pd.DataFrame:
    sizes = {split: max(1, len(corpus.rows(split))) for split in SPLITS}
    counts = {split: corpus.targets[corpus.rows(split)].sum(axis=0) for split in SPLITS}
    table = pd.DataFrame({"code": corpus.labels} | {f"{split}_notes": counts[split] for split in SPLITS})
    table["has_title"] = [int(bool(corpus.record.titles[code])) for code in corpus.labels]
    table["prevalence"] = rate = counts["train"] / sizes["train"]
    for split in ("val", "test"):
        pooled = (counts["train"] + counts[split]) / (sizes["train"] + sizes[split])
        error = np.sqrt(pooled * (1 - pooled) * (1 / sizes["train"] + 1 / sizes[split]))
        chance = norm.isf(FALSE_ALARMS / (2 * len(rate))) * error
        table[f"drift_to_{split}"] = np.maximum(0, np.abs(counts[split] / sizes[split] - rate) - chance)
    return table


def _cohort(corpus: Corpus) -> pd.DataFrame:
    """Notes that join to no code may have been dropped, so their share is not in the table of notes."""
    patients = {"patients": [len(set(corpus.patients))]} if corpus.record.has_patients else {}
    return pd.DataFrame(patients | {"join_coverage": [corpus.record.join_coverage]})
