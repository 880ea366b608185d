"""Mentions of the vocabulary, and their assertions."""

from icdlab.concepts.annotation import ConceptSettings, annotate
from icdlab.data.corpus import Corpus
from icdlab.files.atomic import atomic_folder
from icdlab.workspace import layout as at
from icdlab.workspace.layout import Workspace


def run(workspace: Workspace) -> None:
    with atomic_folder(workspace / at.CONCEPTS) as out:
        annotate(Corpus(workspace / at.COHORT), workspace.section("concepts", ConceptSettings), out)
