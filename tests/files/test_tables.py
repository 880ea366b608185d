import csv
import gzip
import io
import json
import os
import threading
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest
from hypothesis import given
from hypothesis import strategies as st

from icdlab.errors import IcdlabError, describe
from icdlab.files.atomic import atomic_folder
from icdlab.files.notes import MAX_CHARACTERS, read_notes
from icdlab.files.spreadsheets import write_csv
from icdlab.files.tables import parse_table
from icdlab.files.text import decode

ROWS = [("007", 'Fièvre; "no" cough,\r\nseñor – 38°'), ("7", "a\tb \\ c")]


def delimited(rows=ROWS, top=(("id", "text"),), **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows([*top, *rows])
    return text.getvalue()


def read(data, name="t.csv"):
    return [(row.key("id"), row.text("text")) for row in parse_table(io.BytesIO(data), name, ["id", "text"])]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("delimiter", [",", ";", "\t"])
@pytest.mark.parametrize(
    "top", [[("id", "text")], [("Export of notes, 2020",), (), (" ID", "Text ")], [("id", "text"), (), ("", "")]]
)
def test_files_as_people_save_them(encoding, delimiter, top):
    assert read(delimited(top=top, delimiter=delimiter).encode(encoding)) == ROWS


@given(
    st.lists(st.text(st.characters(codec="utf-8", exclude_characters="\0"), max_size=40), min_size=1, max_size=5),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    st.sampled_from(",;\t|"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_any_text_survives(texts, encoding, delimiter, quoting):
    rows = [(str(number), text) for number, text in enumerate(texts)]
    assert read(delimited(rows, delimiter=delimiter, quoting=quoting).encode(encoding)) == rows


@given(st.text("ab ,\n±µ°½é’…€🙂≥中", max_size=12), st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]))
def test_a_short_note_of_symbols_is_not_taken_for_another_encoding(text, encoding):
    assert decode(io.BytesIO(text.encode(encoding)), "note") == text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
def test_a_file_longer_than_the_sample_that_tells_its_encoding(encoding, monkeypatch):
    for size in range(60, 66):
        monkeypatch.setattr("icdlab.files.text.SAMPLE_BYTES", size)
        assert read(delimited(ROWS * 5).encode(encoding)) == ROWS * 5


def test_every_format_gives_the_same_notes(tmp_path):
    rows = [(key, text.replace("\r", "")) for key, text in ROWS]
    table = pd.DataFrame(rows, columns=["ID", "Text"])
    table.to_parquet(tmp_path / "t.parquet")
    table.to_feather(tmp_path / "t.feather")
    table.to_excel(tmp_path / "t.xlsx", startrow=2, index=False)
    table.to_csv(tmp_path / "t.tsv.gz", sep="\t")
    (tmp_path / "t.jsonl").write_text("\n\n".join(json.dumps({"id": key, "text": text}) for key, text in rows))
    for path in tmp_path.iterdir():
        assert [(note.id, note.text) for note in read_notes(path)] == rows, path.name


@pytest.mark.parametrize(
    ("suffix", "writer"),
    [(".dta", "write_dta"), (".sas7bdat", "write_sas7bdat"), (".xpt", "write_xport"), (".sav", "write_sav")],
)
@pytest.mark.parametrize("count", [3, 1024, 1030])
def test_files_of_statistics_programs(suffix, writer, count, tmp_path):
    rows = [(str(number), f"Fièvre {number}.\nKnown gout.") for number in range(count)]
    table = pd.DataFrame({"ID": np.arange(float(count)), "TEXT": [text for _, text in rows], "MRN": np.nan})
    getattr(pyreadstat, writer)(table, path := tmp_path / f"t{suffix}")
    assert [(note.id, note.text, note.patient) for note in read_notes(path)] == [(*row, None) for row in rows]
    path.rename(tmp_path / "nameless")
    assert len(list(read_notes(tmp_path / "nameless"))) == count


def test_statas_long_strings_and_encoded_columns_are_their_text(tmp_path):
    table = pd.DataFrame({"id": pd.Categorical(["b7", "a1"]), "text": ["gout " * 1000, "fièvre"]})
    table.to_stata(tmp_path / "t.dta", version=118, write_index=False)
    assert [[note.id, note.text] for note in read_notes(tmp_path / "t.dta")] == table.to_numpy().tolist()


def test_a_folder_of_sparks_parts_is_one_table_with_its_partitions_as_columns(tmp_path):
    table = pd.DataFrame({"id": ["a", "b", "c"], "text": ["gout", "asthma", "well"], "mrn": ["007", "7/1", None]})
    table.to_parquet(folder := tmp_path / "notes.parquet", partition_cols=["mrn"])
    table[:0].to_parquet(folder / "part-00009.parquet")
    for name in ("_SUCCESS", "._SUCCESS.crc", "_committed_12"):
        (folder / name).touch()
    notices = []
    notes = sorted((note.id, note.text, note.patient) for note in read_notes(folder, notify=notices.append))
    assert notes == [("a", "gout", "007"), ("b", "asthma", "7/1"), ("c", "well", None)] and not notices
    table.assign(text="other").to_parquet(folder / "part-00010.parquet")
    with pytest.raises(IcdlabError, match="an earlier row has this id with another text"):
        list(read_notes(folder))
    (folder / "_delta_log").mkdir()
    (folder / "_delta_log/1.json").write_text('{"remove":{"path":"part-00010.parquet"}}')
    with pytest.raises(IcdlabError, match="Delta table"):
        list(read_notes(folder))


@pytest.mark.parametrize("writer", ["to_csv", "to_parquet", "to_excel", "to_feather"])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_pipe_may_carry_any_table(writer, pack, tmp_path):
    getattr(pd.DataFrame(RECORDS), writer)(data := io.BytesIO())
    os.mkfifo(pipe := tmp_path / "63")
    threading.Thread(target=pipe.write_bytes, args=[pack(data.getvalue())], daemon=True).start()
    assert [(note.id, note.text) for note in read_notes(pipe)] == THREE


def workbook(*sheets):
    book, data = openpyxl.Workbook(), io.BytesIO()
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    book.save(data)
    return data.getvalue()


def test_a_numeric_id_in_a_workbook_gains_no_decimals():
    assert read(workbook([["id", "text"], [12, "gout"]]), "t.xlsx") == [("12", "gout")]


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("t.csv", b"1,SECRET", "may have no header row"),
        ("t.csv", b"", "is empty"),
        ("t.csv", b"id,text\n", "no rows under its header"),
        ("t.csv", b"id,text\n1,SECRET, more", "row 2: 3 cells under 2 columns"),
        ("t.csv", b'id,text\n1,"SECRET', "line 2: a quoted cell is not closed"),
        ("t.csv", b"id,text\n,SECRET", "row 2: 'id' is empty"),
        ("t.csv", b"id,text,Text\n1,SECRET,b", "two columns are called 'text'"),
        ("t.csv", b"id,text\n1,SECRET\n1,other", "row 3: an earlier row has this id with another text"),
        ("t.csv.gz", gzip.compress(b"id,text\n1,SECRET")[:-6], "cut off"),
        ("t.jsonl", b'{"id": 1, "text": "SECRET', "line 1: not a JSON object"),
        ("t.jsonl", b'{"id": 1, "words": "SECRET"}', "which column holds text. Its columns are id, words"),
        ("t.jsonl", b'{"id": 1, "text": "SECRET\\ud83d"}', "half of a Unicode character"),
        ("t.parquet", b"SECRET", "cut off"),
        ("t.xlsx", b"SECRET", "not a readable xlsx"),
        ("t.xlsx", workbook([["id", "text"]], [["id", "text"]]), "2 sheets have these columns"),
        ("t.xlsx", workbook([["id", "text"], *[[]] * 4000, {16_000: "SECRET"}]), "50,000,000 cells"),
        ("t.txt.gz", gzip.compress(b"SECRET" * MAX_CHARACTERS, 1), "over the limit"),
        ("t.csv.gz", gzip.compress(b"id,text\n1," + b"SECRET" * 9_000_000, 1), "a line over the limit"),
        (
            "t.tsv",
            b'id\ttext\nn1\t"SECRET, he says\nn2\tasthma\nn3\t5\'10"\nn4\tx',
            "line 2: a stray quote joins 3 rows",
        ),
        ("t.csv", b'id,text\n101,"SECRET\n102,tall 6"\n', "line 2: a stray quote joins 2 rows"),
        ("t.txt", b"{\\rtf1 SECRET", "is RTF that is cut off"),
        ("t.csv", b"id,text\n1,{\\rtf1 SECRET", "row 2: 'text' is RTF that is cut off"),
        ("t.dta", b"SECRET", "cut off"),
        ("t.sas7bdat", b"SECRET" * 1000, "cut off"),
        ("t.pdf", b"%PDF-1.4 SECRET", "is a PDF"),
        ("t.docx", b"PK\3\4SECRET", "a Word document or workbook that is cut off"),
        ("t.txt", "SECRET".encode("utf-16-le"), "UTF-16 without a byte-order mark"),
        ("t.json", b'[{"id": 1, "text": "SECRET', "may be cut off"),
        ("t.jsonl", b'{"id": 1, "text": ["SECRET"]}', "holds a list"),
        ("t.csv", b"id,line,text\n1,1,SECRET\n1,1,other", "this id and 'line' with another text"),
        ("t.jsonl", b"[" * 100_000, "neither a JSON list"),
        ("t.txt", b"SECRET" * MAX_CHARACTERS, "over the limit"),
        ("t.txt", b"\x89PNG\r\n\x1a\n\0\0\0\rSECRET", "not a text file"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_broken_is_named_and_never_quoted(name, data, message, tmp_path):
    (tmp_path / name).write_bytes(data)
    with pytest.raises(IcdlabError, match=message) as raised:
        list(read_notes(tmp_path / name))
    assert "SECRET" not in str(raised.value)


def test_a_note_keeps_its_line_ends_and_loses_its_byte_order_mark(tmp_path):
    (tmp_path / "a.b.txt").write_bytes("one\r\ntwo".encode("utf-8-sig"))
    (tmp_path / "empty.TXT").write_bytes(b"")
    (tmp_path / "._a.txt").write_bytes(b"\0\0")
    assert [(note.id, note.text) for note in read_notes(tmp_path)] == [("a.b", "one\r\ntwo"), ("empty", "")]


def test_text_stays_text_in_a_spreadsheet():
    text = io.StringIO()
    write_csv(text, ["a", "b", "c"], [["=1+1", -1.5, "@x"]])
    assert text.getvalue().splitlines()[1] == "'=1+1,-1.5,'@x"


def test_a_failed_write_leaves_what_was_there(tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / "old").touch()
    with pytest.raises(ValueError, match="SECRET") as raised, atomic_folder(tmp_path / "out") as scratch:
        (scratch / "new").touch()
        raise ValueError("SECRET")
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["old", "out"]
    assert "ValueError" in describe(raised.value) and "SECRET" not in describe(raised.value)


THREE = [("n1", "Known gout."), ("n2", "Has asthma, and GERD."), ("n3", "Well.")]
RECORDS = [{"id": key, "text": text} for key, text in THREE]


@pytest.mark.parametrize("name", ["t.json", "t.txt", "export", "t.jsonl"])
@pytest.mark.parametrize(
    "data",
    [
        json.dumps(RECORDS).encode(),
        json.dumps(RECORDS, indent=1).encode(),
        "\n".join(map(json.dumps, RECORDS)).encode(),
    ],
)
def test_several_notes_in_json_are_never_coded_as_one(name, data, tmp_path):
    (tmp_path / name).write_bytes(data)
    assert [(note.id, note.text) for note in read_notes(tmp_path / name)] == THREE


def test_notes_may_be_a_list_within_an_object(tmp_path):
    (tmp_path / "t.json").write_text(json.dumps({"count": 3, "notes": RECORDS}, indent=1))
    assert [(note.id, note.text) for note in read_notes(tmp_path / "t.json")] == THREE


@pytest.mark.parametrize(
    ("name", "data", "count"), [("t.csv", "id,text\n1,\n2, \n3,gout", "2 of the 3"), ("t.txt", "", "1 of the 1")]
)
def test_notes_without_text_are_counted(name, data, count, tmp_path):
    (tmp_path / name).write_text(data)
    list(read_notes(tmp_path / name, notify=(notices := []).append))
    assert notices == [f"There is no text in {count} notes of {tmp_path / name}."]


def test_a_table_is_one_under_any_name_and_on_standard_input(tmp_path, monkeypatch):
    data = delimited(THREE, [("NOTE_ID", "Note Text")], delimiter="\t").encode("utf-16")
    (tmp_path / "t.txt").write_bytes(data)
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(data)))
    for path in (tmp_path / "t.txt", Path("-")):
        assert [(note.id, note.text) for note in read_notes(path)] == THREE


