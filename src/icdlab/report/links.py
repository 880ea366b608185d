"""Where the pages are, and the links between them."""

import base64
import hashlib
import os
import re
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import quote

INDEX, ERROR_PAGE = "index.html", "errors.html"
DATA_DOCS_COPY = "data-docs"  # in a report
EVALUATIONS = "evaluations"  # the folder of a workspace in which `icdlab evaluate` writes
# As the pages write them. A user's text cannot match, since its angle brackets are escaped.
NAVIGATION = re.compile(r'<nav class="pages">.*?</nav>', re.S)
FILE_LINK = re.compile(r'<a href="([^"#][^"]*)">(.*?)</a>', re.S)
SCROLL = """for (const link of document.querySelectorAll('a[href^="#"]')) link.onclick = (event) => {
  event.preventDefault();
  document.getElementById(link.getAttribute("href").slice(1))?.scrollIntoView();
};"""


def main_pages(report: Path, error_page: Path) -> dict[str, Path]:
    return {"Report": report / INDEX, "Errors": error_page, "Data Docs": report / DATA_DOCS_COPY / INDEX}


def relative_links(pages: Mapping[str, Path], folder: Path) -> dict[str, str]:
    """By their words, for a page in `folder`."""
    return {words: quote(Path(os.path.relpath(path, folder)).as_posix()) for words, path in pages.items()}


def script_hash(script: str) -> str:
    """By which a page's policy allows this script and no other."""
    return f"'sha256-{base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()}'"


def for_a_sandbox(page: str) -> str:
    """MLflow shows a page in a frame that can follow no link. Links to files become their names, and others scroll."""
    page = FILE_LINK.sub(r"\2 (<code>\1</code>)", NAVIGATION.sub("", page))
    if '<a href="#' not in page:
        return page
    page = page.replace("default-src 'none';", f"default-src 'none'; script-src {script_hash(SCROLL)};", 1)
    return page.replace("</body>", f"<script>{SCROLL}</script></body>")
