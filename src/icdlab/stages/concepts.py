"""Mentions of the vocabulary, and their assertions."""

from pathlib import Path

from icdlab.concepts.annotation import ConceptSettings, annotate
from icdlab.data.corpus import Corpus
from icdlab.files.atomic import atomic_folder
from icdlab.files.hashing import hash_file, hash_value
from icdlab.parallel import all_cores
from icdlab.text.language import language_hash
from icdlab.text.negex import CUES
from icdlab.workspace import layout as at
from icdlab.workspace.inputs import hash_inputs
from icdlab.workspace.layout import Workspace


def run(workspace: Workspace) -> None:
    with atomic_folder(workspace / at.CONCEPTS) as out:
        build(workspace, Corpus(workspace / at.COHORT), out)


def build(workspace: Workspace, corpus: Corpus, out: Path) -> None:
    annotate(corpus, workspace.section("concepts", ConceptSettings), out, made_from(workspace, corpus), all_cores())


def made_from(workspace: Workspace, corpus: Corpus) -> str:
    settings, cohort = workspace.written("concepts", ConceptSettings).model_dump(mode="json"), corpus.record
    rules = [language_hash(cohort.language), hash_file(CUES)]
    return hash_value(cohort.data_hash, cohort.split_hash, rules, settings, hash_inputs(workspace, "concepts").hashes)
