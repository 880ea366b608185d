import re
from urllib.parse import unquote

import pytest
from building import write_rows
from pipelines import InProcess, run_stages, write_workspace
from processes import latex_problems

from icdlab.errors import IcdlabError
from icdlab.report.card import _sentence_encoders
from icdlab.report.table import Table

HOSTILE = "=<script>alert(1)</script> $x_1$ 50% \\input{a}"


def test_users_text_stays_text_and_the_page_needs_no_other_file(tmp_path, monkeypatch):
    InProcess(monkeypatch)
    rows = [(n, f"<img src=x> {'gout' if n % 2 else 'fever'} case{n}", HOSTILE if n % 2 else "B") for n in range(100)]
    notes = write_rows(tmp_path / "notes.csv", [("id", "text", "codes"), *rows])
    settings = {"source.sensitivity": "open", "sweep.run": ["tfidf", "ledger"], "models.ledger.steps": 20}
    run_stages(write_workspace(tmp_path, "table", [notes], settings), last="report")
    report = tmp_path / "results/report"
    page = (report / "index.html").read_text()
    assert "<script" not in page and "<img src=x" not in page and "&lt;script&gt;" in page
    assert re.search(r"<mark [^>]*>(gout|fever)</mark>", page)
    links = re.findall(r'(?:src|href)="([^"]*)"', page)
    assert all(link.startswith(("#", "data:")) or (report / unquote(link)).is_file() for link in links)
    assert "\n'=<script>" in (report / "tables/per-code.csv").read_text()
    assert r"\$x\_1\$ 50\% \textbackslash{}input\{a\}" in (report / "tables/per-code.tex").read_text()
    assert b"/Type3" not in (report / "figures/forest.pdf").read_bytes()
    assert "table, open data" in (report / "figures/forest.svg").read_text()


def test_a_table_says_what_it_was_measured_on(tmp_path):
    Table("t", "Title", "", ["Pair", "Difference"], [["a − b", "+0.010 [−0.002, +0.020]"]]).save(
        tmp_path, "synthetic data"
    )
    assert (tmp_path / "t.csv").read_text("utf-8-sig").splitlines()[1] == "a − b,0.01,-0.002,0.02,synthetic data"
    assert r"\caption{Title (synthetic data).}" in (tmp_path / "t.tex").read_text()


def test_a_label_that_never_occurs_stops_a_study_only_if_it_has_no_other(tmp_path, monkeypatch):
    InProcess(monkeypatch)
    notes = write_rows(
        tmp_path / "notes.csv", [("id", "text", "codes"), *((n, f"fever today case{n}", "A") for n in range(100))]
    )
    lenient = {"min_train_positives": 0, "max_prevalence": 1}
    settings = {
        "sweep.run": ["tfidf"],
        "cohort.labels.codes": ["B"],
        "validation": lenient,
        "source.sensitivity": "open",
    }
    with pytest.raises(IcdlabError, match=r"cannot be scored.*cohort\.labels"):
        run_stages(write_workspace(tmp_path, "table", [notes], settings), last="report")
    settings["cohort.labels.codes"] = ["A", "B"]
    run_stages(write_workspace(tmp_path, "table", [notes], settings), last="report")
    assert "The cohort" in (tmp_path / "results/report/index.html").read_text()


def test_wide_long_and_odd_tables_compile_within_the_margins(tmp_path):
    figures = ["−0.010 [−0.002, +0.020]"] * 12
    title = "Wernicke–Korsakoff ≈ β " + "HYPERCHOLESTEROLAEMIA, MMM WWW " * 5
    rows = [[f"shifamind-no-cross-attention@{n:012}", title, *figures] for n in range(120)]
    Table("t", "Title", "A note. " * 30, ["Model", HOSTILE, *["Macro-F1 (tuned)"] * 12], rows, 2).save(tmp_path, "data")
    assert latex_problems([tmp_path / "t.tex"], tmp_path) == []


def test_a_card_names_a_sentence_encoder():
    assert _sentence_encoders({"encoder": "one", "starter": {"encoder": "other"}}).startswith("one and other, ")
    assert _sentence_encoders({"encoder": None, "starter": None}) == "none."
