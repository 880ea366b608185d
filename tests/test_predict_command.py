import csv
import json
import subprocess
import sys

import pytest
from building import REPOSITORY, write_rows
from typer.testing import CliRunner

from icdlab import Coder, IcdlabError
from icdlab.cli import app

pytestmark = pytest.mark.xdist_group("ledger")
TEXT = "🙂 Seen today.\r\nKnown hypertension."


@pytest.fixture
def model(bench, fitted, tmp_path):
    return bench.save("ledger", fitted("ledger"), tmp_path / "model")


def predict(*arguments, **options):
    result = CliRunner().invoke(app, ["predict", *map(str, arguments)], **options)
    return str(result.exception or result.stdout)


def test_a_file_a_folder_a_table_and_standard_input_agree(model, tmp_path):
    (tmp_path / "notes").mkdir()
    (tmp_path / "notes/stdin.txt").write_bytes(TEXT.encode("utf-16"))
    table = write_rows(tmp_path / "t.csv", [("id", "text"), ("stdin", TEXT)])
    sources = (tmp_path / "notes/stdin.txt", tmp_path / "notes", table, "-")
    [line] = {predict(source, "--model", model, input=TEXT.encode()) for source in sources}
    [code] = json.loads(line)["codes"]
    assert (code["code"], code["title"], code["assigned"]) == ("I10", "Essential (primary) hypertension", True)
    assert (
        code["evidence"][0].items()
        >= {"start": 21, "end": 33, "text": "hypertension", "concept": "hypertension"}.items()
    )


def test_top_and_csv(model, tmp_path):
    table = write_rows(tmp_path / "t.csv", [("id", "text"), ("=a", TEXT), ("b", "")])
    predict(table, "--model", model, "--top", 3, "--out", tmp_path / "x.jsonl")
    codes = json.loads((tmp_path / "x.jsonl").read_text().splitlines()[0])["codes"]
    assert [code["assigned"] for code in codes] == [True, False, False] and codes[1]["probability"] >= codes[2][
        "probability"
    ]
    predict(table, "--model", model, "--out", tmp_path / "x.csv")
    assert [row[:2] for row in csv.reader((tmp_path / "x.csv").read_text().splitlines())][1:] == [
        ["'=a", "I10"],
        ["b", ""],
    ]


def test_nothing_is_lost_to_a_bad_run(model, tmp_path):
    table, out = (write_rows(tmp_path / "t.csv", [("id", "text"), ("a", TEXT), ("a", "other")]), tmp_path / "x.csv")
    out.write_text("earlier")
    assert "row 3" in predict(table, "--model", model, "--out", out) and out.read_text() == "earlier"
    assert "would overwrite the notes" in predict(table, "--model", model, "--out", table)


def test_a_damaged_model_and_a_newer_one_are_refused(model):
    (model / "weights.safetensors").write_bytes(b"half")
    with pytest.raises(IcdlabError, match="incomplete or damaged"):
        Coder.load(model)
    (model / "model.json").write_text('{"format": 99}')
    with pytest.raises(IcdlabError, match=r"format 99.*upgrade icdlab"):
        Coder.load(model)


@pytest.mark.parametrize(
    "folder", sorted((REPOSITORY / "tests/formats").glob("*/*/")), ids=lambda f: f"{f.parent.name}/{f.name}"
)
def test_models_saved_in_every_format_still_predict_the_same(folder):
    expected = json.loads((folder.parent / "expected.json").read_text())
    ours = Coder.load(folder).model.predict([expected["text"]]).matrix[0]
    assert ours.tolist() == pytest.approx(expected[folder.name], abs=1e-4)


def test_the_command_line_starts_light_and_with_telemetry_off():
    check = "import os, sys, icdlab.cli; print('numpy' in sys.modules, os.environ['MLFLOW_DISABLE_TELEMETRY'])"
    assert subprocess.check_output([sys.executable, "-c", check], env={}, text=True).split() == ["False", "true"]
