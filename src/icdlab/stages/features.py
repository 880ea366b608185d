"""Tokens, word vectors, articles and topics, each built once for all trials."""

from icdlab.data.corpus import Corpus
from icdlab.experiments.resources import ResourceSettings
from icdlab.experiments.store import Store
from icdlab.features.building import build_feature, spec_from
from icdlab.features.spec import Material
from icdlab.files.atomic import atomic_folder, link_tree, read_json, write_json
from icdlab.terminal import say
from icdlab.workspace import layout as at
from icdlab.workspace.layout import KnowledgeSettings, Workspace


def run(workspace: Workspace) -> None:
    material = Material(
        Corpus(workspace / at.COHORT), workspace.section("knowledge", KnowledgeSettings).articles, workspace.home
    )
    store, index = Store(workspace.section("resources", ResourceSettings).store), {}
    with atomic_folder(workspace / at.FEATURES) as out:
        for name, description in read_json(workspace / at.FEATURE_PLAN).items():
            folder = build_feature(spec_from(description), material, store.features)
            link_tree(folder, out / folder.name)
            index[name] = folder.name
        write_json(out / "index.json", index)
        store.note_origins(out, {out / name: store.features / name for name in index.values()})
        for coverage in map(read_json, out.glob("*/coverage.json")):
            missing = len(coverage["without_article"])
            say(f"{coverage['codes'] - missing} of {coverage['codes']} codes have an article.")
