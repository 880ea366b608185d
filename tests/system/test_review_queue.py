"""`icdlab review` in a browser: what is saved is exactly what the keys said, whatever the server does."""

import re
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import httpx
import pytest
from building import write_rows
from playwright.sync_api import expect
from processes import free_port, started, wait_for

from icdlab.files.reviews import parse_reviews

pytestmark = pytest.mark.system
NOTES = [("a", "🙂 Known hypertension.\r\nPodagra of the toe."), ("b", "Known hypertension."), ("c", "Feels well.")]
PATIENCE = 60_000


class Server:
    def __init__(self, folder, model):
        self.folder, self.model, self.port = folder, model, free_port()
        self.bare_address, self.log = f"http://127.0.0.1:{self.port}/", folder / "log"

    @contextmanager
    def running(self, *options):
        """It ends with a kill. `address` is the one that it printed."""
        command = ["icdlab", "review", "notes.csv", "--model", self.model, "--port", self.port, *options]
        with self.log.open("w") as log, started(self.folder, *command, log=log) as process:
            wait_for(lambda: process.poll() is not None or "Ctrl-C" in self.log.read_text())
            assert process.poll() is None, self.log.read_text()
            self.address = re.search(r"http://\S+", self.log.read_text())[0]
            yield

    def saved(self, page):
        expect(page.locator("#saved")).to_contain_text("All saved", timeout=PATIENCE)
        with (self.folder / "reviews.jsonl").open("rb") as file:
            return {key: note.review for key, note in parse_reviews(file, "reviews.jsonl").items()}


@pytest.fixture
def server(bench, fitted, tmp_path):
    write_rows(tmp_path / "notes.csv", [("id", "text"), *NOTES])
    return Server(tmp_path, bench.save("ledger", fitted("ledger"), tmp_path / "model"))


def shown(page, name):
    expect(page.locator("#name")).to_have_text(name, timeout=PATIENCE)
    expect(page.locator("#search")).to_be_enabled(timeout=PATIENCE)


def test_a_slow_search_adds_the_typed_code_to_its_own_note(page, server):
    with server.running():
        page.goto(server.address)
        shown(page, "a")
        page.keyboard.type("aaa/M10.9")
        expect(page.locator("#matches [aria-selected=true]")).to_contain_text("M10.9", timeout=PATIENCE)
        page.keyboard.press("Enter")
        page.evaluate("""() => {
            const text = [...document.querySelector("#note").childNodes].find((node) => node.data?.includes("Podagra"));
            getSelection().setBaseAndExtent(text, text.data.indexOf("Podagra"), text, text.data.indexOf("of the"));
        }""")
        page.keyboard.type("en")
        shown(page, "b")
        held = []
        page.route("**/review/search", lambda route: held.append(route))
        page.keyboard.type("ru/M54.50\n/M54\nn")
        shown(page, "c")
        page.keyboard.type("aax")
        page.wait_for_timeout(300)
        for route in reversed(held):
            route.continue_()
        page.unroute("**/review/search")
        expect(page.locator("#message")).to_contain_text("Nothing was added to b")
        saved = server.saved(page)
    assert {key: (own.decisions, own.finished) for key, own in saved.items()} == {
        "a": ({"I10": "accepted", "M10.9": "accepted"}, True),
        "b": ({"M54.50": "accepted"}, False),
        "c": ({}, True),
    }
    [(start, end)] = saved["a"].spans["M10.9"]
    assert (
        NOTES[0][1][start:end] == "Podagra" and list(saved["a"].suggested) == ["I10"] and saved["a"].added == ["M10.9"]
    )


