"""An edit to icdlab reruns the stages that it affects, and changes a key only through a declared version."""

import json
import shutil
import sys

import pytest
from building import REPOSITORY
from pipelines import run_stages, write_table, write_workspace
from processes import run

from icdlab.errors import IcdlabError
from icdlab.stages import prepare
from icdlab.workspace.layout import Workspace

pytestmark = pytest.mark.xdist_group("fingerprints")
SWEEP = ["tfidf", "ledger", "caml", "laat", "laat+ksi", "caml+mcda", "shifamind"]
SCRIPT = """
import json, pathlib
from icdlab.commands.forecast import forecast
from icdlab.workspace.fingerprints import write_fingerprints
from icdlab.workspace.layout import Workspace
workspace = Workspace(pathlib.Path.cwd())
write_fingerprints(workspace)
stages = {path.name: path.read_text() for path in (workspace / ".icdlab/fingerprints").iterdir()}
print(json.dumps([stages, {trial.name.split()[0]: trial.key.hash for trial in forecast(workspace)}]))
"""


@pytest.fixture(scope="module")
def changed_by(tmp_path_factory):
    """The stages whose fingerprints change, and the trials whose keys do, when a copy of the package is edited."""
    top = tmp_path_factory.mktemp("edits")
    shutil.copytree(REPOSITORY / "src/icdlab", top / "icdlab")
    settings = {"sweep": {"run": SWEEP, "seeds": 1}, "source.system": "icd10"}
    run_stages(write_workspace(top / "w", "table", [write_table(top / "notes.csv", 60)], settings), last="concepts")

    def state():
        return json.loads(run(top / "w", sys.executable, "-c", SCRIPT, PYTHONPATH=str(top)))

    before = state()

    def edit(edits):
        texts = {path: (top / "icdlab" / path).read_text() for path in edits}
        for path, (old, new) in edits.items():
            assert old in texts[path]
            (top / "icdlab" / path).write_text(texts[path].replace(old, new, 1))
        after = state()
        for path, text in texts.items():
            (top / "icdlab" / path).write_text(text)
        return [
            {name for name in own if own[name] != earlier[name]} for own, earlier in zip(after, before, strict=True)
        ]

    return edit


def comments(*paths):
    return dict.fromkeys(paths, ("\n\n", "\n# edited\n\n"))


def test_a_models_file_changes_no_key(changed_by):
    edits = comments("models/laat.py", "models/shifamind.py", "models/ledger/near/matcher.py")
    assert changed_by(edits) == [{"plan", "explain"}, set()]


def test_a_models_version_changes_its_own_keys(changed_by):
    raised = ('"laat": 2}', '"laat": 3, "mcda": 2, "shifamind": 2}')
    stages, trials = changed_by({"models/table.py": raised})
    assert "train" in stages and trials == {"laat", "laat+ksi", "caml+mcda", "shifamind"}


def test_shared_code_and_a_new_line_in_the_table_of_models_change_no_key(changed_by):
    edits = comments("errors.py", "training/trainer.py", "models/parts/words.py", "features/words.py", "trials/key.py")
    edits["models/table.py"] = ('"laat": "laat.Laat",', '"laat": "laat.Laat",\n    "gru": "gru.Gru",')
    edits["text/languages/es.yaml"] = ("niega,", "niega, rechaza,")
    edits["text/languages/en.yaml"] = ("stemmer", "# edited\nstemmer")
    stages, trials = changed_by(edits)
    assert "train" in stages and not trials


def test_the_version_of_the_shared_code_changes_every_key(changed_by):
    assert changed_by({"trials/key.py": ("TRAINING_VERSION = ", "TRAINING_VERSION = 1 + ")})[1] == set(SWEEP)


def test_a_languages_rules_change_the_keys_of_the_models_that_read_by_them(changed_by):
    stages, trials = changed_by({"text/languages/en.yaml": (" denies, denied, deny,", " denied, deny,")})
    assert "concepts" in stages and trials == {"ledger", "shifamind"}


def test_a_resource_reruns_its_stage_and_the_service_none(changed_by):
    edits = comments("serving/app.py") | {"report/rendering.css": ("{", "{ ")}
    assert changed_by(edits) == [{"report"}, set()]


def test_a_workspace_from_a_newer_release_is_refused(tmp_path):
    (tmp_path / "params.yaml").write_text("format: 99")
    with pytest.raises(IcdlabError, match=r"format 99.*upgrade icdlab"):
        prepare.run(Workspace(tmp_path))
