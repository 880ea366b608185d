import asyncio
import gzip
import threading
from concurrent.futures import ThreadPoolExecutor, as_completed
from itertools import product
from types import SimpleNamespace

import pytest
from fastapi import HTTPException
from fastapi.testclient import TestClient

from icdlab.errors import IcdlabError
from icdlab.files.notes import MAX_CHARACTERS, Note
from icdlab.serving.app import MAX_NOTES, create_app
from icdlab.serving.guard import MAX_BODY_BYTES
from icdlab.serving.journal import ReviewJournal
from icdlab.serving.queue import Queue
from icdlab.serving.secret import review_secret
from icdlab.serving.server import serve
from icdlab.serving.worker import MAX_QUEUE, Worker

pytestmark = pytest.mark.xdist_group("tfidf")
NOTE = {"notes": [{"id": "n1", "text": "SECRET. Known hypertension."}]}


@pytest.fixture
def coder(bench, fitted):
    return bench.coder("tfidf", fitted("tfidf"))


@pytest.fixture
def client(coder):
    with TestClient(create_app(coder), "http://127.0.0.1:8000") as client:
        yield client


def test_it_answers_as_the_coder_does(client, coder):
    [result] = client.post("/predict", json=NOTE | {"top": 2}).json()["results"]
    assert result == coder.predict(NOTE["notes"][0]["text"], top=2)[0].as_json() | {"id": "n1"}
    assert result["synthetic_model"] and client.get("/model").json()["threshold"] == coder.threshold
    assert set(client.get("/openapi.json").json()["paths"]) == {"/health", "/model", "/predict"}


@pytest.mark.parametrize(
    ("request_", "status"),
    [
        ({"json": {"notes": [{"id": "n", "txt": "SECRET"}]}}, 422),
        ({"json": {"notes": "SECRET"}}, 422),
        ({"content": b'{"notes": [{"text": "SECRET'}, 422),
        ({"content": b'{"notes": [{"text": "SECRET\\ud83d"}]}', "headers": {"content-type": "application/json"}}, 422),
        ({"json": {"notes": [{"text": "SECRET" + "x" * MAX_CHARACTERS}]}}, 413),
        ({"json": {"notes": NOTE["notes"] * (MAX_NOTES + 1)}}, 413),
        ({"content": bytes(MAX_BODY_BYTES + 1)}, 413),
        ({"content": iter([bytes(MAX_BODY_BYTES), b"x"])}, 413),
        ({"json": NOTE, "headers": {"host": "127.0.0.1.example.org"}}, 400),
        ({"json": NOTE, "headers": {"origin": "https://example.org"}}, 403),
    ],
)
def test_refusals_never_repeat_the_note(request_, status, client):
    response = client.post("/predict", **request_)
    assert response.status_code == status and "SECRET" not in response.text


def test_a_crash_reaches_neither_the_log_nor_the_caller(client, coder, monkeypatch, caplog):
    monkeypatch.setattr(coder, "predict", lambda notes, *_: int(notes[0].text))
    response = client.post("/predict", json=NOTE)
    assert response.status_code == 500 and "ValueError" in caplog.text and "SECRET" not in response.text + caplog.text


def test_a_full_queue_refuses_at_once_and_health_still_answers(client, coder, monkeypatch):
    release = threading.Event()
    monkeypatch.setattr(coder, "predict", lambda *_: release.wait(60) and [])
    with ThreadPoolExecutor(MAX_QUEUE + 1) as pool:
        answers = as_completed([pool.submit(client.post, "/predict", json=NOTE) for _ in range(MAX_QUEUE + 1)])
        first, health = next(answers).result().status_code, client.get("/health").status_code
        release.set()
        assert (first, health) == (429, 200) and {answer.result().status_code for answer in answers} == {200}


def test_any_other_address_needs_a_token(coder):
    with pytest.raises(IcdlabError, match="needs a token"):
        serve(coder, "0.0.0.0", 8000, None)
    client = TestClient(create_app(coder, "a" * 16), "http://coder.example.org")
    offers = [{}, {"authorization": "Bearer wrong"}, {"authorization": "Bearer " + "a" * 16}]
    assert [client.post("/predict", json=NOTE, headers=offer).status_code for offer in offers] == [401, 401, 200]
    assert [client.get(path).status_code for path in ("/", "/health", "/model")] == [200, 200, 401]


