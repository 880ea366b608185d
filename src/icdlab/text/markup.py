"""Exports write line breaks and letters as HTML or as escapes. Every model reads a note without them."""

import html
import re

FILLER = "\u2060"  # takes up a position within a word, and is no part of it
BREAKING = "br|p|div|li|ul|ol|tr|table|tbody|thead|h[1-6]|hr|body|html|section|blockquote|pre|dt|dd"
INLINE = "b|i|u|em|strong|span|font|a|sub|sup|td|th|head|meta|title|img|o:p"
ATTRIBUTES = r"(?:\s[^<>=]{0,50}=[^<>]{0,500})?\s?/?"
TAG = re.compile(rf"</?(?:({BREAKING})|({INLINE})){ATTRIBUTES}>", re.I)
ENTITY = re.compile(r"&(?:[a-zA-Z]{2,8}|#\d{1,7}|#x[\da-fA-F]{1,6});")
ESCAPE = re.compile(r"\\r\\n|\\[nrt]|\\\.br\\")  # the last is HL7's
EXCEL_RETURN = "_x000D_"


def plain(text: str) -> str:
    """Exactly as long as `text`, so that offsets into one are offsets into the other."""
    if "<" in text:
        text = _without_tags(text)
    if "&" in text:
        text = ENTITY.sub(_character, text)
    if "\\" in text and "\n" not in text:  # among real line breaks, a backslash is the writer's own
        text = ESCAPE.sub(lambda match: ("\t" if match[0] == r"\t" else "\n").rjust(len(match[0])), text)
    return text.replace(EXCEL_RETURN, " " * len(EXCEL_RETURN))


def _without_tags(text: str) -> str:
    """Tags of blocks that follow each other make one line break, and each `<br>` makes its own."""
    parts, done, has_broken = [], 0, True
    for match in TAG.finditer(text):
        between = text[done : match.start()]
        has_broken = has_broken and not between.strip()
        block, inline = (match[1] or "").lower(), (match[2] or "").lower()
        if block == "br" or (block and not has_broken):
            stand_in, has_broken = "\n", True
        else:
            stand_in = "|" if inline in ("td", "th") and match[0][1] == "/" else ""
        parts += [between.replace("\n", " ") if between.isspace() else between, stand_in.rjust(len(match[0]))]
        done = match.end()
    return "".join(parts) + text[done:]


def _character(match: re.Match[str]) -> str:
    character = html.unescape(match[0])
    if len(character) != 1:
        return match[0]
    return character.replace("\xa0", " ").ljust(len(match[0]), FILLER if character.isalpha() else " ")
