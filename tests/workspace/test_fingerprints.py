"""An edit reruns what it affects, and nothing else."""

import shutil

import pytest
from pipelines import write_table, write_workspace

from icdlab.errors import IcdlabError
from icdlab.files import hashing
from icdlab.models.table import MODELS, code_hash
from icdlab.stages import fingerprint
from icdlab.workspace.layout import Workspace


@pytest.fixture
def changed_by(tmp_path, monkeypatch):
    """The stages and models whose fingerprints change when a file of a copy of the package is edited."""
    shutil.copytree(hashing.PACKAGE_PARENT / "icdlab", tmp_path / "icdlab")
    monkeypatch.setattr(hashing, "PACKAGE_PARENT", tmp_path)
    workspace = write_workspace(tmp_path / "w", "table", [write_table(tmp_path / "notes.csv", 5)])
    (workspace / "mlflow.db").touch()

    def fingerprints():
        hashing._read_module.cache_clear()
        fingerprint.run(workspace)
        stages = {
            path.name: path.read_text() for path in (workspace / ".icdlab/fingerprints").glob("*") if not path.suffix
        }
        return stages | {name: code_hash(name) for name in MODELS}

    def edit(path, addition="\n# edited\n"):
        before = fingerprints()
        with (tmp_path / path).open("a") as file:
            file.write(addition)
        return {name for name, value in fingerprints().items() if value != before[name]}

    yield edit
    hashing._read_module.cache_clear()


@pytest.mark.parametrize(
    ("path", "affected"),
    [
        ("icdlab/models/laat.py", {"plan", "laat", "laat+ksi", "laat+mcda"}),
        ("icdlab/models/ledger/near.py", {"plan", "ledger"}),
        ("icdlab/report/page.css", {"report"}),
        ("icdlab/data/sources/demo.yaml", {"extract"}),
        ("icdlab/serving/app.py", set()),
        ("notes.csv", {"extract"}),
    ],
)
def test_what_an_edit_affects(path, affected, changed_by):
    assert changed_by(path) == affected


def test_touching_a_file_changes_nothing(changed_by):
    assert changed_by("notes.csv", "") == set()


def test_a_workspace_from_a_newer_release_is_refused(tmp_path):
    (tmp_path / "params.yaml").write_text("format: 99")
    with pytest.raises(IcdlabError, match=r"format 99.*upgrade icdlab"):
        fingerprint.run(Workspace(tmp_path))
