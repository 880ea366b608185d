import csv
import json
import os
import subprocess
import sys

import pytest
from building import REPOSITORY, write_rows
from typer.testing import CliRunner

from icdlab import Coder, IcdlabError
from icdlab.cli import app
from icdlab.commands.predict import Writer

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
    # Ledger now reads notes better than format 1 did, which moves its probabilities a little.
    tolerance = 0.15 if folder.parts[-2:] == ("1", "ledger") else 1e-4
    assert (ours > 0.5).tolist() == [probability > 0.5 for probability in expected[folder.name]]
    assert ours.tolist() == pytest.approx(expected[folder.name], abs=tolerance)


def test_the_command_line_starts_light_and_with_telemetry_off():
    check = "import os, sys, icdlab.cli; print('numpy' in sys.modules, os.environ['MLFLOW_DISABLE_TELEMETRY'])"
    assert subprocess.check_output([sys.executable, "-c", check], env={}, text=True).split() == ["False", "true"]


@pytest.fixture
def many(bench, tmp_path):
    return write_rows(tmp_path / "many.csv", [("id", "text"), *((n, bench.texts[n % 30]) for n in range(300))])


@pytest.mark.parametrize("suffix", [".jsonl", ".csv"])
def test_a_broken_run_goes_on_where_it_stopped_unless_anything_has_changed(suffix, model, many, tmp_path, monkeypatch):
    whole, out, coded, code = tmp_path / f"whole{suffix}", tmp_path / f"out{suffix}", [], Writer.__call__

    def run(*options, dies_after=None):
        def counting(self, notes):
            if len(coded) == dies_after:
                raise IcdlabError("killed")
            coded.extend(notes)
            return code(self, notes)

        coded.clear()
        monkeypatch.setattr(Writer, "__call__", counting)
        predict(many, "--model", model, "--out", out, *options)
        return len(coded)

    predict(many, "--model", model, "--out", whole)
    monkeypatch.setattr("icdlab.commands.predict.all_cores", lambda: 1)
    assert run(dies_after=128) == 128 and not out.exists()
    with out.with_name(f"{out.name}.partial").open("a") as file:
        file.write("half a line")
    assert run(dies_after=64) == 64
    assert run() == 108 and out.read_bytes() == whole.read_bytes() and not list(tmp_path.glob("*.partial*"))
    assert (run(dies_after=128), run("--top=2")) == (128, 300)
    run(dies_after=128)
    many.write_bytes(many.read_bytes().replace(b"Name", b"Nome", 1))
    assert run() == 300 and len(out.read_bytes().splitlines()) == len(whole.read_bytes().splitlines())


@pytest.mark.parametrize("change", ["other notes", "a later note", "fewer notes", "model", "output", "old receipts"])
def test_a_pipe_beside_an_old_partial_output_gives_what_it_would_alone(change, model, many, tmp_path, monkeypatch):
    out, partial, data = tmp_path / "o.jsonl", tmp_path / "o.jsonl.partial", many.read_bytes()
    monkeypatch.setattr("icdlab.commands.predict.all_cores", lambda: 1)
    assert "earlier row" in predict("-", "--model", model, "--out", out, input=data + b"0,another text\r\n")
    assert partial.read_text().count("\n") == 256 and partial.stat().st_mode & 0o777 == 0o600
    partial.chmod(0o644)
    if change == "other notes":
        data = b"id,text\na,Known hypertension.\nb,Well.\n"
    elif change == "a later note":
        data = data.replace(b"\r\n200,", b"\r\nanother,")
    elif change == "fewer notes":
        data = data[: data.index(b"\r\n128,")]
    elif change == "model":
        manifest, times = json.loads((model / "model.json").read_text()), (model / "model.json").stat()
        (model / "model.json").write_text(json.dumps(manifest | {"threshold": 0.001}))
        os.utime(model / "model.json", ns=(times.st_atime_ns, times.st_mtime_ns))
    elif change == "output":
        partial.write_bytes(partial.read_bytes().replace(b'"id": "70"', b'"id": "xx"'))
    else:
        (tmp_path / "o.jsonl.partial.json").write_text('{\n "settings": "0",\n "notes": 64\n}\n')
    predict("-", "--model", model, "--out", out, input=data)
    assert out.read_text() == predict("-", "--model", model, input=data) and out.read_text().count("\n") > 1
    assert out.stat().st_mode & 0o777 == 0o600 and not list(tmp_path.glob("*.partial*"))


def test_an_empty_pipe_is_no_note(model):
    assert "standard input is empty" in predict("-", "--model", model, input=b"")


def test_all_cores_give_what_one_does(model, many, monkeypatch):
    alone = predict(many, "--model", model)
    monkeypatch.setattr("icdlab.commands.predict.all_cores", lambda: 2)
    monkeypatch.setattr("icdlab.parallel.spread.__defaults__", (0,))
    assert predict(many, "--model", model) == alone


def test_a_ledger_predicts_without_torch_or_mlflow(model):
    check = "import sys, icdlab; icdlab.Coder.load(sys.argv[1]).predict('gout'); "
    check += "print({'torch', 'mlflow'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", check, model], text=True).strip() == "set()"
