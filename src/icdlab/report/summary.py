"""What `dvc repro` ends with."""

from icdlab.data.cohort_record import CohortRecord
from icdlab.evaluation.results import Evaluation
from icdlab.report.claims import claims_table
from icdlab.report.deployment import broken_promises, promises_in_brief
from icdlab.report.results import leaderboard, without_twins
from icdlab.terminal import say, show_table

NEXT = {
    "icdlab predict NOTE.txt": "code a note with the champion",
    "icdlab serve": "review notes in a browser",
    "icdlab ui": "compare the runs in MLflow",
    "dvc exp run -S sweep.seeds=5": "add seeds; only the new trials train",
}


def show_summary(cohort: CohortRecord, evaluation: Evaluation, champion: str, warning: str | None, report: str) -> None:
    """`champion` says which model that is, and why."""
    table = leaderboard(evaluation, ["micro_f1_tuned", "map"])
    say()
    if evaluation.tests_claims:
        claims = claims_table(evaluation.claims)
        show_table(f"Claims ({cohort.sensitivity} data)", claims.header, claims.rows, claims.text_columns)
    elif evaluation.claims:
        say("No claim could be tested with these models and codes; the report says why of each.\n")
    show_table(f"Leaderboard on {evaluation.notes:,} test notes ({cohort.sensitivity} data)", table.header, table.rows)
    if (apart := without_twins(evaluation)).rows:
        show_table(apart.title, apart.header, apart.rows)
    for pair in evaluation.verdicts:
        say(pair.sentence)
    for sentence in promises_in_brief(evaluation.deployments):
        say(sentence)
    for sentence in broken_promises(evaluation.deployments):
        say(sentence, "bold red")
    for notice in cohort.notices + evaluation.notices:
        say(notice, "yellow")
    for failure in evaluation.failed:
        say(f"FAILED, and in no figure: {failure.trial}: {failure.error}", "bold red")
    if evaluation.failed:
        say("Change their settings and run `dvc repro`.", "red")
        say("`dvc repro --force --downstream train` tries them again as they are.", "red")
    say(f"\nChampion: {champion}.", "bold")
    if warning:
        say(warning, "bold red")
    say(f"Report:   {report}\n\nNext:")
    for command, purpose in NEXT.items():
        say(f"  {command:<32}{purpose}")
