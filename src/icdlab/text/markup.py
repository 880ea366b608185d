"""Exports write line breaks and letters as HTML, escapes, tildes or spaces. Every model reads a note without them."""

import html
import re

FILLER = "\u2060"  # takes up a position within a word, and is no part of it
BREAKING = "br|p|div|li|ul|ol|tr|table|tbody|thead|h[1-6]|hr|body|html|section|blockquote|pre|dt|dd"
INLINE = "b|i|u|em|strong|span|font|a|sub|sup|td|th|head|meta|title|img|o:p"
ATTRIBUTES = r"(?:\s[^<>=]{0,50}=[^<>]{0,500})?\s?/?"
TAG = re.compile(rf"</?(?:({BREAKING})|({INLINE})){ATTRIBUTES}>", re.I)
ENTITY = re.compile(r"&(?:[a-zA-Z]{2,8}|#\d{1,7}|#x[\da-fA-F]{1,6});")
ESCAPE = re.compile(r"\\r\\n|\\[nrt]")
EXCEL_RETURN = "_x000D_"

HL7_ESCAPE = re.compile(
    r"\\(?:(?P<line>X0+[Dd]\\\\X0+[Aa]|X0+[Dd]0+[Aa]|X0+[DdAa]|\.br|\.ce)|(?P<blank>\.sp ?\d?)"
    r"|X(?P<byte>[\dA-Fa-f]{2})|(?P<mark>[FSTRE])|[HN]|\.(?:fi|nf|(?:in|ti|sk) ?[-+]?\d{1,2}))\\"
)
HL7_MARKS = {"F": "|", "S": "^", "T": "&", "R": "~", "E": "\\"}

CAPITAL, ITEM = "[A-ZÀ-ÖØ-Þ]", r"(?:\d{1,2}[.)] ?[^\W\d_]|[-*•#] ?[^\W\d_])"
# Words that follow a tilde which means "about" or "to", as in "since ~March" and "mild~moderate"
ROUGHLY = (
    r"(?i:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sept?(?:ember)?|oct(?:ober)?"
    r"|(?:nov|dec)(?:ember)?|(?:mon|tues|wednes|thurs|fri|satur|sun)(?:day)?|moderate|severe|[ivx]+)\b"
)
# A tilde that can only be HL7's separator of lines: it stands between two words or before the item of a list.
SURE_TILDE = re.compile(
    rf"~(?:(?<=[^\s\d(\[/=~]~)~*+(?:[^\W\d_]{{2}}|{ITEM})|(?<=\d~)~*+{CAPITAL}[a-z]|(?<=[\w.:] ~) {CAPITAL}[a-z])"
)
ROUGH_WORD = re.compile(rf"~+ ?{ROUGHLY}")
TILDES = re.compile(rf"(?:(?<![\s(\[/=~])~++(?! ?\d)|~++(?= ?(?:{CAPITAL}|{ITEM}))|~{{2,}}+)")

# A field's answer stays on the line of its name, as in "Fever     No".
ANSWER = (
    r"(?i:no|yes|s[ií]|none|neg|negative|negativ[oa]|pos|positive|positiv[oa]|absent|present|denied|denies|unknown|[ynx]"
    r"|ruled out|excluded|unlikely|suspected|possible|resolved|not (?:present|seen|detected))(?:  |[.,;]| ?\Z)"
)
SPACES = re.compile(rf"(?<=\S) {{2,}}+(?!{ANSWER})(?={CAPITAL}|{ITEM})")
# Where typing would not have put them: after a word that has no mark, and before what plainly opens a line
SURE_SPACES = re.compile(rf"(?<=[\w)%]) {{2,}}+(?!{ANSWER})(?={CAPITAL}[a-zß-ÿ]|(?=\d){ITEM}|[-*•] ?{CAPITAL})")
UNFINISHED = re.compile(
    r"\b(?i:a|an|the|of|to|in|on|at|by|for|from|with|and|or|is|was|no|not|denies|dr|de|la|el|y|con|sin)\Z"
)
LONGEST_LINES = 250  # characters, on average, of a note whose lines were joined by spaces


def plain(text: str) -> str:
    """Exactly as long as `text`, so that offsets into one are offsets into the other."""
    as_given, is_one_line = text, not any(end in text.strip() for end in "\n\r")
    if "<" in text:
        text = _without_tags(text)
    if "&" in text:
        text = ENTITY.sub(_character, text)
    if "\\" in text:
        text = _without_escapes(text)
    text = text.replace(EXCEL_RETURN, " " * len(EXCEL_RETURN))
    if "~" in text and _count_hl7_tildes(text) >= (1 if is_one_line else 3):
        text = TILDES.sub(lambda match: "\n" * len(match[0]), text)
    if is_one_line and "\n" not in text.strip() and _spaces_for_a_line_break(text):
        text = _with_line_breaks(text, as_given)
    return text


def _without_escapes(text: str) -> str:
    has_lines = "\n" in text.strip()  # among real line breaks, a backslash is the writer's own
    if any(len(match[0]) > 3 for match in HL7_ESCAPE.finditer(text)):  # the short ones are also in "R\R\R"
        text = HL7_ESCAPE.sub(_unescaped, text)
    if has_lines:
        return text
    return ESCAPE.sub(lambda match: ("\t" if match[0] == r"\t" else "\n").rjust(len(match[0])), text)


def _with_line_breaks(text: str, as_given: str) -> str:
    """The spaces that stand in for a tag are no line break. They end in a filler, which keeps them out of the count."""
    text = SPACES.sub(lambda run: run[0] if as_given.startswith(run[0], run.start()) else run[0][:-1] + FILLER, text)
    if not (width := _spaces_for_a_line_break(text)):
        return text
    return SPACES.sub(lambda run: _line_break(run[0], is_blank=len(run[0]) / width in (2, 3, 4)), text)


def _line_break(written: str, is_blank: bool = False) -> str:
    """Padded with what is no space, which would indent the next line or make this one look wrapped."""
    return ("\n\n" if is_blank else "\n").ljust(len(written), FILLER)


def _unescaped(match: re.Match[str]) -> str:
    if match["line"] and match.string.startswith(("\n", "\r"), match.end()):  # the real one follows
        return " ".ljust(len(match[0]), FILLER)
    if match["line"] or match["blank"]:
        return _line_break(match[0], is_blank=bool(match["blank"]))
    character = chr(int(match["byte"], 16)) if match["byte"] else HL7_MARKS.get(match["mark"], "")
    return character.ljust(len(match[0]), FILLER)


def _count_hl7_tildes(text: str) -> int:
    return sum(not ROUGH_WORD.match(text, match.start()) for match in SURE_TILDE.finditer(text))


def _spaces_for_a_line_break(text: str) -> int:
    """How many spaces an export wrote for each line break, or 0 if the note's spaces are its writer's own."""
    runs = SURE_SPACES.finditer(text) if "  " in text else ()
    widths = [len(run[0]) for run in runs if not UNFINISHED.search(text, max(0, run.start() - 8), run.start())]
    is_a_slip = widths == [2] and text.count("  ") == 1
    return min(widths) if widths and not is_a_slip and len(widths) * LONGEST_LINES >= len(text.strip()) else 0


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
