"""The docs' examples, as they are written."""

import re

import pytest
import typer
import yaml
from building import REPOSITORY, write_rows
from pipelines import COMMON, write_table
from processes import run

from icdlab.cli import app
from icdlab.workspace.layout import Workspace
from icdlab.workspace.params import Params, preset_params

pytestmark = pytest.mark.system
PAGES = {
    path.name: path.read_text()
    for path in (REPOSITORY / "README.md", REPOSITORY / "CHANGELOG.md", *REPOSITORY.glob("docs/*.md"))
}
# These install, or wait for requests; other tests start the servers.
NOT_RUN = re.compile(r"make |source |icdlab (serve|ui|predict NOTES)|mlflow |curl | ")


def blocks(language, *pages):
    return [block for page in pages or PAGES for block in re.findall(rf"```{language}\n(.*?)```", PAGES[page], re.S)]


def test_every_link_leads_somewhere():
    for name, text in PAGES.items():
        for target, anchor in re.findall(r"\]\(([^)#:]*)(?:#([^)]+))?\)", text):
            path = REPOSITORY / ("" if name in ("README.md", "CHANGELOG.md") else "docs") / (target or name)
            assert path.exists(), (name, target)
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.M) if anchor else [""]
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings], (name, anchor)


def test_every_command_has_the_options_that_the_docs_give_it():
    commands = typer.main.get_command(app).commands
    lines = re.findall(
        r"icdlab ([a-z-]+)( [^`\n#]*)",
        "\n".join([*blocks("sh"), *re.findall(r"`icdlab [^`]*`", "".join(PAGES.values()))]),
    )
    assert len(lines) > 15
    for name, rest in lines:
        known = {option for parameter in commands[name].params for option in parameter.opts + parameter.secondary_opts}
        assert set(re.findall(r"--[a-z-]+", rest)) <= known | {"--help"}, (name, rest)


def test_every_example_of_settings_is_valid_and_every_setting_is_explained(tmp_path):
    (tmp_path / "gru.py").write_text(blocks("python", "own-models.md")[0])
    for block in blocks("yaml"):
        assert preset_params("table", yaml.safe_load(block)).variants(Workspace(tmp_path))
    docs = "".join(PAGES.values())
    for section, field in Params.model_fields.items():
        for key in getattr(field.annotation, "model_fields", ()):
            assert re.search(rf"`([\w.]+\.)?{key}[`.]", docs), f"{section}.{key}"


def test_from_a_table_to_predictions_scores_and_a_new_champion(tmp_path):
    write_table(tmp_path / "notes.csv", codes=[*COMMON, "J45909"])
    study = tmp_path / "study"

    def follow(folder, block):
        lines = [line for line in block.splitlines() if not NOT_RUN.match(line)]
        return run(folder, "bash", "-euo", "pipefail", "-c", "\n".join(lines), HOME=str(tmp_path))

    demo, own_table = blocks("sh", "README.md")
    assert "Champion" in follow(tmp_path, own_table) and "I10" in follow(study, demo)
    for block in blocks("python", "using.md", "ledger.md"):
        run(study, "python", "-c", block)
    (study / "note.txt").write_text("Denies fever.")
    (study / "terms.txt").write_text("fever")
    follow(study, blocks("sh", "data.md")[1])
    assert (study / "mentions.jsonl").read_text() == blocks("json", "data.md")[0]
    write_rows(study / "gold.csv", [("id", "code"), ("note", "I10")])
    write_rows(study / "theirs.csv", [("id", "code", "probability"), ("note", "I10", 0.9)])
    run(study, "icdlab", "predict", "note.txt", "--top=5", "--out=ours.jsonl")
    assert '"theirs"' in follow(study, blocks("sh", "report.md")[0])
    assert "again" in follow(study, "\n".join(blocks("sh", "using.md")))
