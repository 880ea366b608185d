"""`icdlab check`."""

import tempfile
import traceback
from pathlib import Path

from icdlab.concepts.annotation import ConceptSettings, annotate
from icdlab.contract import CHECKS, Candidate
from icdlab.data.cohort import CohortSettings, build_cohort
from icdlab.data.corpus import Corpus
from icdlab.data.labels import LabelSettings
from icdlab.data.source_settings import SourceSettings
from icdlab.data.sources.reading import extract_source
from icdlab.data.split_memory import SplitMemory
from icdlab.errors import IcdlabError
from icdlab.features.building import build_feature
from icdlab.features.spec import FeatureInputs
from icdlab.files.named import NamedFiles
from icdlab.models.base import Recipe, TrainingData
from icdlab.terminal import say
from icdlab.trials.plan import SweepSettings
from icdlab.workspace.layout import Workspace
from icdlab.workspace.params import parse_params

SOURCE = SourceSettings(kind="demo", system="icd10", sensitivity="synthetic", patients=300)
COHORT = CohortSettings(labels=LabelSettings(top=6, exclude=("Z87.891",)))  # no note names that code


def check(name: str) -> None:
    workspace = Workspace.around(Path())
    params = parse_params(workspace.params)
    models = {"mine": {"recipe": name}} if ":" in name else params.models
    alone = {"sweep": SweepSettings(run=("mine" if ":" in name else name,)), "models": models, "search": {}}
    [variant] = params.model_copy(update=alone).variants(workspace)
    say(f"Checking {name}, with its settings, on invented notes.")
    with tempfile.TemporaryDirectory() as scratch:
        data = _invented_data(variant.recipe, workspace, Path(scratch))
        failed = _run_checks(Candidate(variant.model, variant.recipe, variant.own_code, data, Path(scratch)))
    if failed:
        raise IcdlabError(f"{name} fails {failed} of {len(CHECKS)} checks")
    say(f"{name} passes all {len(CHECKS)} checks.", "bold")


def _invented_data(recipe: Recipe, workspace: Workspace, folder: Path) -> TrainingData:
    extract, cohort, concepts = (folder / name for name in ("extract", "cohort", "concepts"))
    for own in (extract, cohort, concepts):
        own.mkdir()
    extract_source(SOURCE, extract)
    build_cohort(extract, COHORT, None, SplitMemory(), cohort)
    annotate(Corpus(cohort), ConceptSettings(min_prevalence=0.05), concepts)
    inputs = FeatureInputs(Corpus(cohort), files=NamedFiles(workspace.home))
    features = {role: build_feature(spec, inputs, folder / "features") for role, spec in recipe.features().items()}
    return TrainingData(Corpus(cohort, recipe.uses_spans), features, concepts if recipe.uses_concepts else None)


def _run_checks(candidate: Candidate) -> int:
    """Returns how many failed. Tracebacks are shown whole, since these notes are nobody's."""
    failed = 0
    for own in CHECKS:
        words = own.__name__.replace("_", " ")
        try:
            own(candidate)
            say(f"  ok      It {words}.")
        except Exception as error:
            failed += 1
            say(f"  FAILED  It {words}: {error if isinstance(error, IcdlabError) else traceback.format_exc()}", "red")
            if "model" not in vars(candidate):
                raise IcdlabError("it could not be fitted, so nothing else can be checked") from None
    return failed
