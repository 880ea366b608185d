"""Labels and splits, with the rows lost at each step."""

from pathlib import Path

from icdlab.data.code_changes import require_scorable
from icdlab.data.cohort import CohortSettings, build_cohort
from icdlab.data.corpus import Corpus
from icdlab.data.extract import EXTRACT_RECORD, ExtractRecord
from icdlab.data.given_splits import SPLITS
from icdlab.files.atomic import atomic_folder
from icdlab.files.hashing import hash_value
from icdlab.parallel import all_cores
from icdlab.terminal import say, show_table
from icdlab.workspace import layout as at
from icdlab.workspace.inputs import hash_inputs
from icdlab.workspace.layout import KnowledgeSettings, Workspace


def run(workspace: Workspace) -> None:
    with atomic_folder(workspace / at.COHORT) as out:
        build(workspace, workspace / at.EXTRACT, out)
        workspace.split_memory.adopt(out)
    corpus = Corpus(workspace / at.COHORT)
    rows = [(step.unit, step.step, f"{step.lost:,}", f"{step.kept:,}") for step in corpus.record.funnel]
    show_table(f"Cohort ({corpus.record.sensitivity} data)", ["", "step", "lost", "kept"], rows, text_columns=2)
    say(f"{len(corpus.labels):,} labels; " + ", ".join(f"{len(corpus.rows(split)):,} {split}" for split in SPLITS))
    for notice in corpus.record.notices:
        say(notice, "yellow")


def build(workspace: Workspace, extract: Path, out: Path) -> None:
    settings = workspace.section("cohort", CohortSettings)
    articles = workspace.section("knowledge", KnowledgeSettings).articles
    origin = made_from(workspace, ExtractRecord.read(extract / EXTRACT_RECORD).made_from)
    build_cohort(extract, settings, articles, workspace.split_memory, out, origin, all_cores())
    require_scorable(Corpus(out), by_time=settings.splits.method == "time")


def made_from(workspace: Workspace, extract: str) -> str:
    settings = workspace.written("cohort", CohortSettings).model_dump(mode="json")
    return hash_value(extract, settings, hash_inputs(workspace, "cohort").hashes)
