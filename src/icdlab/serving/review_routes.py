"""The routes behind the review page. They are the page's own, and no part of the API."""

import io
from pathlib import Path
from threading import Thread
from typing import Annotated, Any

from fastapi import APIRouter, FastAPI, Query, Request, Response
from fastapi.responses import FileResponse, JSONResponse
from fastapi.staticfiles import StaticFiles
from pydantic import BaseModel, Field

from icdlab.coder import Coder
from icdlab.files.notes import MAX_CHARACTERS
from icdlab.files.reviews import ReviewedNote, write_download
from icdlab.serving.queue import Queue
from icdlab.serving.review import Reviewer
from icdlab.serving.search import CodeSearch, Match
from icdlab.serving.secret import proof
from icdlab.serving.uploads import read_upload
from icdlab.serving.worker import Worker

STATIC = Path(__file__).parent / "static"


class TextIn(BaseModel):
    text: str = Field(max_length=MAX_CHARACTERS)


class SearchIn(BaseModel):
    query: str = Field(max_length=200)


class CodesIn(BaseModel):
    codes: list[str] = Field(max_length=500)


class IdIn(BaseModel):
    id: str


def add_review_page(app: FastAPI, coder: Coder, worker: Worker, queue: Queue | None, secret: str | None) -> None:
    routes, reviewer, search = APIRouter(include_in_schema=False), Reviewer(coder), CodeSearch(coder)
    app.mount("/static", StaticFiles(directory=STATIC))

    @routes.get("/")
    async def page() -> FileResponse:
        Thread(target=search.find, args=["warming up"], daemon=True).start()
        return FileResponse(STATIC / "index.html")

    @routes.post("/review/note")
    async def review(note: TextIn, request: Request) -> JSONResponse:
        return JSONResponse(await worker.run(request, lambda _: reviewer.review(note.text)))

    @routes.post("/review/search")
    def find(asked: SearchIn) -> list[Match]:
        return search.find(asked.query)

    @routes.post("/review/conflicts")
    def conflicts(asked: CodesIn) -> dict[str, tuple[str, ...]]:
        return coder.system.conflicts(asked.codes)

    @routes.post("/review/upload")
    async def upload(request: Request, name: Annotated[str, Query(max_length=255)]) -> JSONResponse:
        data = await request.body()
        return JSONResponse(await worker.run(request, lambda _: read_upload(name, data)))

    @routes.post("/review/table")
    def table(notes: list[ReviewedNote]) -> Response:
        text = io.StringIO()
        write_download(text, notes)
        return Response(text.getvalue().encode("utf-8-sig"), media_type="text/csv")

    @routes.get("/review/queue")
    def listed() -> JSONResponse:
        return JSONResponse(queue and {"file": queue.journal.path.name, "notes": queue.listed()})

    if queue and secret:
        _add_queue(routes, queue, secret)
    app.include_router(routes)


def _add_queue(routes: APIRouter, queue: Queue, secret: str) -> None:
    @routes.get("/review/proof")
    async def prove(challenge: Annotated[str, Query(max_length=100)]) -> str:
        return proof(secret, challenge)

    @routes.post("/review/open")
    def open_note(asked: IdIn) -> dict[str, Any] | None:
        if asked.id not in queue:
            return None
        note, saved = queue.note(asked.id), queue.journal.notes.get(asked.id)
        review = saved and saved.review
        return {"text": note.text, "patient_id": note.patient, "blind": queue.is_blind(note.id), "review": review}

    @routes.post("/review/save")
    def save(note: ReviewedNote) -> None:
        queue.save(note)
