import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from building import real_data, write_rows
from typer.testing import CliRunner

from icdlab.cli import app

GOLD = [("id", "code"), ("01", "I10"), ("01", "E11.9"), ("1", "I10"), ("3", "")]
PREDICTED = [("01", "I10", 0.9), ("01", "E11.9", 0.4), ("1", "I10", 0.6), ("1", "J18.9", 0.7), ("3", "I10", 0.1)]
HEADER = ("id", "code", "probability")


def score(*arguments):
    result = CliRunner().invoke(app, ["score", "--json", *map(str, arguments)])
    return json.loads(result.stdout) if result.exit_code == 0 else str(result.exception)


@pytest.fixture
def gold(tmp_path):
    return write_rows(tmp_path / "gold.csv", GOLD)


def test_a_case_worked_by_hand_in_three_spellings(gold, tmp_path):
    clean = write_rows(tmp_path / "clean.csv", [HEADER, *PREDICTED])
    typed = [(note, f"{code.lower().replace('.', '')} ", str(p).replace(".", ",")) for note, code, p in PREDICTED]
    messy = write_rows(tmp_path / "messy.csv", [("Run 4",), (), ("ID", "Code", "Probability"), *typed], delimiter=";")
    lines = [
        {"id": n, "codes": [{"code": c, "probability": p} for m, c, p in PREDICTED if m == n]} for n in ("01", "1", "3")
    ]
    (tmp_path / "lines.jsonl").write_text("\n".join(map(json.dumps, lines)))
    result = score(
        "--gold", gold, "--predictions", clean, "--predictions", messy, "--predictions", tmp_path / "lines.jsonl"
    )
    systems = result["systems"]
    assert systems["clean"] == systems["messy"] == systems["lines"]
    assert systems["clean"]["micro_f1"]["value"] == pytest.approx(2 / 3)
    assert systems["clean"]["map"]["value"] == pytest.approx((1 + 1 / 2) / 2)
    assert set(systems["clean"]["map"]) == {"value", "low", "high"}
    assert [pair["verdict"] for pair in result["comparisons"]] == ["not distinguishable"] * 2
    lower = score("--gold", gold, "--predictions", clean, "--threshold", 0.3)
    assert lower["systems"]["clean"]["micro_recall"]["value"] == 1


def test_named_files_are_seeds_of_one_system(gold, tmp_path):
    first, second = (write_rows(tmp_path / f"{n}.csv", [HEADER, *PREDICTED[n:]]) for n in (0, 1))
    result = score("--gold", gold, "--predictions", f"ours={first}", "--predictions", f"ours={second}")
    assert result["systems"]["ours"]["micro_recall"]["value"] == pytest.approx((2 / 3 + 1 / 3) / 2)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([("01", "I10", 1.5)], "row 2: 'probability' must be a number from 0 to 1"),
        ([("01", "I10", "nan")], "row 2: 'probability' must be"),
        ([("01", "I10", 0.5), ("01", "i10.", 0.6)], "row 3: this id and code already have another probability"),
        ([("01", "I10", 0.5), ("Total", "", 0.5)], "row 3: there is a probability but no code"),
        ([("x", "I10", 0.5)], "about different notes"),
    ],
)
def test_bad_predictions_are_refused(rows, message, gold, tmp_path):
    assert message in score("--gold", gold, "--predictions", write_rows(tmp_path / "p.csv", [HEADER, *rows]))


@pytest.mark.parametrize(("task", "official"), [("D", [0.444, 0.444, 0.400, 0.421]), ("X", [0.636, 0.538, 0.583])])
def test_codiesps_own_fixtures(task, official):
    folder = real_data("codiesp-metric-fixtures")
    [ours] = score("--codiesp", "--gold", folder / f"gs_{task}.tsv", "--predictions", folder / f"pred_{task}.tsv")[
        "systems"
    ].values()
    assert [round(metric["value"], 3) for metric in ours.values()] == official


