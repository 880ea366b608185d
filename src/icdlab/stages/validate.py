"""Stop before training if the cohort is unsound."""

from icdlab.concepts.annotation import Concepts
from icdlab.data.corpus import Corpus
from icdlab.data.validation.expectations import built_in, read_expectations
from icdlab.data.validation.results import failure_message
from icdlab.data.validation.running import DATA_DOCS, validate
from icdlab.data.validation.settings import ValidationSettings
from icdlab.data.validation.tables import cohort_tables
from icdlab.errors import IcdlabError
from icdlab.files.atomic import atomic_folder
from icdlab.files.records import write_list
from icdlab.terminal import say
from icdlab.workspace import layout as at
from icdlab.workspace.layout import Workspace


def run(workspace: Workspace) -> None:
    corpus, settings = Corpus(workspace / at.COHORT), workspace.section("validation", ValidationSettings)
    expectations = built_in(corpus, settings) + read_expectations(workspace.tracked(at.EXPECTATIONS))
    with atomic_folder(workspace / at.VALIDATION_PROJECT) as out:
        results = validate(cohort_tables(corpus, Concepts.load(workspace / at.CONCEPTS).affirmed), expectations, out)
    if failures := failure_message(results):
        page = (workspace / at.VALIDATION_PROJECT / DATA_DOCS / "index.html").as_uri()
        bounds = f"The bounds are under `validation` in {at.PARAMS}, and your own in {at.EXPECTATIONS}."
        raise IcdlabError(f"the cohort failed validation:\n{failures}\n{bounds}\nData Docs: {page}")
    for result in results:
        if not result.passed:
            say(f"Note: {result.expectation} is {result.observed}, not {result.expected}. {result.cause}", "yellow")
    say(f"{sum(result.passed for result in results)} of {len(results)} expectations met.")
    write_list(workspace / at.VALIDATION, results)
