"""One offline page, with its figures and tables."""

from icdlab.data.corpus import Corpus
from icdlab.evaluation.trials import read_trials
from icdlab.files.atomic import atomic_folder, read_json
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
        evaluation=read_json(workspace / at.EVALUATION),
        explanation=read_json(workspace / at.EXPLANATION / "measures.json"),
        cases=read_json(workspace / at.EXPLANATION / "cases.json"),
        validation=read_json(workspace / at.VALIDATION),
        concepts=read_json(workspace / at.CONCEPTS / "concepts.json"),
        topics=next(map(read_json, sorted(features.glob("*/top_words.json"))), []),
        coverage=next(map(read_json, sorted(features.glob("*/coverage.json"))), None),
    )
    with atomic_folder(workspace / at.REPORT) as out:
        write_report(findings, out, restricted_cases=workspace / at.CASE_STUDIES)
