"""The routes. Notes travel in bodies only, so that no log of addresses can hold one."""

import asyncio
import io
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import version
from pathlib import Path
from threading import Event
from typing import Annotated, Any, TypeVar

from fastapi import FastAPI, HTTPException, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse
from fastapi.staticfiles import StaticFiles
from pydantic import BaseModel, Field

from icdlab.coder import Coder, Result
from icdlab.errors import IcdlabError
from icdlab.files.notes import MAX_CHARACTERS, Note
from icdlab.files.spreadsheets import write_csv
from icdlab.parallel import in_batches
from icdlab.serving.guard import MAX_BODY_BYTES, Guard
from icdlab.serving.review import Reviewer
from icdlab.serving.uploads import TooLarge, read_upload

STATIC = Path(__file__).parent / "static"
MAX_NOTES, MAX_QUEUE, MAX_TOP = 256, 32, 200
NOTES_AT_ONCE = 16  # between looks at whether the client is still there
T = TypeVar("T")
Text = Annotated[str, Field(max_length=MAX_CHARACTERS)]


class NoteIn(BaseModel):
    id: str | None = Field(None, max_length=200)
    text: Text


class PredictIn(BaseModel):
    notes: list[NoteIn] = Field(max_length=MAX_NOTES)
    top: int | None = Field(None, ge=1, le=MAX_TOP, description="The best K codes, whether assigned or not.")
    evidence: bool = True


class PredictOut(BaseModel):
    results: list[Result]


class SearchIn(BaseModel):
    query: str = Field(max_length=200)


class Decision(BaseModel):
    id: str
    text: Text
    codes: list[str]
    patient_id: str | None = None


class Worker:
    """One thread runs the model. Requests beyond a short queue are refused at once."""

    def __init__(self) -> None:
        self.thread, self.waiting = ThreadPoolExecutor(1), 0

    async def run(self, request: Request, work: Callable[[Event], T]) -> T:
        """If the client goes, work that has not begun never does, and the event tells work that has."""
        if self.waiting >= MAX_QUEUE:
            raise HTTPException(429, f"{MAX_QUEUE} requests are waiting already", {"Retry-After": "1"})
        self.waiting += 1
        abandoned = Event()
        result, gone = asyncio.wrap_future(self.thread.submit(work, abandoned)), asyncio.ensure_future(_gone(request))
        try:
            either: list[asyncio.Future[Any]] = [result, gone]
            await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
            if not result.done():
                raise HTTPException(499, "the client has gone")
            return result.result()
        finally:
            self.waiting -= 1
            abandoned.set()
            result.cancel()
            gone.cancel()


async def _gone(request: Request) -> None:
    while (await request.receive())["type"] != "http.disconnect":
        pass


def create_app(coder: Coder, token: str | None = None) -> FastAPI:
    # FastAPI's documentation pages load scripts from other sites, so only the schema is served.
    app = FastAPI(title="icdlab", version=version("icdlab"), docs_url=None, redoc_url=None)
    app.add_middleware(Guard, token=token)
    app.add_exception_handler(RequestValidationError, _invalid)
    app.add_exception_handler(IcdlabError, _refused)
    worker = Worker()
    _add_api(app, coder, worker)
    _add_review_page(app, Reviewer(coder), worker)
    return app


def _add_api(app: FastAPI, coder: Coder, worker: Worker) -> None:
    @app.get("/health")
    async def health() -> dict[str, str]:
        return {"status": "ok"}

    @app.get("/model")
    async def model() -> dict[str, Any]:
        described = coder.manifest.model_dump(
            include={"name", "model", "threshold", "system", "language", "sensitivity", "data_hash", "caveat"}
        )
        limits = {"body_bytes": MAX_BODY_BYTES, "notes": MAX_NOTES, "characters": MAX_CHARACTERS, "queue": MAX_QUEUE}
        return described | {"codes": len(coder.manifest.titles), "limits": limits}

    @app.post("/predict", responses={413: {"description": "Over a limit"}, 429: {"description": "The queue is full"}})
    async def predict(asked: PredictIn, request: Request) -> PredictOut:
        notes = [Note(str(place) if note.id is None else note.id, note.text) for place, note in enumerate(asked.notes)]

        def work(abandoned: Event) -> list[Result]:
            wanted = (batch for batch in in_batches(notes, NOTES_AT_ONCE) if not abandoned.is_set())
            return [result for batch in wanted for result in coder.predict(batch, asked.top, asked.evidence)]

        return PredictOut(results=await worker.run(request, work))


def _add_review_page(app: FastAPI, reviewer: Reviewer, worker: Worker) -> None:
    app.mount("/static", StaticFiles(directory=STATIC))

    @app.get("/", include_in_schema=False)
    async def page() -> FileResponse:
        return FileResponse(STATIC / "index.html")

    @app.post("/review/note", include_in_schema=False)
    async def review(note: NoteIn, request: Request) -> JSONResponse:
        return JSONResponse(await worker.run(request, lambda _: reviewer.review(note.text)))

    @app.post("/review/search", include_in_schema=False)
    def search(request: SearchIn) -> list[dict[str, str]]:
        return reviewer.search(request.query)

    @app.post("/review/upload", include_in_schema=False)
    async def upload(request: Request, name: Annotated[str, Query(max_length=255)]) -> JSONResponse:
        data = await request.body()
        return JSONResponse(await worker.run(request, lambda _: read_upload(name, data)))

    @app.post("/review/table", include_in_schema=False)
    def table(decisions: list[Decision]) -> Response:
        text = io.StringIO()
        patient = ["patient_id"] * any(d.patient_id for d in decisions)  # a note's id must not pass for one
        rows = ((d.id, *(d.patient_id or d.id for _ in patient), d.text, ";".join(d.codes)) for d in decisions)
        write_csv(text, ("id", *patient, "text", "codes"), rows)
        return Response(text.getvalue().encode("utf-8-sig"), media_type="text/csv")


def _invalid(request: Request, error: Any) -> JSONResponse:
    """FastAPI's own answer would repeat the input."""
    problems = error.errors()
    too_large = any(problem["type"] in ("too_long", "string_too_long") for problem in problems)
    detail = "; ".join(f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}" for problem in problems[:5])
    return JSONResponse({"detail": detail}, 413 if too_large else 422)


def _refused(request: Request, error: Exception) -> JSONResponse:
    return JSONResponse({"detail": str(error)}, 413 if isinstance(error, TooLarge) else 422)
