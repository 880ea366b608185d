"""Bringing a workspace of format 1 up to date, at the start of its first `dvc repro`.

DVC has loaded the old pipeline by then and goes on with it. That works, since the stages keep their names and
outputs. Those that it lacks are run from here. `params.yaml` stays as it is.
"""

import subprocess
import sys

import pyarrow.parquet as pq
import yaml

from icdlab.data.cohort_record import COHORT_RECORD, CohortRecord
from icdlab.data.extract import EXTRACT_RECORD, ExtractRecord
from icdlab.data.split_memory import patient_hash
from icdlab.data.splits import SplitSettings
from icdlab.errors import IcdlabError
from icdlab.files.atomic import atomic, write_json
from icdlab.terminal import say
from icdlab.workspace import layout as at
from icdlab.workspace.creation import SKELETON
from icdlab.workspace.extracts import extract_key
from icdlab.workspace.inputs import InputHashes, absent_inputs, hashes_path
from icdlab.workspace.layout import Workspace
from icdlab.workspace.lock import last_run_with
from icdlab.workspace.own_models import admit_to_git
from icdlab.workspace.pipeline import dvc_yaml
from icdlab.workspace.selection import read_selection

OLD_FILE_HASHES = f"{at.FINGERPRINTS}/files.json"  # an output of the old pipeline's first stage
DATA_README = "data/README.md"


def upgrade(workspace: Workspace) -> None:
    _remember_split(workspace)
    _keep_extract(workspace)
    if selection := read_selection(workspace):  # while the trials that it is read from are still there
        selection.write(workspace / at.SELECTION)
    if not (workspace / OLD_FILE_HASHES).exists():
        write_json(workspace / OLD_FILE_HASHES, {})
    if not (workspace / DATA_README).exists():
        with atomic(workspace / DATA_README) as scratch:
            scratch.write_bytes((SKELETON / "data-readme.md").read_bytes())
    admit_to_git(workspace, DATA_README)
    _rewrite_pipeline(workspace)
    say(
        f"This workspace was made by icdlab 0.1. Its split, runs, versions and promotions stay. {at.PIPELINE} has been "
        "brought up to date; commit it. Trials have new keys, so each is trained once more.",
        "yellow",
    )
    for stage in ("prepare", "promotion"):
        if subprocess.run([sys.executable, "-m", "dvc", "repro", "-q", "-s", stage], cwd=workspace.root).returncode:
            raise IcdlabError(f"the {stage} stage failed; when that is mended, `dvc repro` goes on from here")


def finish_upgrade(workspace: Workspace) -> None:
    """At the end of that run, DVC is told of the one output that the old pipeline lacks."""
    subprocess.run([sys.executable, "-m", "dvc", "commit", "-q", "--force", "validate"], cwd=workspace.root, check=True)


def _remember_split(workspace: Workspace) -> None:
    settings, folder = last_run_with(workspace, "cohort", "cohort"), workspace / at.COHORT
    if settings is None or not (folder / COHORT_RECORD).exists():
        return
    cohort, splits = CohortRecord.read(folder / COHORT_RECORD), SplitSettings(**settings.get("splits", {}))
    carved = [name for name in ("test", "val") if any(f"The {name} split is carved" in n for n in cohort.notices)]
    filled = ["test", "val"] if cohort.split_shares and not cohort.by_admission else carved
    rows = pq.read_table(folder / "notes.parquet", columns=["patient", "split"]).to_pylist()
    if filled:
        chosen = {patient_hash(row["patient"]): row["split"] for row in rows if row["split"] in ("train", *filled)}
        workspace.split_memory.remember(splits.rule(filled), chosen)


def _keep_extract(workspace: Workspace) -> None:
    """In a clone without the raw files, what was made of them goes on standing in for them."""
    absent, record = absent_inputs(workspace, "extract"), workspace / at.EXTRACT / EXTRACT_RECORD
    if absent and record.exists() and last_run_with(workspace, "extract", "source") == workspace.params["source"]:
        InputHashes(hashes=dict.fromkeys(map(str, absent), "unknown")).write(hashes_path(workspace, "extract"))
        ExtractRecord.read(record).replace(made_from=extract_key(workspace)).write(record)


def _rewrite_pipeline(workspace: Workspace) -> None:
    """Stages and sections that the user has added stay."""
    text = (workspace / at.PIPELINE).read_text(encoding="utf-8")
    old, new = yaml.safe_load(text), dvc_yaml(push="push: false" not in text)
    own = {name: stage for name, stage in old["stages"].items() if name not in new["stages"]}
    with atomic(workspace / at.PIPELINE) as scratch:
        scratch.write_text(yaml.safe_dump(old | {"stages": new["stages"] | own}, sort_keys=False), encoding="utf-8")
