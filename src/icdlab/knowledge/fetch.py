"""Fetch articles by code: Wikidata says which page, Wikipedia gives its text. Only codes are sent."""

import json
import re
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import requests
from requests.adapters import HTTPAdapter
from urllib3.util import Retry

from icdlab.errors import IcdlabError
from icdlab.files.atomic import atomic, read_json, remove, write_json
from icdlab.knowledge.codes import CodeSystem

QUERY = """SELECT DISTINCT ?code ?title WHERE {{
  ?item {properties} ?code . FILTER(STRSTARTS(?code, "{prefix}"))
  ?page schema:about ?item ; schema:isPartOf <https://en.wikipedia.org/> ; schema:name ?title .
}} ORDER BY ?code ?title LIMIT {limit} OFFSET {offset}"""


@dataclass(frozen=True)
class Endpoints:
    wikidata: str = "https://query.wikidata.org/sparql"
    wikipedia: str = "https://en.wikipedia.org/w/api.php"
    pause: float = 1.0  # seconds before each request
    page_size: int = 200


def fetch_articles(codes: Sequence[str], system: CodeSystem, out: Path, endpoints: Endpoints, contact: str) -> int:
    """Write the articles on these codes' categories to `out`, and return how many there are.

    Finished categories wait in a folder beside `out`, so a broken run goes on where it stopped.
    """
    spelled = [system.typed(code) for code in codes]
    if not system.wikidata_properties or None in spelled:
        raise IcdlabError("articles can be fetched for ICD-9 or ICD-10 codes only; check the list")
    progress = out.with_name(f"{out.name}.progress")
    client = _Client(endpoints, contact)
    articles: dict[str, dict[str, Any]] = {}
    for prefix in sorted({system.category(code) for code in spelled if code}):
        done = progress / f"{system.name}-{prefix}.json"
        if not done.exists():
            write_json(done, client.articles(prefix, system))
        for article in read_json(done):
            merged = articles.setdefault(article["title"], article | {system.article_field: []})
            merged[system.article_field] += article[system.article_field]
    with atomic(out) as scratch:
        scratch.write_text("".join(json.dumps(a) + "\n" for a in articles.values()), encoding="utf-8")
    remove(progress)
    return len(articles)


class _Client:
    def __init__(self, endpoints: Endpoints, contact: str) -> None:
        if not re.fullmatch(r"[\w.+-]+@[\w.-]+|https?://[\w./~%-]+", contact, re.A):
            raise IcdlabError("--contact must be an e-mail address or a web page's, at which Wikimedia can reach you")
        self.endpoints = endpoints
        self.session = requests.Session()
        self.session.headers["User-Agent"] = f"icdlab/{version('icdlab')} ({contact}) requests/{requests.__version__}"
        retry = Retry(total=4, backoff_factor=2 * endpoints.pause, status_forcelist=[429, 502, 503, 504])
        for scheme in ("http://", "https://"):
            self.session.mount(scheme, HTTPAdapter(max_retries=retry))

    def articles(self, prefix: str, system: CodeSystem) -> list[dict[str, Any]]:
        codes_of: dict[str, list[str]] = {}
        for code, title in self._pages(prefix, system):
            codes_of.setdefault(title, []).append(code)
        found = [(self._article(title), codes) for title, codes in codes_of.items()]
        return [article | {system.article_field: codes} for article, codes in found if article]

    def _pages(self, prefix: str, system: CodeSystem) -> Iterator[tuple[str, str]]:
        limit, offset = self.endpoints.page_size, 0
        while True:
            query = QUERY.format(properties=system.wikidata_properties, prefix=prefix, limit=limit, offset=offset)
            rows = self._get(self.endpoints.wikidata, query=query)["results"]["bindings"]
            yield from ((row["code"]["value"], row["title"]["value"]) for row in rows)
            if len(rows) < limit:
                return
            offset += limit

    def _article(self, title: str) -> dict[str, Any] | None:
        options = {"action": "query", "prop": "extracts|info", "explaintext": "1", "redirects": "1"}
        answer = self._get(self.endpoints.wikipedia, titles=title, formatversion="2", **options)
        page = answer["query"]["pages"][0]
        if "extract" not in page:
            return None
        url = f"https://en.wikipedia.org/w/index.php?oldid={page['lastrevid']}"
        return {"title": page["title"], "url": url, "lead": page["extract"]}

    def _get(self, url: str, **params: str) -> Any:
        time.sleep(self.endpoints.pause)
        try:
            response = self.session.get(url, params={"format": "json", **params}, timeout=90)
            response.raise_for_status()
            return response.json()
        except requests.RequestException as error:
            raise IcdlabError(
                f"{url} did not answer ({type(error).__name__}); the same command goes on from here"
            ) from None
