"""Labels and splits, with the rows lost at each step."""

from icdlab.data.cohort import CohortSettings, build_cohort
from icdlab.data.corpus import Corpus
from icdlab.data.splits import SPLITS
from icdlab.files.atomic import atomic_folder
from icdlab.terminal import say, show_table
from icdlab.workspace import layout as at
from icdlab.workspace.layout import KnowledgeSettings, Workspace


def run(workspace: Workspace) -> None:
    settings = workspace.section("cohort", CohortSettings)
    knowledge = workspace.section("knowledge", KnowledgeSettings)
    with atomic_folder(workspace / at.COHORT) as out:
        build_cohort(workspace / at.EXTRACT, settings, knowledge.articles, out)
    corpus = Corpus(workspace / at.COHORT)
    rows = [(step["unit"], step["step"], f"{step['lost']:,}", f"{step['kept']:,}") for step in corpus.facts["funnel"]]
    show_table(f"Cohort ({corpus.facts['sensitivity']} data)", ["", "step", "lost", "kept"], rows, text_columns=2)
    say(f"{len(corpus.labels):,} labels; " + ", ".join(f"{len(corpus.rows(split)):,} {split}" for split in SPLITS))
    for notice in corpus.facts["notices"]:
        say(notice, "yellow")
