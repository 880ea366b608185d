import csv
import gzip
import io
import json

import openpyxl
import pandas as pd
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
        ("t.csv", b"1,SECRET", "no header row with the columns id, text"),
        ("t.csv", b"", "no header row"),
        ("t.csv", b"id,text\n", "no rows under its header"),
        ("t.csv", b"id,text\n1,SECRET, more", "row 2: 3 cells under 2 columns"),
        ("t.csv", b'id,text\n1,"SECRET', "line 2: a quoted cell is not closed"),
        ("t.csv", b"id,text\n,SECRET", "row 2: 'id' is empty"),
        ("t.csv", b"id,text,Text\n1,SECRET,b", "two columns are called 'text'"),
        ("t.csv", b"id,text\n1,SECRET\n1,other", "row 3: an earlier row has this id with another text"),
        ("t.csv.gz", gzip.compress(b"id,text\n1,SECRET")[:-6], "cut off"),
        ("t.jsonl", b'{"id": 1, "text": "SECRET', "line 1: not a JSON object"),
        ("t.jsonl", b'{"id": 1, "note": "SECRET"}', "row 1: there is no 'text'"),
        ("t.jsonl", b'{"id": 1, "text": "SECRET\\ud83d"}', "half of a Unicode character"),
        ("t.parquet", b"SECRET", "cut off"),
        ("t.xlsx", b"SECRET", "not a readable xlsx"),
        ("t.xlsx", workbook([["id", "text"]], [["id", "text"]]), "2 sheets have these columns"),
        ("t.xlsx", workbook([["id", "text"], *[[]] * 4000, {16_000: "SECRET"}]), "50,000,000 cells"),
        ("t.txt.gz", gzip.compress(b"SECRET" * MAX_CHARACTERS, 1), "over the limit"),
        ("t.csv.gz", gzip.compress(b"id,text\n1," + b"SECRET" * 9_000_000, 1), "a line over the limit"),
        ("t.jsonl", b"[" * 100_000, "not a JSON object"),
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
