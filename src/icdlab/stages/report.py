"""One offline page, with its figures and tables."""

from icdlab.concepts.annotation import CONCEPT_RECORD, ConceptRecord
from icdlab.data.corpus import Corpus
from icdlab.data.validation.data_docs import copy_with_links
from icdlab.data.validation.results import CheckResult
from icdlab.data.validation.running import DATA_DOCS
from icdlab.evaluation.results import Evaluation
from icdlab.evaluation.trials import read_trials
from icdlab.explain.results import EXPLANATION_RECORD, Explanation
from icdlab.features.articles import COVERAGE, TOP_WORDS, Coverage, Topic
from icdlab.files.atomic import atomic_folder
from icdlab.report.error_page import write_empty_error_page
from icdlab.report.findings import Findings
from icdlab.report.links import DATA_DOCS_COPY, ERROR_PAGE, EVALUATIONS, INDEX, main_pages, relative_links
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
    error_page = workspace / EVALUATIONS / "val" / ERROR_PAGE  # where a plain `icdlab evaluate` writes
    with atomic_folder(workspace / at.REPORT) as out:
        pages, docs = main_pages(out, error_page), out / DATA_DOCS_COPY
        copy_with_links(workspace / at.VALIDATION_PROJECT / DATA_DOCS, docs, relative_links(pages, docs))
        write_report(findings, out, pages, restricted_page=workspace / at.CASE_STUDIES)
    if not error_page.exists():
        write_empty_error_page(relative_links({"Report": workspace / at.REPORT / INDEX}, error_page.parent), error_page)
