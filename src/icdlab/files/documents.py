"""The text of a note that comes as a document: RTF, Word, C-CDA or an HL7 message, any of them perhaps in Base64.

Offsets into such a note count the text that is taken out here. `name` says in an error where the note is.
"""

import io
import re
import zipfile
from base64 import b64decode
from collections.abc import Callable, Iterator
from typing import IO, NamedTuple
from xml.etree import ElementTree
from xml.etree.ElementTree import Element
from xml.parsers.expat import ExpatError

from icdlab.errors import IcdlabError
from icdlab.files.text import MAX_LINE_CHARACTERS, RTF_OPENING, decode

MAX_DOCUMENT_CHARACTERS = MAX_LINE_CHARACTERS  # with its markup and its pictures
MAX_WORD_BYTES = 64 * 2**20  # of XML, unpacked

RTF_BRACE = re.compile(r"\\[\\{}]|[{}]")
RTF_LINK = re.compile(r"HYPERLINK(?=\s+[\"\\])")  # striprtf would repeat all that lies between two links
XML_ROOT = r"\s*+(?:<\?[^>]*+>\s*+|<!--(?s:.*?)-->\s*+)*+<(?:\w+:)?"
CDA_OPENING = re.compile(rf"{XML_ROOT}ClinicalDocument\b")
# Tags of C-CDA's narrative, and of the HTML that mammoth makes of a Word document
HEADINGS, ITEMS, CELLS = {f"h{level}" for level in range(1, 7)}, {"item", "li"}, {"td", "th"}
BLOCKS = {"paragraph", "p", "br", "caption", "list", "ul", "ol", "table", "tr", *HEADINGS, *ITEMS}
FHIR_XML_OPENING = re.compile(rf"{XML_ROOT}\w+\s[^>]*?[\"']http://hl7\.org/fhir[\"']")
HL7_OPENING = re.compile(r"\s*+(?:MSH|FHS|BHS)\|\^~\\&")
BASE64 = re.compile(r"\s*+(?:data:[\w/+.;= -]{0,200},)?(?P<letters>[A-Za-z\d+/]{12}[A-Za-z\d+/\r\n]*+[=\r\n]*+)\s*+")
NO_WORD = re.compile(r"(?=.*[a-z])(?=.*[A-Z])(?=.*\d)[A-Za-z\d+/]{40}")  # no language has such a word
SOME_WORD = re.compile(r"[^\W\d_]{3}")


class Format(NamedTuple):
    name: str
    holds: Callable[[str], object]
    read: Callable[[str, str], str]


def text_of(content: str, name: str) -> str:
    """Plain text comes back as it is."""
    own = format_of(content)
    return own.read(content, name) if own else content


def text_of_bytes(stream: IO[bytes], name: str) -> str:
    if is_word(stream):
        return _word(stream, name)
    return text_of(decode(stream, name, MAX_DOCUMENT_CHARACTERS), name)


def text_of_base64(content: str, name: str) -> str:
    letters = found["letters"] if (found := BASE64.fullmatch(content)) else content
    try:
        data = b64decode("".join(letters.split()), validate=True)
    except ValueError:
        raise IcdlabError(f"{name} is Base64 that is cut off or damaged; export it again") from None
    return text_of_bytes(io.BytesIO(data), f"{name}, decoded from Base64,")


def format_of(content: str) -> Format | None:
    return next((own for own in FORMATS if own.holds(content)), None)


def zipped_names(stream: IO[bytes]) -> list[str]:
    """Empty if it is no zip file."""
    try:
        return zipfile.ZipFile(stream).namelist() if stream.read(4) == b"PK\3\4" else []
    except OSError, EOFError, zipfile.BadZipFile:
        return []
    finally:
        stream.seek(0)


def is_word(stream: IO[bytes]) -> bool:
    return any(part.startswith("word/document") for part in zipped_names(stream))


def _word(stream: IO[bytes], name: str) -> str:
    import mammoth

    parts = zipfile.ZipFile(stream).infolist()
    if sum(part.file_size for part in parts if part.filename.endswith((".xml", ".rels"))) > MAX_WORD_BYTES:
        raise IcdlabError(f"{name} is over the limit of {MAX_WORD_BYTES // 2**20} MB of unpacked text")
    try:
        html = mammoth.convert_to_html(
            stream, convert_image=lambda image: [], ignore_empty_paragraphs=False, include_embedded_style_map=False
        ).value
        text = _narrative(ElementTree.fromstring(f"<p>{html}</p>"))
    except KeyError, ValueError, OSError, ExpatError, ElementTree.ParseError, zipfile.BadZipFile:
        raise IcdlabError(f"{name} is not a readable Word document; save it again") from None
    if not text:
        raise IcdlabError(f"{name} is a Word document without text; if it is a scan, export the recognised text")
    return text


