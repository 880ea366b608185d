"""`icdlab concepts`."""

import sys
from pathlib import Path

from icdlab.commands.output import counted, destination, write_lines
from icdlab.concepts.mentions import MentionFinder
from icdlab.concepts.vocabulary import read_vocabulary
from icdlab.files.notes import read_notes
from icdlab.settings import parse
from icdlab.terminal import show_table, warn
from icdlab.text.language import RuleSet
from icdlab.workspace.columns import columns_here


def concepts(path: Path, vocabulary: Path | None, rules: str, out: Path | None) -> None:
    finder = MentionFinder(read_vocabulary(vocabulary), parse(RuleSet, rules, "--rules"))
    found = ((note.id, finder.find(note.text)) for note in read_notes(path, columns_here(), warn))
    if out is None and sys.stdout.isatty():
        for name, mentions in found:
            rows = [(m.concept, m.assertion, m.trigger or "", m.start, m.end) for m in mentions]
            show_table(name, ["concept", "assertion", "trigger", "start", "end"], rows, text_columns=3)
        return
    with destination(out, path, (".jsonl",)) as file:
        write_lines(
            file, ({"id": name, "mentions": [m._asdict() for m in mentions]} for name, mentions in counted(found, True))
        )
