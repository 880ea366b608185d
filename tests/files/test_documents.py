"""Notes that come as RTF, Word, C-CDA, HL7 messages, Base64 or FHIR."""

import io
import json
import zipfile
from base64 import b64encode, encodebytes

import pandas as pd
import pytest
from building import write_rows

from icdlab import IcdlabError, Note
from icdlab.files.documents import text_of
from icdlab.files.notes import read_notes

TEXT = "No fièvre\nKnown gout 🙂"
RTF = r"{\rtf1\ansi\ansicpg1252{\fonttbl{\f0 Arial;}}\f0 No fi\'e8vre\par Known {\b gout} \u-10179?\u-8638?}"
CDA = '<?xml version="1.0"?>\n<!-- made\n up --><ClinicalDocument xmlns="urn:hl7-org:v3">{}</ClinicalDocument>'
HL7 = "MSH|^~\\&|EHR|||||||MDM^T02\rPID|||7||Gout^Ann\rOBX|1|NM|BP||120\rOBX|2|TX|||No fièvre~Known gout 🙂||||F\r"


def docx(body):
    relation = "http://schemas.openxmlformats.org/officeDocument/2006/relationships/officeDocument"
    with zipfile.ZipFile(data := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as file:
        file.writestr(
            "_rels/.rels",
            '<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships">'
            f'<Relationship Id="r1" Type="{relation}" Target="word/document.xml"/></Relationships>',
        )
        file.writestr(
            "word/document.xml",
            '<w:document xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main">'
            f"<w:body>{body}</w:body></w:document>",
        )
    return data.getvalue()


def paragraph(text):
    return f"<w:p><w:r><w:t>{text}</w:t></w:r></w:p>"


def in_base64(data):
    return b64encode(data.encode() if isinstance(data, str) else data).decode()


DOCX = docx("".join(map(paragraph, TEXT.split("\n"))))
DOCUMENTS = {
    "rtf": RTF,
    "cda": CDA.format("<section><text><paragraph>No fièvre</paragraph>Known\n gout 🙂</text></section>"),
    "cda of rtf": CDA.format(f'<nonXMLBody><text representation="B64">{in_base64(RTF)}</text></nonXMLBody>'),
    "hl7": HL7,
    "base64 of rtf": encodebytes(RTF.encode()).decode(),
    "base64 of word": in_base64(DOCX),
    "base64 of utf-16": in_base64(TEXT.encode("utf-16")),
    "base64": in_base64(TEXT),
}


def texts(path):
    return [note.text for note in read_notes(path)]


@pytest.mark.parametrize("content", DOCUMENTS.values(), ids=DOCUMENTS)
def test_a_document_is_its_text_as_a_file_and_in_a_cell_and_is_named_to_a_caller(content, tmp_path):
    (tmp_path / "note").write_bytes(content.encode())
    assert texts(tmp_path / "note") == [TEXT]
    assert texts(write_rows(tmp_path / "t.csv", [("id", "text"), ("a", "Well."), ("b", content)])) == ["Well.", TEXT]
    with pytest.raises(IcdlabError, match=r"note n is (RTF|C-CDA|an HL7 message|Base64);"):
        Note("n", content)


def test_rtf_in_numbered_pieces_with_an_addendum_or_with_links(tmp_path):
    pieces = [("n", start, RTF[start : start + 21]) for start in range(0, len(RTF), 21)]
    assert texts(write_rows(tmp_path / "t.csv", [("id", "line", "text"), *pieces])) == [TEXT]
    assert text_of(RTF + r"{\rtf1 Addendum: \{asthma} Signed" + "\0", "n").split("\n")[2:] == [
        "Addendum: {asthma",
        " Signed\0",
    ]
    link = r'{\field{\*\fldinst{HYPERLINK "http://example.org"}}{\fldrslt{\ul see}}}'
    assert text_of(rf"{{\rtf1 {link} No gout\par {link}}}", "n") == "see No gout\nsee"


def test_word_keeps_a_row_on_a_line_and_loses_what_was_deleted(tmp_path):
    row = "".join(f"<w:tc>{paragraph(cell)}</w:tc>" for cell in ("Fever", "No"))
    changed = "<w:p><w:del><w:r><w:delText>No </w:delText></w:r></w:del><w:ins><w:r><w:t>gout</w:t></w:r></w:ins></w:p>"
    (tmp_path / "a.docx").write_bytes(data := docx(f"<w:tbl><w:tr>{row}</w:tr></w:tbl>{changed}"))
    (tmp_path / "b.rtf").write_text(RTF)
    (tmp_path / "~$a.docx").write_bytes(b"lock")
    assert [(note.id, note.text) for note in read_notes(tmp_path)] == [("a", "Fever | No\ngout"), ("b", TEXT)]
    pd.DataFrame({"id": ["a"], "text": [data]}).to_parquet(tmp_path / "t.parquet")
    assert texts(tmp_path / "t.parquet") == ["Fever | No\ngout"]


def test_c_cda_gives_its_sections_and_not_its_codes():
    family = '<code displayName="Asthma"/><title>Family History</title><text><list><item>Stroke</item></list></text>'
    table = '<table><tr><td>Fever</td><td><content revised="delete">Yes</content>No</td></tr></table>'
    sections = f"<section>{family}</section><section><title>Exam</title><text>{table}</text></section>"
    assert text_of(CDA.format(sections), "n") == "Family History\n- Stroke\n\nExam\nFever | No"


@pytest.mark.parametrize("text", ["Hypertension", "Hypertension\nHyperlipidemia\nGERD", "HTN/T2DM/CKD3", "x" * 100])
def test_a_note_of_single_words_is_no_base64(text):
    assert text_of(text, "n") == Note("n", text).text


def reference(key, *attachments, **more):
    content = [{"attachment": attachment} for attachment in attachments]
    subject = {"reference": f"https://example.org/Patient/p{key}/_history/2"}
    return {"resourceType": "DocumentReference", "id": key, "subject": subject, "content": content, **more}


def attached(kind, data):
    return {"contentType": kind, "data": in_base64(data)}


@pytest.mark.parametrize("layout", ["ndjson", "bundle", "bundle a line"])
def test_fhir(layout, tmp_path):
    resources = [
        {"resourceType": "Patient", "id": "p1", "text": {"div": "<div>Ann</div>"}},
        reference("1", attached("application/pdf", "%PDF-1.4"), attached("text/plain; charset=utf-8", TEXT)),
        reference("2", attached("text/plain", "Wrong patient."), status="entered-in-error"),
        reference("3", attached("application/rtf", RTF), context={"encounter": [{"reference": "Encounter/e"}]}),
        reference("4", {"url": "#b"}, contained=[{"resourceType": "Binary", "id": "b", "data": in_base64(DOCX)}]),
    ]

    def bundle(resources):
        return {"resourceType": "Bundle", "link": [{"url": "x"}], "entry": [{"resource": own} for own in resources]}

    lines = {"ndjson": resources, "bundle": [bundle(resources)], "bundle a line": [bundle([own]) for own in resources]}
    path, notices = tmp_path / ("t.json" if layout == "bundle" else "t.ndjson"), []
    path.write_text("\n".join(map(json.dumps, lines[layout])))
    notes = [(note.id, note.text, note.patient) for note in read_notes(path, notify=notices.append)]
    assert notes == [(key, TEXT, f"p{key}") for key in "134"]
    assert notices == [f"Skipped 1 of the notes in {path}, since they are marked as entered-in-error."]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (json.dumps(reference("1", {"url": "Binary/SECRET"})), "record 1: the attachment has no `data`"),
        (json.dumps(reference("1", attached("application/pdf", "%PDF-1.4 SECRET"))), "Base64, is a PDF"),
        (json.dumps(reference("1") | {"content": "SECRET"}), "not laid out as FHIR prescribes"),
        (json.dumps({"resourceType": "Patient", "id": "SECRET"}), "no DocumentReference"),
        ('<Bundle xmlns="http://hl7.org/fhir">SECRET</Bundle>', "FHIR in XML"),
        (CDA.format("<section>SECRET"), "C-CDA that is cut off"),
        (CDA.format("<title>SECRET</title>"), "without any section"),
        (HL7 + HL7, "several HL7 messages"),
        (in_base64(RTF)[:-6], "Base64 that is cut off"),
        (docx("<w:p>SECRET"), "not a readable Word document"),
        (docx("<w:p/>"), "without text"),
        (docx(" " * 2**26), "over the limit of 64 MB"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "",
)
def test_what_cannot_be_read_is_named_and_never_quoted(content, message, tmp_path):
    (tmp_path / "export").write_bytes(content.encode() if isinstance(content, str) else content)
    with pytest.raises(IcdlabError, match=message) as raised:
        texts(tmp_path / "export")
    assert "SECRET" not in str(raised.value)
