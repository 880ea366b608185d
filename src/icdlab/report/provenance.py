"""The tables of where the data came from, whether it was sound, and what training cost."""

from collections import Counter
from statistics import mean

import numpy as np

from icdlab.data.given_splits import SPLITS
from icdlab.evaluation.trials import by_variant
from icdlab.report.findings import Findings
from icdlab.report.table import Table
from icdlab.report.wording import MISSING
from icdlab.trials.provenance import Provenance

SHOWN_LIBRARIES = ("torch", "transformers", "scikit-learn")


def cohort(findings: Findings) -> Table:
    corpus, rows = findings.corpus, []
    words = np.array([len(text.split()) for text in corpus.texts()])
    for split in SPLITS:
        own = corpus.rows(split)
        targets, quartiles = corpus.targets[own], np.percentile(words[own], [50, 25, 75])
        rows.append(
            [
                split,
                f"{len(own):,}",
                f"{len(set(corpus.patients[own])):,}" if corpus.record.has_patients else MISSING,
                "{:,.0f} [{:.0f}, {:.0f}]".format(*quartiles),
                f"{targets.sum() / len(own):.1f}",
                f"{(targets.sum(axis=0) > 0).sum():,}",
                f"{(targets.sum(axis=1) == 0).mean():.1%}",
            ]
        )
    header = ["Split", "Notes", "Patients", "Words", "Labels per note", "Distinct labels", "Notes without a label"]
    return Table("cohort", "The cohort", "Words are the median and the quartiles per note.", header, rows)


def funnel(findings: Findings) -> Table:
    rows = [[s.unit, s.step, f"{s.lost:,}", f"{s.kept:,}"] for s in findings.corpus.record.funnel]
    return Table("funnel", "Cohort funnel", "", ["Unit", "Step", "Lost", "Kept"], rows, 2)


def validation(findings: Findings) -> Table:
    rows = [[r.expectation, "met" if r.passed else "differs", r.expected, r.observed] for r in findings.validation]
    note = "Where there is a value per label, the one nearest to failing is shown."
    return Table("validation", "Validation", note, ["Expectation", "Result", "Expected", "Observed"], rows, 2)


def cost(findings: Findings) -> Table:
    rows = []
    for name, trials in by_variant(findings.trials).items():
        records = [trial.record for trial in trials]
        rows.append(
            [
                name,
                records[0].device,
                f"{mean(r.seconds for r in records):,.0f}" + ("+" if any(r.resumed for r in records) else ""),
                f"{max(r.peak_memory_mb for r in records):,.0f}",
                f"{mean(len(r.curve) for r in records):.0f}" if records[0].curve else MISSING,
                f"{mean(r.threshold for r in records):.2f}",
                f"{records[0].truncated_share:.0%}",
            ]
        )
    header = ["Model", "Device", "Seconds", "Peak memory (MB)", "Epochs", "Tuned threshold", "Notes cut short"]
    note = "Per trial, with prediction. Memory is the worker process's. A plus marks a resumed trial's last stretch."
    return Table("cost", "Cost", note, header, rows, 2)


def trained_from(findings: Findings) -> str:
    """In a line. Each trial's run in MLflow has the whole of it."""
    origins: Counter[str] = Counter()
    for trial in (trial for trial in findings.trials if not trial.error):
        libraries = ", ".join(
            f"{name} {own}" for name, own in trial.record.libraries.items() if name in SHOWN_LIBRARIES
        )
        origins[f"{Provenance.of_trial(trial.folder) or 'an unrecorded commit'}, {libraries}"] += 1
    return "; ".join(
        f"{count} {'trial' if count == 1 else 'trials'} from {origin}" for origin, count in origins.items()
    )
