"""One offline page, with its figures and tables."""

import shutil

from icdlab.concepts.annotation import CONCEPT_RECORD, ConceptRecord
from icdlab.data.corpus import Corpus
from icdlab.data.validation.results import CheckResult
from icdlab.data.validation.running import DATA_DOCS
from icdlab.evaluation.results import Evaluation
from icdlab.evaluation.trials import read_trials
from icdlab.explain.results import EXPLANATION_RECORD, Explanation
from icdlab.features.articles import COVERAGE, TOP_WORDS, Coverage, Topic
from icdlab.files.atomic import atomic_folder
from icdlab.report.findings import Findings
from icdlab.report.page import write_report
from icdlab.workspace import layout as at
from icdlab.workspace.layout import Workspace


def run(workspace: Workspace) -> None:
    features = workspace / at.FEATURES
    findings = Findings(
        preset=workspace.params["preset"],
        corpus=Corpus(workspace / at.COHORT),
        trials=read_trials(workspace / at.TRIALS),
        evaluation=Evaluation.read(workspace / at.EVALUATION),
        explanation=Explanation.read(workspace / at.EXPLANATION / EXPLANATION_RECORD),
        validation=CheckResult.read_list(workspace / at.VALIDATION),
        concepts=ConceptRecord.read(workspace / at.CONCEPTS / CONCEPT_RECORD),
        topics=next(map(Topic.read_list, sorted(features.glob(f"*/{TOP_WORDS}"))), []),
        coverage=next(map(Coverage.read, sorted(features.glob(f"*/{COVERAGE}"))), None),
    )
    with atomic_folder(workspace / at.REPORT) as out:
        shutil.copytree(workspace / at.VALIDATION_PROJECT / DATA_DOCS, out / DATA_DOCS, copy_function=shutil.copyfile)
        write_report(findings, out, restricted_cases=workspace / at.CASE_STUDIES)