def test_the_lines_of_one_note_may_spell_its_id_in_two_ways(tmp_path):
    (tmp_path / "t.csv").write_text("id,line,text\n1000,1,No fever\n1000.0,2.0,Gout\n")
    assert [(note.id, note.text) for note in read_notes(tmp_path / "t.csv")] == [("1000", "No fever\nGout")]


def test_a_column_of_bytes_is_its_text(tmp_path):
    pd.DataFrame({"id": ["n"], "text": ["fièvre\ngout".encode()]}).to_parquet(tmp_path / "t.parquet")
    assert [note.text for note in read_notes(tmp_path / "t.parquet")] == ["fièvre\ngout"]


def test_a_folder_is_read_to_any_depth_and_what_is_skipped_is_counted(tmp_path):
    for name in ("a.txt", "B.TXT", "2024/a.txt", "e.rtf", "f.rtf", ".git/x.txt", "study/dvc.yaml", "study/x.txt"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("gout")
    notices = []
    assert [note.id for note in read_notes(tmp_path, notify=notices.append)] == ["2024/a", "B", "a"]
    assert "Skipped 2 of the 5 files" in notices[0] and "2 .rtf" in notices[0]


LONG = "Denies fever or chills. Known hypertension, well controlled on lisinopril.\nHas had asthma since childhood."


@pytest.mark.parametrize(
    "pieces",
    [LONG.split("\n"), [LONG[start : start + 25] for start in range(0, len(LONG), 25)], [LONG[:23], LONG[24:]]],
    ids=["lines", "a fixed width", "between words"],
)
def test_numbered_lines_make_one_note_in_any_order(pieces, tmp_path):
    rows = [("n1", number, piece) for number, piece in enumerate(pieces, 8)][::-1]
    (tmp_path / "t.csv").write_text(delimited([*rows, ("n2", 1, "Well.")], [("id", "LINE", "text")]), newline="")
    assert [note.text for note in read_notes(tmp_path / "t.csv")] == [LONG, "Well."]
