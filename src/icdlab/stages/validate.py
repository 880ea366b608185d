"""Stop before training if the cohort is unsound."""

from icdlab.concepts.annotation import Concepts
from icdlab.data.corpus import Corpus
from icdlab.data.validation import ValidationSettings, failure_message, validate
from icdlab.errors import IcdlabError
from icdlab.files.records import write_list
from icdlab.terminal import say
from icdlab.workspace import layout as at
from icdlab.workspace.layout import Workspace


def run(workspace: Workspace) -> None:
    settings = workspace.section("validation", ValidationSettings)
    results = validate(Corpus(workspace / at.COHORT), Concepts.load(workspace / at.CONCEPTS).affirmed, settings)
    if failures := failure_message(results):
        raise IcdlabError(
            f"the cohort failed validation:\n{failures}\nThe bounds are under `validation` in params.yaml."
        )
    for result in results:
        if not result.passed:
            say(
                f"Note: {result.expectation} is {result.observed}, not {result.expected}. {result.cause}",
                "yellow",
            )
    say(f"{sum(result.passed for result in results)} of {len(results)} expectations met.")
    write_list(workspace / at.VALIDATION, results)
