"""Data Docs that need no network. As built, they load styles and scripts from other sites, and report visits."""

import re
from collections.abc import Mapping
from html import escape
from pathlib import Path

STYLE = Path(__file__).with_suffix(".css")
POLICY = """<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">"""
OUTSIDE = re.compile(r"<(script|style|footer|nav)\b.*?</\1>|<(link|img)\b[^>]*>|\shref=\"[^\"#][^\"]*\"", re.S)


def copy_with_links(docs: Path, out: Path, links: Mapping[str, str]) -> None:
    """Each page gains these links, by their words, at its top."""
    anchors = " ".join(f'<a href="{escape(address)}">{escape(words)}</a>' for words, address in links.items())
    out.mkdir()
    for page in docs.iterdir():
        top, body, rest = re.split(r"(<body[^>]*>)", page.read_text(encoding="utf-8"), maxsplit=1)
        (out / page.name).write_text(f'{top}{body}<nav class="pages">{anchors}</nav>{rest}', encoding="utf-8")


def make_offline(site: Path, out: Path, passed: Mapping[str, bool]) -> None:
    """A page of results for each suite, and an index, since the built one is drawn by a script."""
    out.mkdir()
    head = f"{POLICY}<style>{STYLE.read_text(encoding='utf-8')}</style>"
    for suite in passed:
        [page] = (site / "validations" / suite).rglob("*.html")
        content = OUTSIDE.sub("", page.read_text(encoding="utf-8"))
        (out / f"{suite}.html").write_text(content.replace("<head>", f"<head>{head}", 1), encoding="utf-8")
    items = "".join(
        f'<li><a href="{escape(suite)}.html">{escape(suite)}</a>: {"all met" if met else "not all met"}</li>'
        for suite, met in passed.items()
    )
    index = f'<!doctype html><html lang="en"><head><meta charset="utf-8">{head}<title>Data Docs</title></head>'
    (out / "index.html").write_text(f"{index}<body><h1>Data Docs</h1><ul>{items}</ul></body></html>", encoding="utf-8")