@pytest.mark.parametrize(
    "cell",
    [
        "I10,E11.9",
        "I10 E11.9",
        "I10|E119",
        "['I10', 'E11.9']",
        '["I10","E11.9"]',
        "{I10,E11.9}",
        "I10†;E11.9*",
        "I10.-; E11.9",
        "I10X, NULL, e11.9",
    ],
)
def test_gold_cells_as_hospitals_write_them(cell, gold, tmp_path):
    predicted = write_rows(tmp_path / "p.csv", [HEADER, *PREDICTED])
    typed = write_rows(tmp_path / "typed.csv", [("Note ID", "ICD codes"), ("01", cell), ("1", "I10"), ("3", "[]")])
    assert score("--gold", typed, "--predictions", predicted) == score("--gold", gold, "--predictions", predicted)


def test_files_without_a_code_in_common_are_refused(gold, tmp_path):
    other = write_rows(tmp_path / "p.csv", [HEADER, ("01", "401.9", 0.9), ("1", "250.00", 0.9)])
    assert "no code in common" in score("--gold", gold, "--predictions", other)


@pytest.mark.parametrize("spell", ["{}.0", "{:08}", '="{}"'])
def test_ids_join_however_a_program_wrote_them(spell, tmp_path):
    numbers = range(1000, 1012)
    gold = write_rows(tmp_path / "gold.csv", [("id", "code"), *((n, "I10" if n % 3 else "E11.9") for n in numbers)])
    plain, other = (
        write_rows(tmp_path / f"{name}.csv", [HEADER, *((form.format(n), "I10", 0.9) for n in numbers)])
        for name, form in (("plain", "{}"), ("other", spell))
    )
    result = score("--gold", gold, "--predictions", plain, "--predictions", other)
    assert result["notes"] == 12 and result["systems"]["plain"] == result["systems"]["other"]
    assert result["systems"]["other"]["micro_f1"]["value"] == pytest.approx(8 / 12)


def test_two_spellings_within_a_file_are_one_note_and_one_patient(tmp_path):
    def scored(name, suffix):
        rows = [
            (f"{n}{end}", f"{n // 3}{end}", code) for n in range(12) for end, code in (("", "I10"), (suffix, "R05"))
        ]
        gold = write_rows(tmp_path / f"{name}.csv", [("id", "patient_id", "code"), *rows])
        guesses = [(note, code, 0.9 if place % 5 else 0.1) for place, (note, _, code) in enumerate(rows)]
        return score("--gold", gold, "--predictions", write_rows(tmp_path / "p.csv", [HEADER, *guesses]))

    assert scored("mixed", ".0") == scored("clean", "") and scored("clean", "")["notes"] == 12
    clash = write_rows(tmp_path / "p.csv", [HEADER, *((n, "I10", 0.9) for n in range(12)), ("1.0", "I10", 0.2)])
    assert "two probabilities" in score("--gold", tmp_path / "clean.csv", "--predictions", clash)


@pytest.mark.parametrize(
    ("codes", "cause"), [(["I10", "401.9"], "two revisions"), (["I10.90G", "E11.90A"], "ICD-10-GM")]
)
def test_gold_codes_that_no_model_could_match_are_named(codes, cause, tmp_path):
    gold = write_rows(tmp_path / "gold.csv", [("id", "code"), *enumerate(codes)])
    predicted = write_rows(tmp_path / "ours.csv", [HEADER, (0, "I10", 0.9), (1, "I10", 0.9)])
    assert cause in str(score("--gold", gold, "--predictions", predicted))


def test_an_id_that_a_float_cannot_hold_is_refused(tmp_path):
    pq.write_table(pa.table({"id": [2.0**60, 7.0], "code": ["I10", "I10"]}), tmp_path / "gold.parquet")
    predicted = write_rows(tmp_path / "ours.csv", [HEADER, (2**60, "I10", 0.9), (7, "I10", 0.9)])
    assert "rounded" in score("--gold", tmp_path / "gold.parquet", "--predictions", predicted)
