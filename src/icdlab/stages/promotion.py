"""Put the model that a person promoted among the outputs, so that `dvc push` shares it after its sweep has gone."""

import shutil

from icdlab.evaluation.trials import INDEX, MODEL, Trial
from icdlab.files.atomic import atomic, atomic_folder, link_tree
from icdlab.files.records import write_list
from icdlab.models.manifest import read_manifest
from icdlab.models.recipes import recipe_class
from icdlab.report.model_paths import CARD, model_report
from icdlab.workspace import layout as at
from icdlab.workspace.decisions import Decisions
from icdlab.workspace.layout import Workspace
from icdlab.workspace.references import find_card


def run(workspace: Workspace) -> None:
    model, store = Decisions(workspace / at.DECISIONS).chosen, workspace.store
    with atomic_folder(workspace / at.PROMOTED) as out:
        if not (model and (store.trial(model.key) / MODEL).exists()):
            write_list(out / INDEX, [])
            return
        manifest = read_manifest(store.trial(model.key) / MODEL)
        trial = Trial(
            variant=model.variant,
            model=manifest.model,
            parent=None,
            seed=model.seed,
            seeded=manifest.has_own_code or recipe_class(manifest.model).seeded,
            key=model.key,
            error=None,
            sweep_folder=out,
        )
        link_tree(store.trial(model.key), trial.folder)
        write_list(out / INDEX, [trial])
        store.note_origins(out, {trial.folder: store.trial(model.key)})
        card = find_card(workspace, model)
        with atomic(model_report(out, model.variant, model.key) / CARD) as scratch:
            shutil.copyfile(card, scratch) if card else scratch.write_text(f"# {model}\n", encoding="utf-8")
