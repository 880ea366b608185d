"""Write the fixture of this release's workspaces: `python tests/save_workspace.py`. Older ones never change.

The workspace has invented notes, two committed sweeps, and a promotion of a version from the first of them.
From format 2 on it also has tiny networks, one from a file of its own, a search, and an export with operating points.
"""

import json
import tarfile
import tempfile
from pathlib import Path
from random import Random

import yaml
from building import toy_settings, write_rows
from pipelines import CHEAP, COMMON, IDENTITY, change, init
from processes import run

from icdlab.data.sources.demo import invent_note
from icdlab.workspace.layout import Workspace

TEXT = "Known hypertension and GERD. Denies fever."
PRECISION = 0.4
OWN = "from icdlab.models.plm_icd import PlmIcd\n\n\nclass Mine(PlmIcd):\n    pass\n"
BRIEF = {"training": {"epochs": 1}, "max_tokens": 64}
ENCODER = BRIEF | {"encoder": {"config": {"hidden_size": 4, "intermediate_size": 4, "max_position_embeddings": 66}}}
NETWORKS = {
    "sweep.run": ["tfidf", "weak", "caml", "plm-icd", "mine"],
    "models.caml": toy_settings("caml", BRIEF | {"words": {"size": 4}, "filters": 4}),
    "models.plm-icd": toy_settings("plm-icd", ENCODER),
    "models.mine": toy_settings("plm-icd", ENCODER) | {"recipe": "mine.py:Mine"},
    "search.plm-icd": {"trials": 2, "space": {"training.lr": {"uniform": [0.001, 0.01]}}},
}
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


def predict(folder, ref, *options):
    (folder.parent / "note.txt").write_text(TEXT)
    output = run(folder, "icdlab", "predict", "../note.txt", "--top=3", f"--model={ref}", *options)
    return json.loads(output.splitlines()[-1])


def predictions(folder, ref):
    return {code["code"]: code["probability"] for code in predict(folder, ref)["codes"]}


def without_owner(member):
    if member.name.endswith(".whl"):  # a copy of the release, which only builds a logged model's own environment
        return None
    return member.replace(uid=0, gid=0, uname="", gname="", mtime=0, deep=False)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        folder = init(Path(scratch) / "workspace", write_notes(Path(scratch) / "notes.csv"), "tfidf,weak", SETTINGS)
        (Path(scratch) / "notes.csv").rename(folder / "notes.csv")
        change(Workspace(folder), {"source.paths": ["notes.csv"], "source.open_paths": ["notes.csv"]})
        sweep(folder, "First sweep")
        run(folder, "icdlab", "promote", "weak", "--force", "--reason", "smaller")
        (folder / "mine.py").write_text(OWN)
        change(Workspace(folder), {"models.weak.max_terms": 40} | NETWORKS)
        sweep(folder, "Second sweep")
        run(folder, "icdlab", "export", "exported", "--model=tfidf")
        refs = ("champion", *NETWORKS["sweep.run"], "1", "2", "3", "exported")
        expected = {"text": TEXT, "predictions": {ref: predictions(folder, ref) for ref in refs}}
        expected["at_precision"] = predict(folder, "exported", f"--precision={PRECISION}")
        target = (
            Path(__file__).parent / "workspaces" / str(yaml.safe_load((folder / "params.yaml").read_text())["format"])
        )
        target.mkdir(parents=True)
        with tarfile.open(target / "workspace.tar.xz", "x:xz") as archive:
            archive.add(folder, "workspace", filter=without_owner)
        (target / "expected.json").write_text(json.dumps(expected, indent=1) + "\n")
