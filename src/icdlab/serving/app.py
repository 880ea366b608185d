"""The routes. Notes travel in bodies only, so that no log of addresses can hold one."""

from importlib.metadata import version
from itertools import batched
from threading import Event
from typing import Annotated, Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field

from icdlab.coder import Coder, Result
from icdlab.errors import IcdlabError
from icdlab.files.notes import MAX_CHARACTERS, Note
from icdlab.serving.guard import MAX_BODY_BYTES, Guard
from icdlab.serving.journal import Conflict
from icdlab.serving.queue import Queue
from icdlab.serving.review_routes import add_review_page
from icdlab.serving.uploads import TooLarge
from icdlab.serving.worker import MAX_QUEUE, Worker

MAX_NOTES, MAX_TOP = 256, 200
NOTES_AT_ONCE = 16  # between looks at whether the client is still there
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


def create_app(
    coder: Coder, token: str | None = None, queue: Queue | None = None, secret: str | None = None
) -> FastAPI:
    """Without a queue, it stores nothing. A queue is handed only to those who have its secret."""
    if queue and not secret:
        raise ValueError("a queue needs a secret")
    # FastAPI's documentation pages load scripts from other sites, so only the schema is served.
    app = FastAPI(title="icdlab", version=version("icdlab"), docs_url=None, redoc_url=None)
    app.add_middleware(Guard, token=secret or token, any_host=bool(token))
    app.add_exception_handler(RequestValidationError, _invalid)
    app.add_exception_handler(IcdlabError, _refused)
    worker = Worker()
    _add_api(app, coder, worker)
    add_review_page(app, coder, worker, queue, secret)
    return app


def _add_api(app: FastAPI, coder: Coder, worker: Worker) -> None:
    @app.get("/health")
    async def health() -> dict[str, str]:
        return {"status": "ok"}

    @app.get("/model")
    async def model() -> dict[str, Any]:
        described = coder.manifest.model_dump(
            include={"name", "model", "system", "language", "sensitivity", "data_hash", "caveat"}
        )
        limits = {"body_bytes": MAX_BODY_BYTES, "notes": MAX_NOTES, "characters": MAX_CHARACTERS, "queue": MAX_QUEUE}
        return described | {"threshold": coder.threshold, "codes": len(coder.manifest.titles), "limits": limits}

    @app.post("/predict", responses={413: {"description": "Over a limit"}, 429: {"description": "The queue is full"}})
    async def predict(asked: PredictIn, request: Request) -> PredictOut:
        notes = [Note(str(place) if note.id is None else note.id, note.text) for place, note in enumerate(asked.notes)]

        def work(abandoned: Event) -> list[Result]:
            wanted = (batch for batch in batched(notes, NOTES_AT_ONCE) if not abandoned.is_set())
            return [result for batch in wanted for result in coder.predict(batch, asked.top, asked.evidence)]

        return PredictOut(results=await worker.run(request, work))


def _invalid(request: Request, error: Any) -> JSONResponse:
    """FastAPI's own answer would repeat the input."""
    problems = error.errors()
    too_large = any(problem["type"] in ("too_long", "string_too_long") for problem in problems)
    detail = "; ".join(f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}" for problem in problems[:5])
    return JSONResponse({"detail": detail}, 413 if too_large else 422)


def _refused(request: Request, error: Exception) -> JSONResponse:
    return JSONResponse(
        {"detail": str(error)}, 413 if isinstance(error, TooLarge) else 409 if isinstance(error, Conflict) else 422
    )