def _rtf(content: str, name: str) -> str:
    from striprtf.striprtf import rtf_to_text

    try:
        texts = [
            rtf_to_text(RTF_LINK.sub("", part)) if RTF_OPENING.match(part) else part
            for part in _outer_groups(content, name)
            if part.strip("\0 \t\r\n")
        ]
        return "\n".join(texts).encode("utf-16", "surrogatepass").decode("utf-16")  # RTF writes emoji in halves
    except ValueError, LookupError, TypeError:
        raise IcdlabError(f"{name} is RTF that is damaged or has an unknown encoding; export it as text") from None


def _outer_groups(content: str, name: str) -> Iterator[str]:
    """And what lies between them. An addendum may follow as a document of its own, and striprtf reads only one."""
    start = depth = 0
    for brace in RTF_BRACE.finditer(content):
        if brace[0] == "{" and not depth:
            yield content[start : brace.start()]
            start = brace.start()
        if brace[0] == "}" and depth == 1:
            yield content[start : brace.end()]
            start = brace.end()
        depth = max(0, depth + (brace[0] == "{") - (brace[0] == "}"))
    if depth:
        raise IcdlabError(f"{name} is RTF that is cut off, perhaps at a limit on a cell's length; export it whole")
    yield content[start:].strip("}")


def _cda(content: str, name: str) -> str:
    """Each section's title and narrative, which the standard requires to say all that its coded entries do."""
    try:
        root = ElementTree.fromstring(content.strip())
    except ElementTree.ParseError:
        raise IcdlabError(f"{name} is C-CDA that is cut off or damaged; export it again") from None
    if (body := root.find(".//{*}nonXMLBody/{*}text")) is not None and (inner := "".join(body.itertext()).strip()):
        return text_of_base64(inner, name) if body.get("representation") == "B64" else text_of(inner, name)
    sections = [
        "\n".join(_narrative(part) for tag in ("title", "text") for part in section.findall(f"{{*}}{tag}"))
        for section in root.iterfind(".//{*}section")
    ]
    if not any(sections):
        raise IcdlabError(f"{name} is C-CDA without any section of text")
    return "\n\n".join(sections)


def _narrative(element: Element) -> str:
    """A paragraph, an item or a table's row to a line. Text without any of them has only its own line breaks."""
    has_blocks = any(_tag(own) in BLOCKS for own in element.iter())
    lines = (_rendered(element) if has_blocks else "".join(element.itertext())).split("\n")
    return "\n".join(line.strip() for line in lines if line.strip(" ") or not has_blocks).strip()


def _rendered(element: Element) -> str:
    """Each block stands between line breaks. A form feed stands for a blank line that is meant."""
    tag = _tag(element)
    if element.get("revised") == "delete" or tag == "s":  # struck out
        return ""
    if tag == "input":
        return "☒" if element.get("checked") else "☐"
    if tag == "tr":
        return "\n" + " | ".join(_rendered(cell).strip() for cell in element if _tag(cell) in CELLS) + "\n"
    inner = _unwrapped(element.text) + "".join(_rendered(own) + _unwrapped(own.tail) for own in element)
    if tag in HEADINGS or (tag == "p" and not inner.strip()):
        return f"\n\f\n{inner}\n"
    if tag in ITEMS:
        return f"\n- {inner.strip()}\n"
    return f"\n{inner}\n" if tag in BLOCKS else inner


def _unwrapped(text: str | None) -> str:
    return re.sub(r"\n\s*", " ", text or "")


def _tag(element: Element) -> str:
    return element.tag.rpartition("}")[2]


def _hl7(content: str, name: str) -> str:
    """The values of its observations that are text, a line each. Their escapes are read as in any note."""
    segments = [line.split("|") for line in re.split(r"[\r\n]+", content.strip())]
    if sum(fields[0] == "MSH" for fields in segments) > 1:
        raise IcdlabError(f"{name} holds several HL7 messages; put each in a file or a row of its own")
    lines = [
        text_of_base64(fields[5].rpartition("^")[2], name) if fields[2] == "ED" else fields[5].replace("~", "\n")
        for fields in segments
        if fields[0] == "OBX" and len(fields) > 5 and fields[2] in ("TX", "FT", "ST", "ED")
    ]
    if not lines:
        raise IcdlabError(f"{name} is an HL7 message without any OBX segment of text")
    return text_of("\n".join(lines), name)


def _fhir_xml(content: str, name: str) -> str:
    raise IcdlabError(f"{name} is FHIR in XML; export it as JSON or NDJSON")


def _is_base64(content: str) -> bool:
    """A note of one long word has only Base64's letters too, but does not decode to text."""
    if not (found := BASE64.fullmatch(content)):
        return False
    if NO_WORD.match(found["letters"][:1000]):
        return True
    try:
        decoded = b64decode(found["letters"]).decode()
    except ValueError:
        return False
    return "".join(decoded.split()).isprintable() and bool(SOME_WORD.search(decoded))


FORMATS = (
    Format("RTF", RTF_OPENING.match, _rtf),
    Format("C-CDA", CDA_OPENING.match, _cda),
    Format("an HL7 message", HL7_OPENING.match, _hl7),
    Format("FHIR in XML", FHIR_XML_OPENING.match, _fhir_xml),
    Format("Base64", _is_base64, text_of_base64),
)
