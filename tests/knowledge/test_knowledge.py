import json
import re
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qsl, urlsplit

import pytest
from building import real_data

from icdlab.errors import IcdlabError
from icdlab.knowledge.articles import Articles
from icdlab.knowledge.codes import CodeDescription
from icdlab.knowledge.fetch import Endpoints, fetch_articles
from icdlab.knowledge.systems import ICD9, ICD10, SYSTEMS


@pytest.mark.parametrize(
    ("code", "system", "spelled"),
    [
        *[(code, "icd10", "I10") for code in ("i10", "I10.", " I10")],
        *[(code, "icd10", "E11.9") for code in ("E119 ", "e11.9")],
        ("s42409a", "icd10", "S42.409A"),
        ("0dtj4zz", "icd10", "0DTJ4ZZ"),
        ("B211YZZ", "icd10", "B211YZZ"),
        ("042", "icd9", "042"),
        ("0042", "icd9", "004.2"),
        ("E8497", "icd9", "E849.7"),
        ("v1582", "icd9", "V15.82"),
        ("03.89", "icd9", "03.89"),
        ("c06", "none", "c06"),
        *[(code, "icd10", None) for code in ("fever!", "401.9", "4019", "1.00E+10")],
        *[(code, "icd9", None) for code in ("I10", "42", "8.45")],
    ],
)
def test_spelling(code, system, spelled):
    assert SYSTEMS[system].typed(code) == spelled


def test_a_procedure_never_meets_a_diagnosis():
    assert (ICD9.dotted("0389"), ICD9.dotted("0389", procedure=True)) == ("038.9", "03.89")


def test_official_text():
    entry = ICD10.describe("E11.9")
    assert entry.title == "Type 2 diabetes mellitus without complications"
    assert entry.ancestors[1:] == ("Diabetes mellitus", "Type 2 diabetes mellitus")
    assert ICD10.describe("S42.90X").title.startswith("Fracture of unspecified shoulder girdle")
    assert ICD9.describe("401.9").ancestors == ("Diseases of the circulatory system",)
    assert ICD9.describe("96.04").title == "Insertion of endotracheal tube"
    assert "Benign essential hypertension" in ICD9.describe("401").terms
    assert SYSTEMS["none"].describe("C06") == ICD10.describe("Z99.999") == CodeDescription()


def test_ksis_format_and_the_fall_back(tmp_path):
    blocks = ["gout d_274\r\nGout\r\nIt hurts.", "other d_274 d_V10\r\nAnother"]
    (tmp_path / "wiki").write_bytes("".join(f"XXXdiseaseXXX {block}\r\nXXXendXXX\r\n" for block in blocks).encode())
    articles = Articles(tmp_path / "wiki", ICD9)
    assert (articles.about("274.9"), articles.about("V10"), articles.about("401")) == (
        "Gout\r\nIt hurts.",
        "Another",
        None,
    )
    assert "circulatory" in articles.text("401.9", "Hypertension")


def test_real_articles_join_on_codes_and_ranges():
    articles = Articles(real_data("wikipedia-icd") / "articles.jsonl.gz", ICD10)
    assert "Tetrasomy X" in articles.about("Q97.1") and "Addison" in articles.about("E27")


@pytest.fixture
def wiki():
    """Three pages on I10 and one on M10, from a server that can be made to fail."""
    state = {"requests": [], "down": "M10"}

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            query = dict(parse_qsl(urlsplit(self.path).query))
            state["requests"].append(query)
            assert "(me@example.org)" in self.headers["User-Agent"]
            if "query" in query:
                prefix, limit, offset = re.search(r'"(\w+)".*LIMIT (\d+) OFFSET (\d+)', query["query"], re.S).groups()
                rows = [
                    {"code": {"value": prefix}, "title": {"value": f"{prefix} {n}"}}
                    for n in range(3 if prefix == "I10" else 1)
                ]
                body = {"results": {"bindings": rows[int(offset) :][: int(limit)]}}
                status = 503 if prefix == state["down"] else 200
            else:
                body = {"query": {"pages": [{"title": query["titles"], "extract": "Text.", "lastrevid": 1}]}}
                status = 200
            self.send_response(status)
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}"
        yield Endpoints(address, address, pause=0, page_size=2), state
        server.shutdown()


def test_fetching_pages_retries_and_resumes(wiki, tmp_path):
    (endpoints, state), out = wiki, tmp_path / "articles.jsonl"
    with pytest.raises(IcdlabError, match="goes on from here"):
        fetch_articles(["I10", "m10.9"], ICD10, out, endpoints, "me@example.org")
    assert not out.exists() and sum("M10" in str(request) for request in state["requests"]) == 5
    state.update(requests=[], down=None)
    assert fetch_articles(["I10", "m10.9"], ICD10, out, endpoints, "me@example.org") == 4
    assert "I10" not in str(state["requests"]) and list(tmp_path.iterdir()) == [out]
    assert Articles(out, ICD10).about("M10.9") == "M10 0\nText."
    with pytest.raises(IcdlabError, match="ICD-9 or ICD-10 codes only"):
        fetch_articles(['a note")}'], ICD10, out, endpoints, "me@example.org")
