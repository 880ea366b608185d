"""Where the pages are, and the links between them."""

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


def main_pages(report: Path, error_page: Path) -> dict[str, Path]:
    return {"Report": report / INDEX, "Errors": error_page, "Data Docs": report / DATA_DOCS_COPY / INDEX}


def relative_links(pages: Mapping[str, Path], folder: Path) -> dict[str, str]:
    """By their words, for a page in `folder`."""
    return {words: quote(Path(os.path.relpath(path, folder)).as_posix()) for words, path in pages.items()}


def without_file_links(page: str) -> str:
    """For MLflow, which shows a page in a frame that can reach no other file. A link becomes the file's name."""
    page = NAVIGATION.sub("", page)
    return FILE_LINK.sub(r"\2 (<code>\1</code>)", page)