def test_decisions_outlast_a_failing_server_a_kill_and_a_closed_tab(page, server):
    def lose_the_answer(route):
        route.fetch()
        route.fulfill(status=502, body="Bad gateway")

    with server.running():
        page.goto(server.address)
        shown(page, "a")
        page.route("**/review/save", lose_the_answer, times=2)
        page.keyboard.press("r")
        assert server.saved(page)["a"].revision == 1
    page.keyboard.type("uann")
    expect(page.locator("#outage")).to_be_visible()
    expect(page.locator("#codes")).to_contain_text("Reading the note")
    page.keyboard.type("ax")
    with server.running():
        shown(page, "c")
        expect(page.locator("#outage")).to_be_hidden(timeout=PATIENCE)
        assert {key: (own.decisions, own.revision) for key, own in server.saved(page).items()} == {
            "a": ({"I10": "accepted"}, 3)
        }
    with server.running():
        page.reload()
        shown(page, "b")
        expect(page.locator("#progress")).to_have_text("1 of 3 done")
        page.keyboard.press("p")
        expect(page.locator('#codes > li[data-code="I10"]')).to_have_class(re.compile("accepted"))


def test_only_the_printed_address_opens_the_queue_and_its_secret_stays_in_the_tab(page, server):
    requests = []
    page.on("request", lambda request: requests.append(request))
    with server.running():
        secret = server.address.partition("#token=")[2]
        assert len(secret) == 64 and httpx.get(f"{server.bare_address}review/queue").status_code == 401
        page.goto(server.bare_address)
        expect(page.locator("#login")).to_be_visible()
        expect(page.locator("#notes li")).to_have_count(0)
        page.fill("#token", server.address)
        page.keyboard.press("Enter")
        shown(page, "a")
        page.wait_for_load_state("networkidle")
        page.evaluate("sessionStorage.clear()")
        page.reload()
        expect(page.locator("#login")).to_be_visible()
        page.goto(server.address)  # only the fragment differs
        shown(page, "a")
        assert page.url == server.bare_address and not page.context.cookies()
        assert not any(secret in own.url.partition("#")[0] + own.headers.get("referer", "") for own in requests)
    written = [server.log, server.folder / "reviews.jsonl", server.folder / ".reviews.jsonl.key"]
    assert [path.stat().st_mode & 0o777 for path in written] == [0o600] * 3


def test_a_server_that_takes_the_port_meanwhile_is_sent_neither_secret_nor_note(page, server):
    received = []

    class Other(BaseHTTPRequestHandler):
        def do_GET(self):
            received.append(f"{self.command} {self.path} {self.headers}")
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b"null")

        do_POST = do_GET

    with server.running():
        page.goto(address := server.address)
        shown(page, "a")
    with ThreadingHTTPServer(("127.0.0.1", server.port), Other) as other:
        Thread(target=other.serve_forever, daemon=True).start()
        page.keyboard.type("ann")
        expect(page.locator("#outage")).to_contain_text("nothing is sent to it")
        with pytest.raises(AssertionError, match="already in use") as refused, server.running():
            pass
        other.shutdown()
    assert "#token" not in str(refused.value) and page.evaluate("sessionStorage.length") == 0
    assert received and all(own.startswith("GET /review/proof?") and address[-64:] not in own for own in received)
    with server.running():
        assert server.address == address and server.saved(page)["a"].decisions == {"I10": "accepted"}
        page.reload()
        shown(page, "b")


def test_a_blind_note_shows_no_suggestion_and_conflicts_are_flagged(page, server):
    with server.running("--blind", "1"):
        page.goto(server.address)
        shown(page, "a")
        expect(page.locator("#codes")).to_have_text(re.compile("^This note is coded without suggestions[^I]*$"))
        page.keyboard.type("/E10.9\n/E11.9\n")
        expect(page.locator("#codes .flag")).to_have_count(2, timeout=PATIENCE)
        review = server.saved(page)["a"]
    assert review.blind and review.finished and not review.suggested


def test_a_long_queue_draws_few_rows_and_follows_the_note(page, server):
    write_rows(server.folder / "notes.csv", [("id", "text"), *((n, f"Known hypertension {n}.") for n in range(10_000))])
    with server.running():
        page.goto(server.address)
        shown(page, "0")
        page.keyboard.type("n" * 60)
        shown(page, "60")
        expect(page.locator("#notes [aria-current=true]")).to_be_in_viewport()
        assert page.locator("#notes li").count() < 60
