"""`results/validation.json`."""

from icdlab.files.records import Record


class CheckResult(Record):
    expectation: str
    expected: str
    observed: str
    passed: bool
    blocking: bool
    cause: str


def failure_message(results: list[CheckResult]) -> str:
    return "\n".join(
        f"- {result.expectation}: expected {result.expected}, observed {result.observed}. {result.cause}".rstrip()
        for result in results
        if result.blocking and not result.passed
    )
