"""What `dvc repro` ends with."""

from typing import Any

from icdlab.report.results import leaderboard
from icdlab.terminal import say, show_table

NEXT = {
    "icdlab predict NOTE.txt": "code a note with the champion",
    "icdlab serve": "review notes in a browser",
    "icdlab ui": "compare the runs in MLflow",
    "dvc exp run -S sweep.seeds=5": "add seeds; only the new trials train",
}


def show_summary(facts: dict[str, Any], evaluation: dict[str, Any], registered: dict[str, Any], report: str) -> None:
    table = leaderboard(evaluation, ["micro_f1_tuned", "map"])
    say()
    show_table(
        f"Leaderboard on {evaluation['notes']:,} test notes ({facts['sensitivity']} data)", table.header, table.rows
    )
    for pair in evaluation["comparisons"][evaluation["metric"]]:
        say(pair["sentence"])
    for notice in facts["notices"]:
        say(notice, "yellow")
    for failure in evaluation["failed"]:
        say(f"FAILED, and in no figure: {failure['trial']}: {failure['error']}", "bold red")
    if evaluation["failed"]:
        say("`dvc repro --force --downstream train` tries those again.", "red")
    say(f"\nChampion: {registered['champion']}, {registered['because']}.", "bold")
    say(f"Report:   {report}\n\nNext:")
    for command, purpose in NEXT.items():
        say(f"  {command:<32}{purpose}")
