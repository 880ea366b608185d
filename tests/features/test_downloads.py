"""The hub and the proxy are both a stand-in on loopback."""

import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from processes import free_port, run

SCRIPT = """
import pathlib, icdlab
from icdlab.features.pieces import PieceSpec
from icdlab.features.sentence_encoder import fetch_encoder
from icdlab.files.named import NamedFiles
import time; time.sleep = lambda seconds: None
for load in (lambda: fetch_encoder("lab/tiny", NamedFiles(), pathlib.Path("e")),
             lambda: PieceSpec(name="lab/tiny")._published("lab/tiny", pathlib.Path("w"))):
    try:
        load()
    except icdlab.IcdlabError as error:
        print("Error:", error)
"""


@pytest.fixture
def answering():
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_error(self.server.status)

        do_HEAD = do_CONNECT = do_GET

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize(
    ("scheme", "proxy", "status", "expected"),
    [
        ("https", "open", 407, "the proxy refused"),
        ("http", "open", 502, "answered with error 502"),
        ("https", "closed", None, "the proxy could not be reached"),
        ("https", None, None, "Check the name and the network"),
    ],
)
def test_only_a_missing_network_gets_the_advice_for_working_offline(
    scheme, proxy, status, expected, answering, tmp_path
):
    answering.status, closed = status, free_port()
    address = f"http://user:secret@127.0.0.1:{answering.server_port if proxy == 'open' else closed}" if proxy else ""
    proxies = {case(f"{kind}_proxy"): address for kind in ("http", "https", "all") for case in (str.lower, str.upper)}
    hub = {"HF_ENDPOINT": f"{scheme}://127.0.0.1:{closed}", "HF_HUB_OFFLINE": "0", "HF_HOME": str(tmp_path)}
    output = run(tmp_path, sys.executable, "-c", SCRIPT, **proxies, **hub, no_proxy="", NO_PROXY="")
    errors = [line for line in output.splitlines() if line.startswith("Error:")]
    assert len(errors) == 2 and "secret" not in output
    assert all(expected in error and ("folder" in error) == (proxy is None) for error in errors), errors
