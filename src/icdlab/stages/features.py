"""Tokens, word vectors, articles and topics, each built once for all trials."""

from icdlab.data.corpus import Corpus
from icdlab.features.articles import COVERAGE, Coverage
from icdlab.features.building import PlannedFeature, build_feature
from icdlab.features.spec import FeatureInputs
from icdlab.files.atomic import atomic_folder, link_tree
from icdlab.parallel import all_cores
from icdlab.terminal import say
from icdlab.workspace import layout as at
from icdlab.workspace.inputs import named_files
from icdlab.workspace.layout import KnowledgeSettings, Workspace


def run(workspace: Workspace) -> None:
    inputs, store = feature_inputs(workspace, Corpus(workspace / at.COHORT)), workspace.store
    with store.in_use(), atomic_folder(workspace / at.FEATURES) as out:
        planned = PlannedFeature.read_list(workspace / at.FEATURE_PLAN)
        folders = [build_feature(feature.spec, inputs, store.features) for feature in planned]
        for folder in folders:
            link_tree(folder, out / folder.name)
        store.note_origins(out, {out / folder.name: folder for folder in folders})
        for coverage in map(Coverage.read, out.glob(f"*/{COVERAGE}")):
            say(f"{coverage.with_article} of {coverage.codes} codes have an article.")


def feature_inputs(workspace: Workspace, corpus: Corpus) -> FeatureInputs:
    articles = workspace.written("knowledge", KnowledgeSettings).articles
    return FeatureInputs(corpus, articles, named_files(workspace, "features"), all_cores())