def test_a_queue_gives_and_takes_nothing_without_its_secret(coder, tmp_path):
    queue = Queue([Note("n1", "SECRET gout")], ReviewJournal(tmp_path / "reviews.jsonl"))
    secret = review_secret(queue.journal.path, 8000)
    client = TestClient(create_app(coder, queue=queue, secret=secret), "http://127.0.0.1:8000")
    body = {"id": "n1", "review": {"no_codes": True}}
    paths = ["/model", "/predict", "/openapi.json", "//review/queue"]
    paths += [f"/review/{name}" for name in ("queue", "open", "save", "note", "search", "conflicts", "upload", "table")]
    for offer in ("", "Bearer ", "Bearer None", f"Bearer {review_secret(queue.journal.path, 8001)}"):
        for method, path in product(("GET", "POST"), paths):
            answer = client.request(method, f"http://127.0.0.1:8000{path}", json=body, headers={"authorization": offer})
            assert answer.status_code == 401
    for path in ("/", "/static/server.js", "/static/%2e%2e/review/queue", "/review/proof?challenge=8000"):
        answer = client.get(path)
        assert not any(word in answer.text for word in (secret, "n1")) and "set-cookie" not in answer.headers
    assert not queue.journal.path.read_bytes()
    client.headers["authorization"] = f"Bearer {secret}"
    assert client.post("/review/open", json=body).json()["text"] == "SECRET gout"
    assert client.post("/review/save", json=body).is_success and queue.journal.notes["n1"].review.no_codes
    assert client.get("/review/queue", headers={"host": "example.org"}).status_code == 400
    with pytest.raises(ValueError, match="needs a secret"):
        create_app(coder, queue=queue)


def test_the_secret_is_kept_unless_others_could_have_read_its_key(tmp_path):
    journal, key = tmp_path / "reviews.jsonl", tmp_path / ".reviews.jsonl.key"
    first = review_secret(journal, 8000)
    assert first == review_secret(journal, 8000) != review_secret(tmp_path / "other.jsonl", 8000)
    key.chmod(0o644)
    assert review_secret(journal, 8000) != first and key.stat().st_mode & 0o777 == 0o600


def test_uploads_go_through_the_one_reader(client):
    def upload(name, data):
        return client.post("/review/upload", params={"name": name}, content=data)

    table = 'Title\r\nID;Text;Patient ID\r\n007;"fièvre\r\n";p1\r\n'.encode("cp1252")
    assert upload("t.csv.gz", gzip.compress(table)).json() == [{"id": "007", "text": "fièvre\r\n", "patient_id": "p1"}]
    assert upload("a.txt", "gout".encode("utf-16")).json()[0]["text"] == "gout"
    assert upload("a.rtf", rb"{\rtf1 No fever\par Gout}").json()[0]["text"] == "No fever\nGout"
    assert upload("big.csv.gz", gzip.compress(bytes(65 * 2**20))).status_code == 413
    assert upload("t.xlsx", b"SECRET").status_code == 422


def test_codes_are_found_by_number_and_by_words(client):
    def search(query):
        return [match["code"] for match in client.post("/review/search", json={"query": query}).json()]

    assert search("m109")[0] == search("gout unspecified")[0] == "M10.9"
    assert search("hypertension")[0] == "I10" and search(" ") == search("zzzz") == []
    assert search("htn")[0] == "I10" and search("heart attack")[0].startswith("I21")
    assert set(search("S93.401")) == {"S93.401A", "S93.401D", "S93.401S"} and "W19.XXXA" in search("W19")
    assert not {"E11", "E11.6", "M54.5"} & {*search("type 2 diabetes"), *search("E11"), *search("M54.5")}
    assert not any(code.startswith("T75") for code in search("htn"))  # lightning


def test_a_pdf_is_no_note_and_an_id_is_no_patient(client):
    refusal = client.post("/review/upload", params={"name": "a.pdf"}, content=b"%PDF-1.4\nSECRET")
    assert refusal.status_code == 422 and "is a PDF" in refusal.text
    table = client.post(
        "/review/table", json=[{"id": "n", "text": "gout", "review": {"decisions": {"M10.9": "accepted"}}}]
    )
    assert table.text.startswith("\ufeffid,text,codes,icdlab_review\r\nn,gout,M10.9,")


def test_work_whose_client_has_gone_is_dropped():
    async def scenario():
        worker, release, done = Worker(), threading.Event(), []
        staying = SimpleNamespace(receive=asyncio.Event().wait)
        leaving = SimpleNamespace(receive=lambda: asyncio.sleep(0, {"type": "http.disconnect"}))
        first = asyncio.ensure_future(worker.run(staying, lambda _: release.wait(60)))
        await asyncio.sleep(0)
        with pytest.raises(HTTPException):
            await worker.run(leaving, done.append)
        await asyncio.sleep(0)
        release.set()
        await first
        await worker.run(staying, lambda _: done.append("next"))
        return done

    assert asyncio.run(scenario()) == ["next"]
