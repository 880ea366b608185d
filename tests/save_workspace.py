"""Write the fixture of this release's workspaces: `python tests/save_workspace.py`. Older ones never change.

The workspace has invented notes, two committed sweeps, and a promotion of a version from the first of them.
"""

import json
import tarfile
import tempfile
from pathlib import Path
from random import Random

import yaml
from building import write_rows
from pipelines import CHEAP, COMMON, IDENTITY, change, init
from processes import run

from icdlab.data.sources.demo import invent_note
from icdlab.workspace.layout import Workspace

TEXT = "Known hypertension and GERD. Denies fever."
SETTINGS = CHEAP | {
    "source.system": "icd10",
    "source.sensitivity": "open",
    "models.tfidf.max_terms": 60,
    "models.weak": {"extends": "tfidf", "max_terms": 30},
}


def write_notes(path):
    random, rows = Random(0), [("id", "patient_id", "text", "codes")]
    for number in range(120):
        present = [code for code in COMMON[:3] if random.random() < 0.4]
        rows.append((f"n{number}", f"p{number * 5 // 6}", invent_note(random, present), ";".join(present)))
    return write_rows(path, rows)


def sweep(folder, message):
    run(folder, "dvc", "repro")
    run(folder, "git", "add", ".")
    run(folder, "git", "commit", "-m", message, **IDENTITY)


def predictions(folder, ref):
    (folder.parent / "note.txt").write_text(TEXT)
    line = json.loads(run(folder, "icdlab", "predict", "../note.txt", "--top=3", f"--model={ref}"))
    return {code["code"]: code["probability"] for code in line["codes"]}


def without_owner(member):
    return member.replace(uid=0, gid=0, uname="", gname="", mtime=0, deep=False)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        folder = init(Path(scratch) / "workspace", write_notes(Path(scratch) / "notes.csv"), "tfidf,weak", SETTINGS)
        (Path(scratch) / "notes.csv").rename(folder / "notes.csv")
        change(Workspace(folder), {"source.paths": ["notes.csv"]})
        sweep(folder, "First sweep")
        run(folder, "icdlab", "promote", "weak", "--force", "--reason", "smaller")
        change(Workspace(folder), {"models.weak.max_terms": 40})
        sweep(folder, "Second sweep")
        expected = {ref: predictions(folder, ref) for ref in ("champion", "tfidf", "weak", "1", "2", "3")}
        target = (
            Path(__file__).parent / "workspaces" / str(yaml.safe_load((folder / "params.yaml").read_text())["format"])
        )
        target.mkdir(parents=True)
        with tarfile.open(target / "workspace.tar.xz", "x:xz") as archive:
            archive.add(folder, "workspace", filter=without_owner)
        (target / "expected.json").write_text(json.dumps({"text": TEXT, "predictions": expected}, indent=1) + "\n")
